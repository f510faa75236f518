// One PSN space: a flow's requests, and the responses that come back on its peer.
//
// It keeps the facts up to date, and hands each packet that is out of the ordinary to the rules.
#pragma once

#include <memory>

#include "dissector/analysis/sequence/early_responses.hpp"
#include "dissector/analysis/sequence/message_check.hpp"
#include "dissector/analysis/sequence/recovery.hpp"

namespace rdmascope::analysis {

class Requester {
public:
    explicit Requester(WindowBudget& budget) : space_(budget) {}

    /// Whether a SEND or WRITE is the next in turn and gets no flag, as nearly all traffic is. If so,
    /// take_plain_request() must follow. If not, nothing changes. `Starts` says whether it starts its
    /// message.
    template <bool Starts>
    [[gnu::always_inline]] inline bool admit_plain_request(const PlainPacket& packet);
    template <bool Starts>
    [[gnu::always_inline]] inline void take_plain_request(const PlainPacket& packet);
    /// Both steps for an ACK of such packets. Returns the request that it names, or null.
    [[gnu::always_inline]] inline const Sent* take_plain_ack(const PlainPacket& packet);

    void request(Step& step);
    void response(Step& step);
    /// Fills in where a request stands, once it has been taken.
    [[gnu::always_inline]] inline void measure(const PlainPacket& request, Result& result) const;
    std::int64_t relative_psn(Psn psn) const {
        return psn >= first_psn_ ? psn - first_psn_ : Result::unknown;
    }

    /// CM has named the first PSN.
    void announce(std::uint32_t psn);
    /// The events that are due if no more packets come.
    void tell_last_events(CloseReason reason, Nanoseconds now, Events& events) const;
    /// The requests that have no answer, and that the sender has made no move to repeat. The wait ends at
    /// `now`.
    std::optional<Event> find_never_resent(Nanoseconds now) const;
    /// The PSNs that the sender may be repeating, if this frame began a round.
    std::optional<std::pair<Psn, Psn>> round_begun_by(FrameNumber frame) const;
    /// Drops all that is in flight, and takes up the thread wherever the next request is.
    void forget();

    /// Responses went by that were not shown to this requester.
    void skip_responses() { answers_.view = Answers::View::broken; }
    void doubt_responses(bool doubted) { answers_.doubted = doubted; }
    /// A NAK went by that may be this requester's.
    void allow_round(const Step& step);
    /// The responses so far were another flow's.
    void disown_responses();

    const PsnSpace& space() const { return space_; }
    const Timing& timing() const { return timing_; }
    const Answers& answers() const { return answers_; }
    PathMtu& mtu() { return space_.mtu; }
    Psn first_psn() const { return first_psn_; }
    /// Whether its responses stand in the capture before their requests, as a rule.
    bool is_skewed() const { return early_ && early_->is_skewed(); }
    /// Whether recovery could make this packet come again at once: one round can end with the very packet
    /// that the next begins with.
    bool may_repeat_at_once(const wire::Packet& packet) const {
        if (!recovery_) return false;
        const Sent* entry = space_.find(unwrap(packet.psn, space_.next_psn()));
        const std::optional<Round>& round = recovery_->round;
        const bool is_due = round && round->end == space_.next_psn() && round->reached < round->end;
        const bool is_asked_for = is_due ||
                                  std::ranges::count(recovery_->open_naks, false, &Nak::overtaken) != 0 ||
                                  recovery_->response_gaps.shown_to_requester;
        return (entry != nullptr && entry->seen == Seen::resent) ||
               (packet.info.is_request() && is_asked_for);
    }
    std::uint64_t requests() const { return requests_; }
    /// That of the latest response that acknowledged something.
    std::optional<std::uint32_t> msn() const { return msn_ == no_msn ? std::nullopt : std::optional(msn_); }
    /// The size of the largest request that is known to have arrived.
    std::uint32_t largest_delivered() const { return largest_delivered_; }
    std::uint32_t most_messages_in_flight() const { return most_messages_; }
    void note_clock(Nanoseconds now) { timing_.note_clock(now); }

private:
    static constexpr std::uint32_t no_msn = ~std::uint32_t{0};

