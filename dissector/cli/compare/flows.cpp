#include "dissector/cli/compare/flows.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "dissector/cli/compare/identity.hpp"

namespace rdmascope::cli {

std::uint32_t Flows::number_of(const wire::Packet& packet) {
    const unsigned kind = packet.info.is_request() ? 0 : packet.info.is_response() ? 1 : 2;
    const auto [entry, is_new] =
        numbers_.try_emplace(mix(direction_hash(packet), packet.destination_qp << 2 | kind), flows_.size());
    if (is_new) {
        if (flows_.size() == max_flows) {
            throw std::runtime_error(
                fmt::format("the captures have more than {} flows, which is compare's limit", max_flows));
        }
        flows_.push_back({packet.source, packet.destination});
    }
    return entry->second;
}

}  // namespace rdmascope::cli
