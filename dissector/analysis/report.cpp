#include "dissector/analysis/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace rdmascope::analysis {
namespace {

/// `side` is "src" or "dst".
std::string address_filter(const wire::Address& address, wire::Network network, std::string_view side) {
    if (address.is_lid()) return fmt::format("infiniband.lrh.{}lid == {}", side[0], address.low);
    const std::string text = wire::to_string(address);
    if (network == wire::Network::roce_v2) {
        return fmt::format("{}.{} == {}", address.is_ipv4() ? "ip" : "ipv6", side, text);
    }
    return fmt::format("infiniband.grh.{}gid == {}{}", side[0], address.is_ipv4() ? "::ffff:" : "", text);
}

}  // namespace

std::optional<double> Connection::goodput() const {
    if (last_time <= first_time) return std::nullopt;
    return static_cast<double>(a.bytes + b.bytes) * 8e9 / static_cast<double>(last_time - first_time);
}

std::optional<double> Connection::retransmitted_share() const {
    const std::uint64_t requests = a.request_packets + b.request_packets;
    if (requests == 0) return std::nullopt;
    return static_cast<double>(flags[Flag::retransmission]) / static_cast<double>(requests);
}

std::uint64_t Connection::naks() const {
    return flags[Flag::nak_seq] + flags[Flag::nak_rnr] + flags[Flag::nak_fatal];
}

std::string Connection::filter() const {
    std::vector<std::string> directions;
    for (const auto& [from, to] : {std::pair(&a, &b), std::pair(&b, &a)}) {
        if (!to->qpn) continue;
        directions.push_back(fmt::format("({} && {} && infiniband.bth.destqp == {:#x})",
                                         address_filter(from->address, network, "src"),
                                         address_filter(to->address, network, "dst"), *to->qpn));
    }
    return fmt::format("{}", fmt::join(directions, " || "));
}

std::string Finding::filter() const {
    return frames.empty() ? "" : fmt::format("frame.number in {{{}}}", fmt::join(frames, ", "));
}

std::string_view name(Pairing pairing) {
    constexpr std::array<std::string_view, 4> names{"none", "provisional", "established", "cm"};
    return names.at(static_cast<std::size_t>(pairing));
}

std::string_view name(FindingKind kind) {
    constexpr std::array<std::string_view, 16> names{
        "network_loss",       "timeout",      "no_response", "mtu_black_hole",  "receiver_not_ready",
        "sender_stall",       "remote_error", "corruption",  "reordering",      "duplication",
        "protocol_violation", "congestion",   "pause",       "connect_failure", "capture_loss",
        "one_sided_capture"};
    return names.at(static_cast<std::size_t>(kind));
}

std::string_view name(Severity severity) {
    constexpr std::array<std::string_view, 3> names{"info", "warning", "error"};
    return names.at(static_cast<std::size_t>(severity));
}

std::string_view name(Confidence confidence) {
    constexpr std::array<std::string_view, 3> names{"possible", "likely", "proven"};
    return names.at(static_cast<std::size_t>(confidence));
}

}  // namespace rdmascope::analysis
