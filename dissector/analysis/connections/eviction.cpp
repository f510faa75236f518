// Forgetting connections: when there are more than Options::max_flows, and in an endless analysis.
#include <tuple>

#include "dissector/analysis/connections/description.hpp"
#include "dissector/analysis/connections/tracker.hpp"

namespace rdmascope::analysis {
namespace {

enum class Health : std::uint8_t { clean, flagged, faulty };

/// Every connection of a capture may have ECN marks, copies or missed packets. They must not crowd out a
/// fault.
Health health_of(const Troubles& one, const Troubles& other) {
    const auto has_fault = [](const Troubles& troubles) {
        return troubles.has_details() || troubles.time_lost() != 0 ||
               troubles.sum({Flag::nak_seq, Flag::nak_rnr, Flag::nak_fatal, Flag::bad_icrc, Flag::psn_reuse,
                             Flag::bad_opcode_sequence, Flag::bad_length, Flag::unexpected_ack})
                       .count != 0;
    };
    if (one.empty() && other.empty()) return Health::clean;
    return has_fault(one) || has_fault(other) ? Health::faulty : Health::flagged;
}

/// The healthy go before the troubled, then the dead before the live, and then the longest idle.
using Worth = std::tuple<Health, bool, FrameNumber>;

Worth worth_of(const ConnectionSummary& closed) {
    return {closed.has_troubled_commands() ? Health::faulty : health_of(closed.a.troubles, closed.b.troubles),
            false, closed.last_frame};
}

Worth worth_of(const Flow& flow) {
    const Flow& peer = flow.peer != nullptr ? *flow.peer : flow;
    const auto has_troubled_commands = [](const Flow& one) {
        return one.upper && one.upper->summary && one.upper->summary->is_troubled();
    };
    return {has_troubled_commands(flow) || has_troubled_commands(peer)
                ? Health::faulty
                : health_of(flow.troubles, peer.troubles),
            flow.life == Life::live || peer.life == Life::live, std::max(flow.last_frame, peer.last_frame)};
}

/// What worth_of() reads.
void load_worth(const Flow* flow) {
    if (flow == nullptr) return;
    prefetch_line(&flow->upper);
    prefetch_line(&flow->peer);
    prefetch_line(&flow->last_frame);
    prefetch_line(&flow->troubles);
}

}  // namespace

/// Its work grows with the table, so it waits until enough flows have gone.
void Tracker::forget_closed() {
    constexpr std::size_t most_kept = 1024;
    if (table_.generation() - forgotten_.generation < std::max(most_kept, table_.size() / 4)) return;
    forgotten_.generation = table_.generation();
    if (closed_.size() > most_kept) {
        const auto cut = closed_.begin() + most_kept;
        std::ranges::nth_element(closed_, cut, std::greater(),
                                 [](const ConnectionSummary& one) { return worth_of(one); });
        for (const ConnectionSummary& connection : std::span(cut, closed_.end())) {
            ++forgotten_.connections;
            forgotten_.troubles += connection.is_troubled() ? 1 : 0;
            totals_.evicted_missed_packets += connection.missed_packets();
        }
        closed_.erase(cut, closed_.end());
    }
    forgotten_.troubles += handshakes_.forget_closed(table_, most_kept);
    table_.reuse_ids();
}

/// Forgets the quarter that is worth least. A live connection counts once for each of its flows.
void Tracker::evict() {
    const std::vector<FlowTable::Connection> live = table_.connections();
    std::vector<Worth> live_worths, worths;
    reserve_in_huge_pages(live_worths, live.size());
    reserve_in_huge_pages(worths, closed_.size() + table_.size());
    for (const ConnectionSummary& connection : closed_) worths.push_back(worth_of(connection));
    visit_ahead(
        live, [](const auto& one) { load_worth(one.flow); },
        [](const auto& one) { load_worth(one.flow->peer); },
        [&](const auto& one) {
            live_worths.push_back(worth_of(*one.flow));
            worths.push_back(live_worths.back());
            if (one.flow->peer != nullptr) worths.push_back(live_worths.back());
        });
    const auto cut = worths.begin() + static_cast<std::ptrdiff_t>(worths.size() / 4);
    std::ranges::nth_element(worths, cut);

    const auto forget = [&](const ConnectionSummary& connection) {
        if (worth_of(connection) > *cut) return false;
        totals_.forget(connection);
        return true;
    };
    std::erase_if(closed_, forget);
    std::vector<FlowTable::Connection> chosen;
    for (std::size_t i = 0; i < live.size(); ++i) {
        if (live_worths[i] <= *cut) chosen.push_back(live[i]);
    }
    pairer_.withdraw(chosen);
    // A few at a time, so that their cache misses overlap.
    constexpr std::size_t at_once = 32;
    for (std::size_t at = 0; at < chosen.size(); at += at_once) {
        const auto some = std::span(chosen).subspan(at, std::min(at_once, chosen.size() - at));
        table_.prefetch_for_removal(some);
        for (const FlowTable::Connection& one : some) {
            const std::size_t before = closed_.size();
            close(leads(*one.flow) ? *one.flow : *one.flow->peer, CloseReason::evicted);
            if (closed_.size() != before && forget(closed_.back())) closed_.pop_back();
        }
        table_.free_closed();
    }
}

}  // namespace rdmascope::analysis
