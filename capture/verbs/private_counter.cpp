#include "capture/verbs/private_counter.hpp"

#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

#include <array>
#include <memory>

namespace rdmascope::capture::verbs {
namespace {

using Attributes = std::vector<const nlattr*>;

int collect(const nlattr* attribute, void* list) {
    static_cast<Attributes*>(list)->push_back(attribute);
    return MNL_CB_OK;
}

Attributes inside(const nlattr* nest) {
    Attributes attributes;
    if (nest != nullptr) mnl_attr_parse_nested(nest, collect, &attributes);
    return attributes;
}

const nlattr* find(const Attributes& attributes, int type, mnl_attr_data_type kind) {
    for (const nlattr* attribute : attributes) {
        if (mnl_attr_get_type(attribute) == type && mnl_attr_validate(attribute, kind) == 0) return attribute;
    }
    return nullptr;
}

/// A question about the QP counters of one port.
class Request {
public:
    Request(int command, std::uint32_t device_index, std::uint32_t port)
        : header_(mnl_nlmsg_put_header(bytes_.data())) {
        header_->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
        header_->nlmsg_flags = NLM_F_REQUEST;
        put(RDMA_NLDEV_ATTR_DEV_INDEX, device_index);
        put(RDMA_NLDEV_ATTR_PORT_INDEX, port);
        put(RDMA_NLDEV_ATTR_STAT_RES, RDMA_NLDEV_ATTR_RES_QP);
    }

    void put(std::uint16_t type, std::uint32_t value) { mnl_attr_put_u32(header_, type, value); }

    /// The reply's attributes, which last as long as the request; none if the kernel refused.
    Attributes ask(const NetlinkExchange& exchange) {
        reply_ = exchange({bytes_.data(), header_->nlmsg_len});
        const auto* header = reinterpret_cast<const nlmsghdr*>(reply_.data());
        Attributes attributes;
        if (mnl_nlmsg_ok(header, static_cast<int>(reply_.size())) && header->nlmsg_type >= NLMSG_MIN_TYPE) {
            mnl_attr_parse(header, 0, collect, &attributes);
        }
        return attributes;
    }

private:
    alignas(nlmsghdr) std::array<std::uint8_t, 128> bytes_{};
    nlmsghdr* header_;
    std::vector<std::uint8_t> reply_;
};

}  // namespace

NetlinkExchange open_rdma_netlink() {
    // The kernel answers before the send returns, so a read never needs to wait.
    std::shared_ptr<mnl_socket> socket;
    if (mnl_socket* opened = mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC | SOCK_NONBLOCK)) {
        socket.reset(opened, mnl_socket_close);
        if (mnl_socket_bind(opened, 0, MNL_SOCKET_AUTOPID) != 0) socket.reset();
    }
    return [socket](std::span<const std::uint8_t> request) {
        std::vector<std::uint8_t> reply(16384);
        const bool sent = socket && mnl_socket_sendto(socket.get(), request.data(), request.size()) >= 0;
        const ssize_t length = sent ? mnl_socket_recvfrom(socket.get(), reply.data(), reply.size()) : 0;
        reply.resize(length > 0 ? length : 0);
        return reply;
    };
}

std::optional<PrivateCounter> PrivateCounter::bind(NetlinkExchange exchange, std::uint32_t device_index,
                                                   std::uint32_t port, std::uint32_t qpn) {
    Request request(RDMA_NLDEV_CMD_STAT_SET, device_index, port);
    request.put(RDMA_NLDEV_ATTR_STAT_MODE, RDMA_COUNTER_MODE_MANUAL);
    request.put(RDMA_NLDEV_ATTR_RES_LQPN, qpn);
    const nlattr* id = find(request.ask(exchange), RDMA_NLDEV_ATTR_STAT_COUNTER_ID, MNL_TYPE_U32);
    if (id == nullptr) return std::nullopt;
    PrivateCounter counter;
    counter.exchange_ = std::move(exchange);
    counter.device_index_ = device_index;
    counter.port_ = port;
    counter.id_ = mnl_attr_get_u32(id);
    return counter;
}

std::optional<std::uint64_t> PrivateCounter::read(std::string_view name) const {
    Request request(RDMA_NLDEV_CMD_STAT_GET, device_index_, port_);
    request.put(RDMA_NLDEV_ATTR_STAT_COUNTER_ID, id_);
    const nlattr* table = find(request.ask(exchange_), RDMA_NLDEV_ATTR_STAT_HWCOUNTERS, MNL_TYPE_NESTED);
    for (const nlattr* entry : inside(table)) {
        const Attributes fields = inside(entry);
        const nlattr* label = find(fields, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, MNL_TYPE_NUL_STRING);
        const nlattr* value = find(fields, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, MNL_TYPE_U64);
        if (label != nullptr && value != nullptr && mnl_attr_get_str(label) == name)
            return mnl_attr_get_u64(value);
    }
    return std::nullopt;
}

}  // namespace rdmascope::capture::verbs