    Situation situation(Step& step, Psn psn);
    void take_new_request(Step& step, Psn psn);
    bool holds_back(Step& step);
    void release_early_responses(Step& step);
    void take_response(Step& step);
    void acknowledge(Step& step, Psn psn, Psn through);
    void tell_unanswered(CloseReason reason, Nanoseconds now, Events& events) const;
    void tell_still_refused(Nanoseconds now, Events& events) const;
    void tell_livelock(Events& events) const;

    PsnSpace space_;
    MessageCheck message_;
    Answers answers_;
    /// Whether the latest new request asked for an ACK.
    bool asked_for_ack_ = false;
    std::uint16_t largest_delivered_ = 0;
    std::uint32_t most_messages_ = 0;
    std::uint32_t msn_ = no_msn;
    std::uint64_t requests_ = 0;
    std::unique_ptr<EarlyResponses> early_;
    Timing timing_;
    std::unique_ptr<Recovery> recovery_;
    Psn first_psn_ = 0;
    Fetches fetches_;
};

inline void Requester::measure(const PlainPacket& request, Result& result) const {
    result.relative_psn = relative_psn(unwrap(request.psn, space_.next_psn()));
    if (!answers_.any || answers_.view == Answers::View::broken) return;
    result.packets_in_flight =
        static_cast<std::int32_t>(std::min<Psn>(space_.next_psn() - space_.acknowledged(), 1 << 24));
    result.messages_in_flight =
        static_cast<std::int32_t>(space_.messages_in_flight() + !request.info.ends_message());
}

template <bool Starts>
inline bool Requester::admit_plain_request(const PlainPacket& packet) {
    if (rarely(packet.psn != wrap(space_.next_psn())) ||
        rarely(space_.state() != PsnSpace::State::following) || rarely(early_ != nullptr) ||
        rarely(!space_.mtu.is_usual(packet)))
        return false;
    if (!Starts || packet.info.reth_at == 0) return message_.take_if_right<Starts>(packet, -1);
    return !rarely(packet.captured < packet.info.reth_at + 16U) &&
           message_.take_if_right<Starts>(packet, wire::be32(packet.bth + packet.info.reth_at + 12));
}

template <bool Starts>
inline void Requester::take_plain_request(const PlainPacket& packet) {
    timing_.note_new_request(packet.now);
    asked_for_ack_ = packet.bth[8] >> 7;
    ++requests_;
    if (rarely(space_.messages_in_flight() >= most_messages_))
        most_messages_ = space_.messages_in_flight() + 1;
    Sent& entry = space_.append(packet, answers_.any);
    if (Starts && packet.info.reth_at != 0) {
        const std::uint8_t* reth = packet.bth + packet.info.reth_at;
        entry.remote = {wire::be64(reth), wire::be32(reth + 8), wire::be32(reth + 12)};
    }
}

inline const Sent* Requester::take_plain_ack(const PlainPacket& packet) {
    const Window& window = space_.window();
    const std::uint32_t msn = wire::low24(packet.bth + packet.info.aeth_at);
    const std::uint32_t further = wrap(packet.psn - space_.acknowledged());
    if (rarely(msn_ == no_msn) || rarely(answers_.view != Answers::View::whole) ||
        rarely(early_ != nullptr) || rarely(!space_.is_plain()) ||
        rarely(further >= window.end() - window.pending) || rarely(distance24(msn_, msn) < 0))
        return nullptr;
    const Sent& named = window[window.pending + further];
    const Psn psn = space_.acknowledged() + further;
    if (rarely(named.psn != psn) || rarely(!named.is_packet()) || rarely(packet.now < named.time))
        return nullptr;

    std::uint16_t largest = largest_delivered_;
    space_.acknowledge<true>(psn + 1,
                             [&](const Sent& entry, Psn, Psn) { largest = std::max(largest, entry.size); });
    largest_delivered_ = largest;
    msn_ = msn;
    timing_.note_round_trip(packet.now - named.time);
    timing_.note_response(packet.now);
    return &named;
}

}  // namespace rdmascope::analysis
