#include "dissector/analysis/findings/obstacles.hpp"

namespace rdmascope::analysis {
namespace {

/// What keeps all of a connection's packets from being judged.
std::optional<Obstacle> find_obstacle(const Direction& direction, const Case& found) {
    const ConnectionSummary& connection = direction.connection;
    const End &a = connection.a, &b = connection.b;
    if (!connection.is_tracked()) return connection.sflow_rate ? Obstacle::sflow : Obstacle::iwarp;
    if (found.find(FindingKind::capture_loss) != nullptr ||
        connection.missed_packets() > a.packets + b.packets)
        return Obstacle::sample;
    if (found.find(FindingKind::one_sided_capture) != nullptr) return Obstacle::one_direction;
    // Too few packets for that finding are no proof of health either.
    const bool is_lone_half = (direction.out.requests != 0) != (direction.back.responses != 0) &&
                              direction.back.requests + direction.out.responses == 0;
    if (direction.is_reliable() && is_lone_half && found.conclusions.empty() &&
        a.request_packets + b.responses != 0)
        return Obstacle::one_direction;
    const Conclusion* loss = found.find(FindingKind::network_loss);
    const bool has_unplaced_gaps =
        connection.transport == wire::Transport::uc && loss != nullptr && loss->severity == Severity::info;
    const bool carries_datagrams = connection.transport == wire::Transport::ud && b.qpn > 1U;
    return has_unplaced_gaps || carries_datagrams ? std::optional(Obstacle::no_acknowledgements)
                                                  : std::nullopt;
}

Obstacle obstacle_of(std::uint8_t opcode) {
    return wire::is_dc_opcode(opcode)    ? Obstacle::dc
           : wire::is_mrc_opcode(opcode) ? Obstacle::mrc
                                         : Obstacle::unknown_opcodes;
}

}  // namespace

Unjudged& Obstacles::count(Obstacle obstacle, std::uint64_t packets) {
    Unjudged& unjudged = counts_.try_emplace(obstacle, Unjudged{obstacle}).first->second;
    unjudged.packets += packets;
    return unjudged;
}

void Obstacles::add(const Direction& direction, const Case& found) {
    const End &a = direction.sender, &b = direction.receiver;
    const std::uint64_t packets = a.packets + b.packets;
    packets_ += packets;
    if (const std::optional<Obstacle> obstacle = find_obstacle(direction, found)) {
        ++count(*obstacle, packets).connections;
        return;
    }
    std::uint64_t known = 0;
    for (const End* end : {&a, &b})
        known += end->request_packets + end->responses + end->troubles[Flag::cnp].count;
    const bool is_judged = known * 2 >= packets;
    judged_connections_ += is_judged;
    if (known >= packets) return;
    // A summary from an earlier release does not have the opcode.
    const std::optional<std::uint8_t> opcode = a.unknown_opcode ? a.unknown_opcode : b.unknown_opcode;
    Unjudged& unjudged = count(opcode ? obstacle_of(*opcode) : Obstacle::unknown_opcodes, packets - known);
    unjudged.connections += !is_judged;
    if (!unjudged.opcode) unjudged.opcode = opcode;
}

void Obstacles::add_foreign(const Totals& totals) {
    constexpr std::array<Obstacle, foreign_count> by_foreign{Obstacle::ultra_ethernet, Obstacle::mrc,
                                                             Obstacle::esp, Obstacle::psp};
    for (std::size_t i = 0; i < foreign_count; ++i) {
        packets_ += totals.foreign_packets[i];
        if (totals.foreign_packets[i] != 0) count(by_foreign[i], totals.foreign_packets[i]);
    }
}

std::vector<Unjudged> Obstacles::all() const {
    std::vector<Unjudged> list;
    for (const auto& entry : counts_) list.push_back(entry.second);
    std::ranges::stable_sort(list, std::greater(), &Unjudged::packets);
    return list;
}

bool Obstacles::hide_most_packets() const {
    std::uint64_t hidden = 0;
    for (const auto& entry : counts_) hidden += entry.second.packets;
    return hidden * 2 > packets_;
}

}  // namespace rdmascope::analysis
