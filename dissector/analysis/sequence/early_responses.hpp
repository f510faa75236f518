// Responses that stand in the capture before their requests.
//
// A sniffer's sent and received copies, two queues or two taps can be further apart than a round trip. Such
// responses wait here until their requests have come, so that the rules see the order that the hosts saw.
#pragma once

#include <deque>

#include "dissector/analysis/sequence/psn_space.hpp"
#include "dissector/analysis/sequence/timing.hpp"

namespace rdmascope::analysis {

class EarlyResponses {
public:
    explicit EarlyResponses(WindowBudget& budget) : budget_(budget) {}
    EarlyResponses(const EarlyResponses&) = delete;
    EarlyResponses& operator=(const EarlyResponses&) = delete;
    ~EarlyResponses() { budget_.used -= entries_for_each * held_.size(); }

    /// Whether the response follows from a request that has not been seen. A sequence NAK follows from a
    /// later packet than it names.
    static bool is_ahead(const wire::Packet& response, const PsnSpace& space) {
        const bool drawn_by_later = response.is_nak() && response.aeth.is_sequence_nak();
        return unwrap(response.psn, space.acknowledged()) + drawn_by_later >= space.next_psn();
    }

    const std::deque<KeptPacket>& held() const { return held_; }
    /// Whether responses are stamped early as a rule. Then all of them wait, for as long as they lead.
    bool is_skewed() const { return score_ >= skewed_from; }
    bool is_idle() const { return held_.empty() && score_ == 0; }

    void hold(const Step& step, bool ahead) {
        held_.emplace_back(step);
        budget_.used += entries_for_each;
        if (!ahead) note_in_order();
    }
    void note_in_order() { score_ -= score_ > 0; }

    /// The oldest response, if its turn has come.
    std::optional<KeptPacket> release(const PsnSpace& space, const Timing& timing, Step& step) {
        if (held_.empty()) return std::nullopt;
        const KeptPacket oldest = held_.front();
        const Nanoseconds age = timing.since(oldest.time, step.now);
        const bool crowded = held_.size() > most_held || budget_.used > budget_.limit();
        if (!crowded &&
            (is_ahead(oldest.packet, space) ? age <= threshold::longest_skew : is_skewed() && age < lead_))
            return std::nullopt;

        const Sent* request = space.find(unwrap(oldest.packet.psn, space.acknowledged()));
        if (request != nullptr && request->is_packet() && request->seen == Seen::once &&
            request->frame > oldest.frame) {
            lead_ = std::max(lead_, std::min(elapsed(oldest.time, request->time), threshold::longest_skew));
            step.capture.is_skewed = true;
            score_ = std::min(score_ + skewed_from, highest_score);
        }
        held_.pop_front();
        budget_.used -= entries_for_each;
        return oldest;
    }

private:
    static constexpr std::size_t most_held = 4096;
    /// What a held response costs of the budget, rounded up.
    static constexpr std::size_t entries_for_each = (sizeof(KeptPacket) + sizeof(Sent) - 1) / sizeof(Sent);
    /// A response that was early counts for much, as no capture in true order has one.
    static constexpr int skewed_from = 64, highest_score = 4096;

    WindowBudget& budget_;
    std::deque<KeptPacket> held_;
    /// The most by which a response has led its request.
    Nanoseconds lead_ = 0;
    int score_ = 0;
};

}  // namespace rdmascope::analysis
