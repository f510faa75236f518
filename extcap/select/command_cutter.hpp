// How much of a payload -s commands keeps: an upper layer's header, and no user data.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include "dissector/wire/nccl.hpp"
#include "dissector/wire/storage.hpp"

namespace rdmascope::extcap {

class CommandCutter {
public:
    /// Whether bytes_to_keep() can be more than 0.
    [[gnu::always_inline]] static bool may_have_header(const wire::OpcodeInfo& info,
                                                       std::uint32_t payload_length) {
        return info.starts_message() && (info.operation == wire::Operation::send ||
                                         (info.operation == wire::Operation::write && info.ends_message() &&
                                          wire::has_size_of_clear_to_send(payload_length)));
    }

    std::uint32_t bytes_to_keep(const wire::Packet& packet) {
        if (!wire::is_reliable(packet.info.transport) || !may_have_header(packet.info, packet.payload_length))
            return 0;
        if (packet.info.operation == wire::Operation::write)
            return wire::parse_clear_to_send(packet) ? packet.payload_length : 0;
        const std::optional<wire::StorageMessage> message = wire::parse_storage(packet);
        if (!message) return 0;
        if (message->protocol != wire::StorageProtocol::nvme) return message->header_length;
        // Any 16 bytes look like an NVMe completion. They are one only if commands go the other way.
        if (message->role == wire::StorageMessage::Role::reply)
            return nvme_paths_.contains({packet.destination, packet.source}) ? message->header_length : 0;
        if (nvme_paths_.size() == most_paths) nvme_paths_.clear();
        nvme_paths_.insert({packet.source, packet.destination});
        return message->header_length;
    }

private:
    static constexpr std::size_t most_paths = 65'536;

    /// From client to server.
    boost::unordered_flat_set<std::pair<wire::Address, wire::Address>, wire::AddressHash> nvme_paths_;
};

}  // namespace rdmascope::extcap
