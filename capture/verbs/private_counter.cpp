#include "capture/verbs/private_counter.hpp"

namespace rdmascope::capture::verbs {

std::optional<PrivateCounter> PrivateCounter::bind(NetlinkExchange exchange, std::uint32_t device_index,
                                                   std::uint32_t port, std::uint32_t qpn) {
    NetlinkRequest request(RDMA_NLDEV_CMD_STAT_SET, device_index, port);
    request.put(RDMA_NLDEV_ATTR_STAT_RES, RDMA_NLDEV_ATTR_RES_QP);
    request.put(RDMA_NLDEV_ATTR_STAT_MODE, RDMA_COUNTER_MODE_MANUAL);
    request.put(RDMA_NLDEV_ATTR_RES_LQPN, qpn);
    const auto id = request.ask(exchange).value_or(Attributes()).number(RDMA_NLDEV_ATTR_STAT_COUNTER_ID);
    if (!id) return std::nullopt;
    PrivateCounter counter;
    counter.exchange_ = std::move(exchange);
    counter.device_index_ = device_index;
    counter.port_ = port;
    counter.id_ = *id;
    return counter;
}

std::optional<std::uint64_t> PrivateCounter::read(std::string_view name) const {
    NetlinkRequest request(RDMA_NLDEV_CMD_STAT_GET, device_index_, port_);
    request.put(RDMA_NLDEV_ATTR_STAT_RES, RDMA_NLDEV_ATTR_RES_QP);
    request.put(RDMA_NLDEV_ATTR_STAT_COUNTER_ID, id_);
    return format::find_counter(request.ask(exchange_).value_or(Attributes()).counters(), name);
}

}  // namespace rdmascope::capture::verbs
