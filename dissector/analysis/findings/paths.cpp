#include "dissector/analysis/findings/paths.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include "dissector/analysis/memory/pages.hpp"

namespace rdmascope::analysis {
namespace {

void add_source_port(PathFacts& path, const End& from) {
    if (from.request_packets == 0 || !from.envelope || from.envelope->network != wire::Network::roce_v2)
        return;
    if (path.udp_senders++ == 0) path.only_source_port = from.envelope->source_port;
    if (path.only_source_port != from.envelope->source_port) path.only_source_port.reset();
}

void add_end(PathFacts& path, const ConnectionSummary& connection, const End& from,
             const std::vector<HostSummary>& hosts) {
    const auto host = std::ranges::lower_bound(hosts, from.address, {}, &HostSummary::address);
    if (host != hosts.end() && host->address == from.address && !host->has_good_icrc)
        path.wrong_icrcs = &host->unproven_icrcs;
    if (connection.transport == wire::Transport::ud || !connection.is_tracked()) return;
    const End& to = &from == &connection.a ? connection.b : connection.a;
    if (&from == &connection.a) add_source_port(path, from);
    path.largest_delivered = std::max(path.largest_delivered, from.largest_delivered);
    path.largest_response = std::max(path.largest_response, from.largest_response);
    if (const auto& last = from.troubles.details().unanswered;
        last && last->timeouts != 0 && last->request.size != 0)
        path.smallest_unanswered = std::min(path.smallest_unanswered, last->request.size);
    path.is_heard |=
        to.responses != 0 || (from.responses != 0 && to.troubles[Flag::retransmission].count == 0);
    path.requests += from.request_packets;
    path.responses += from.responses;
    if (from.responses != 0) path.last_answer = std::max(path.last_answer, from.last_time);
    path.reorderings +=
        from.troubles[Trouble::late_packet].count + from.troubles[Trouble::reordering_nak].count;
    if (connection.pairing != Pairing::none) return;
    path.unpaired_requests += from.request_packets;
    path.unpaired_responses += from.responses;
}

}  // namespace

Paths::Paths(const Summary& summary) {
    using Hosts = std::pair<wire::Address, wire::Address>;
    boost::unordered_flat_map<Hosts, std::uint32_t, wire::AddressHash> numbers;
    std::vector<Hosts> hosts;
    reserve_in_huge_pages(hosts, summary.connections.size());
    for (const ConnectionSummary& one : summary.connections) hosts.emplace_back(one.a.address, one.b.address);
    routes_.reserve(hosts.size());
    for (const auto& [a, b] : hosts) {
        const std::uint32_t first = 2 * numbers.try_emplace(std::minmax(a, b), numbers.size()).first->second;
        routes_.push_back({first + (a > b), first + (b > a)});
    }
    reserve_in_huge_pages(facts_, 2 * numbers.size());
    facts_.resize(2 * numbers.size());
    for (std::size_t i = 0; i < routes_.size(); ++i) {
        const ConnectionSummary& connection = summary.connections[i];
        load_after(i);
        add_end(facts_[routes_[i].out], connection, connection.a, summary.hosts);
        add_end(facts_[routes_[i].back], connection, connection.b, summary.hosts);
    }
}

void Paths::load_after(std::size_t connection) const {
    constexpr std::size_t ahead = 8;
    if (connection + ahead >= routes_.size()) return;
    prefetch_object(out(connection + ahead));
    prefetch_object(back(connection + ahead));
}

}  // namespace rdmascope::analysis
