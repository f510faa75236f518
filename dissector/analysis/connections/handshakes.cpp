#include "dissector/analysis/connections/handshakes.hpp"

#include <algorithm>
#include <deque>
#include <vector>

#include "dissector/analysis/connections/tenants.hpp"

namespace rdmascope::analysis {

using wire::CmType;

namespace {

/// An application that gets no answer begins again under a new ID. Connections that it opens side by side
/// follow each other sooner than this.
constexpr Nanoseconds shortest_patience = 250 * millisecond;

bool is_unanswered(const HandshakeSummary& handshake) {
    return !handshake.answered && (handshake.rejects.count == 0 || handshake.has_given_up());
}

void join_attempts(const HandshakeSummary& earlier, HandshakeSummary& later) {
    Tally requests = earlier.requests;
    if (requests.when && later.requests.when) requests.lose({requests.when->to, later.requests.when->from});
    requests.merge(later.requests);
    later.requests = requests;
    later.new_ids = earlier.new_ids + 1;
    later.is_pending |= earlier.is_pending;
}

/// For the handshakes between two hosts.
void add_troubled(std::vector<HandshakeSummary> attempts, std::vector<HandshakeSummary>& troubled) {
    const auto time_of = [](const HandshakeSummary& one) { return one.requests.when.value_or(Interval{}); };
    std::ranges::stable_sort(attempts, {}, [&](const auto& one) { return time_of(one).from; });
    std::map<std::uint64_t, std::deque<HandshakeSummary*>> waiting;
    for (HandshakeSummary& attempt : attempts) {
        if (attempt.requests.count == 0) continue;
        auto& earlier = waiting[attempt.service_id];
        if (!earlier.empty() && time_of(attempt).from - time_of(*earlier.front()).to >= shortest_patience) {
            join_attempts(std::exchange(*earlier.front(), {}), attempt);
            earlier.pop_front();
        }
        if (is_unanswered(attempt)) earlier.push_back(&attempt);
    }
    std::ranges::copy_if(attempts, std::back_inserter(troubled), &HandshakeSummary::is_troubled);
}

}  // namespace

std::vector<HandshakeSummary> Handshakes::troubled(const FlowTable& table) const {
    std::vector<HandshakeSummary> all;
    for (auto from = handshakes_.begin(); from != handshakes_.end();) {
        const HandshakeSummary& first = from->second.summary;
        const auto to = std::find_if(from, handshakes_.end(), [&](const auto& entry) {
            return entry.second.summary.active != first.active ||
                   entry.second.summary.passive != first.passive;
        });
        std::vector<HandshakeSummary> attempts;
        for (; from != to; ++from) {
            HandshakeSummary& attempt = attempts.emplace_back(from->second.summary);
            if (from->second.flow != 0) attempt.stream = table.stream_of(from->second.flow);
            // Its packets show that it came up, though the capture lacks the REP and the RTU.
            const Flow* flow = table.find(from->second.flow);
            attempt.answered |= flow != nullptr && flow->traffic.packets != 0;
        }
        add_troubled(std::move(attempts), all);
    }
    return all;
}

std::uint64_t Handshakes::forget_closed(const FlowTable& table, std::size_t count) {
    std::vector<Iterator> closed;
    for (auto at = handshakes_.begin(); at != handshakes_.end(); ++at) {
        Handshake& handshake = at->second;
        if (table.find(handshake.flow) != nullptr) continue;
        if (handshake.flow != 0) handshake.summary.stream = table.stream_of(std::exchange(handshake.flow, 0));
        closed.push_back(at);
    }
    if (closed.size() <= count) return 0;
    const auto cut = closed.begin() + static_cast<std::ptrdiff_t>(count);
    std::ranges::nth_element(closed, cut, std::greater(),
                             [](Iterator one) { return one->second.last_frame; });
    std::uint64_t troubled = 0;
    for (const Iterator old : std::span(cut, closed.end())) {
        troubled += old->second.summary.is_troubled() ? 1 : 0;
        handshakes_.erase(old);
    }
    return troubled;
}

/// The exchange with this key, or else the same one under another tag.
Handshakes::Iterator Handshakes::find_exchange(const Key& key, const wire::Packet& packet) {
    if (const auto exact = handshakes_.find(key); exact != handshakes_.end()) return exact;
    const auto& [active, passive, id, tenant] = key;
    const auto found = handshakes_.lower_bound({active, passive, id, 0});
    if (found == handshakes_.end()) return found;
    const std::uint32_t other_tenant = std::get<3>(found->first);
    const bool is_same =
        found->first == Key{active, passive, id, other_tenant} &&
        (packet.source != active || may_be_retagged(other_tenant, found->second.hop_limit, packet));
    return is_same ? found : handshakes_.end();
}

Handshake& Handshakes::open(const Key& key, const wire::Packet& packet) {
    if (handshakes_.size() >= most_handshakes) {
        // Those that came up at the first try have nothing more to tell, so they go first.
        const auto rank = [](const Handshake& one) {
            return std::pair(one.stage != Handshake::Stage::established || one.summary.is_troubled(),
                             one.last_frame);
        };
        std::vector<std::pair<bool, FrameNumber>> ranks;
        ranks.reserve(handshakes_.size());
        for (const auto& entry : handshakes_) ranks.push_back(rank(entry.second));
        const auto middle = ranks.begin() + static_cast<std::ptrdiff_t>(ranks.size() / 2);
        std::ranges::nth_element(ranks, middle);
        std::erase_if(handshakes_, [&](const auto& entry) { return rank(entry.second) <= *middle; });
    }
    const Handshake opened{.summary = {std::get<0>(key), std::get<1>(key)}, .hop_limit = packet.hop_limit};
    return handshakes_.try_emplace(key, opened).first->second;
}

Handshake* Handshakes::find(const wire::CmMessage& message, const wire::Packet& packet, event::CmStep& step) {
    const Key from_active{packet.source, packet.destination, message.local_id, packet.link.tenant};
    const Key from_passive{packet.destination, packet.source, message.remote_id, packet.link.tenant};
    auto found = message.type != CmType::rep ? find_exchange(from_active, packet) : handshakes_.end();
    bool by_active = message.type == CmType::req || found != handshakes_.end();
    if (!by_active) found = find_exchange(from_passive, packet);
    if (found == handshakes_.end()) {
        // The capture may have begun after the REQ.
        const bool gives_up = message.reject_reason == wire::reject_reason::timeout && message.remote_id == 0;
        if (message.type != CmType::req && message.type != CmType::rep && !message.rejects_request &&
            !gives_up)
            return nullptr;
        by_active |= gives_up;
    }
    if (message.type == CmType::req && found != handshakes_.end()) {
        const Handshake& earlier = found->second;
        const bool same = earlier.request && earlier.request->qpn == message.qpn &&
                          earlier.request->starting_psn == message.starting_psn;
        if (!same || earlier.stage == Handshake::Stage::established) {
            auto node = handshakes_.extract(found);
            std::get<2>(node.key()) = spare_id_--;
            handshakes_.insert(std::move(node));
            found = handshakes_.end();
        }
    }
    step = {.type = message.type,
            .from_active_side = by_active,
            .repeated = message.type == CmType::req && found != handshakes_.end(),
            .reject_reason = message.reject_reason,
            .service_id = message.service_id};
    return found != handshakes_.end() ? &found->second
                                      : &open(by_active ? from_active : from_passive, packet);
}

}  // namespace rdmascope::analysis
