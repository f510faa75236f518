#include "capture/verbs/netlink.hpp"

#include <libmnl/libmnl.h>

#include <cstring>
#include <memory>
#include <mutex>

namespace rdmascope::capture::verbs {
namespace {

/// Calls visit(message) for each whole one.
void for_each_message(std::span<const std::uint8_t> bytes, const auto& visit) {
    int rest = static_cast<int>(bytes.size());
    for (const auto* message = reinterpret_cast<const nlmsghdr*>(bytes.data()); mnl_nlmsg_ok(message, rest);
         message = mnl_nlmsg_next(message, &rest))
        visit(message);
}

/// A list that breaks off ends as a whole one does, but with an error's number.
bool ends_whole_list(const nlmsghdr* message) {
    int error = 0;
    if (mnl_nlmsg_get_payload_len(message) >= sizeof error)
        std::memcpy(&error, mnl_nlmsg_get_payload(message), sizeof error);
    return message->nlmsg_type == NLMSG_DONE && error == 0;
}

class NetlinkSocket {
public:
    NetlinkSocket() {
        if (socket_ && mnl_socket_bind(socket_.get(), 0, MNL_SOCKET_AUTOPID) != 0) socket_.reset();
    }

    /// The kernel makes each part of its answer before the send or the last read returns. So no read waits,
    /// and the answer is whole when there is nothing more to read.
    std::vector<std::uint8_t> exchange(std::span<const std::uint8_t> request) {
        constexpr std::size_t longest_part = 32'768;
        const std::lock_guard lock(mutex_);
        std::vector<std::uint8_t> reply;
        if (!socket_ || mnl_socket_sendto(socket_.get(), request.data(), request.size()) < 0) return reply;
        for (std::array<std::uint8_t, longest_part> part;;) {
            const ssize_t length = mnl_socket_recvfrom(socket_.get(), part.data(), part.size());
            if (length <= 0) return reply;
            reply.insert(reply.end(), part.begin(), part.begin() + length);
        }
    }

private:
    std::mutex mutex_;
    std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket_{
        mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC | SOCK_NONBLOCK), mnl_socket_close};
};

}  // namespace

NetlinkExchange open_rdma_netlink() {
    return std::bind_front(&NetlinkSocket::exchange, std::make_shared<NetlinkSocket>());
}

int Attributes::collect(const nlattr* attribute, void* attributes) {
    static_cast<Attributes*>(attributes)->list_.push_back(attribute);
    return MNL_CB_OK;
}

void Attributes::add(const nlmsghdr* message) { mnl_attr_parse(message, 0, collect, this); }

Attributes Attributes::inside(const nlattr* nest) {
    Attributes attributes;
    mnl_attr_parse_nested(nest, collect, &attributes);
    return attributes;
}

const nlattr* Attributes::find(int type, int kind) const {
    for (const nlattr* attribute : list_) {
        if (mnl_attr_get_type(attribute) == type &&
            mnl_attr_validate(attribute, static_cast<mnl_attr_data_type>(kind)) == 0)
            return attribute;
    }
    return nullptr;
}

std::optional<std::uint32_t> Attributes::number(int type) const {
    const nlattr* found = find(type, MNL_TYPE_U32);
    return found != nullptr ? std::optional(mnl_attr_get_u32(found)) : std::nullopt;
}

std::optional<std::string> Attributes::text(int type) const {
    const nlattr* found = find(type, MNL_TYPE_NUL_STRING);
    return found != nullptr ? std::optional<std::string>(mnl_attr_get_str(found)) : std::nullopt;
}

std::vector<Attributes> Attributes::entries(int table_type) const {
    std::vector<Attributes> all;
    for (const nlattr* table : list_) {
        if (mnl_attr_get_type(table) != table_type) continue;
        for (const Attributes rows = inside(table); const nlattr* entry : rows.list_)
            all.push_back(inside(entry));
    }
    return all;
}

format::Counters Attributes::counters() const {
    format::Counters all;
    for (const Attributes& entry : entries(RDMA_NLDEV_ATTR_STAT_HWCOUNTERS)) {
        const std::optional<std::string> name = entry.text(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME);
        const nlattr* value = entry.find(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, MNL_TYPE_U64);
        if (name && value != nullptr) all.emplace(*name, mnl_attr_get_u64(value));
    }
    return all;
}

NetlinkRequest::NetlinkRequest(int command, std::uint32_t device_index, std::uint32_t port)
    : header_(mnl_nlmsg_put_header(bytes_.data())) {
    header_->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
    header_->nlmsg_flags = NLM_F_REQUEST;
    put(RDMA_NLDEV_ATTR_DEV_INDEX, device_index);
    put(RDMA_NLDEV_ATTR_PORT_INDEX, port);
}

void NetlinkRequest::put(std::uint16_t type, std::uint32_t value) { mnl_attr_put_u32(header_, type, value); }

std::optional<Attributes> NetlinkRequest::ask(const NetlinkExchange& exchange) {
    reply_ = exchange({bytes_.data(), header_->nlmsg_len});
    const bool is_list = (header_->nlmsg_flags & NLM_F_DUMP) != 0;
    Attributes attributes;
    bool is_whole = false;
    for_each_message(reply_, [&](const nlmsghdr* message) {
        const bool has_attributes = message->nlmsg_type >= NLMSG_MIN_TYPE;
        if (has_attributes) attributes.add(message);
        is_whole = is_list ? ends_whole_list(message) : has_attributes;
    });
    return is_whole ? std::optional(std::move(attributes)) : std::nullopt;
}

}  // namespace rdmascope::capture::verbs
