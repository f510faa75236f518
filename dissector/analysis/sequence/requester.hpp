// One PSN space: a flow's requests, and the responses that come back on its peer.
// requests.cpp follows new PSNs, repeats.cpp and rounds.cpp old ones, responses.cpp and naks.cpp the answers.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "dissector/analysis/sequence/copies.hpp"
#include "dissector/analysis/sequence/latency.hpp"
#include "dissector/analysis/sequence/message_check.hpp"
#include "dissector/analysis/sequence/recovery.hpp"

namespace rdmascope::analysis {

using AcknowledgedCallback = std::function<void(FrameNumber, FrameNumber)>;

/// One packet on its way through the rules.
struct Step {
    const wire::Packet& packet;
    FrameNumber frame;
    Nanoseconds now;
    Result& result;
    IdOrder id_order = IdOrder::unknown;
    /// Some of the flow's latest packets have come twice.
    bool mirrored = false;
};

/// How well a response suits a requester.
enum class Fit : std::uint8_t {
    none,
    /// A little past the frontier, or before the first request: possible if the capture lacks packets.
    near,
    /// Names a PSN that was answered before.
    repeated,
    outstanding,
};

class Requester {
public:
    /// The furthest that PSNs are taken to jump within one connection, unless its rate explains more.
    static constexpr Psn far = 1 << 16;

    explicit Requester(WindowBudget& budget) : window_(budget) {}

    /// CM has named the first PSN.
    void announce(std::uint32_t psn);
    /// Packets were left out on purpose: take up the thread wherever the next request is.
    void lose_track();
    /// Frees what only further packets would need.
    void retire() { window_.release(); }

    /// Whether this request cannot belong to the connection so far.
    bool is_new_connection(const Step& step) const {
        return step.packet.psn != wrap(next_) && tracking_ && is_out_of_reach(step);
    }
    void request(Step& step);
    /// The same for a SEND or WRITE that is the next in turn and gets no flag. Else it changes nothing.
    /// `Starts` says whether it starts its message.
    template <bool Starts>
    [[gnu::always_inline]] inline bool take_in_order(const Brief& packet);

    Fit fit(const wire::Packet& response, Nanoseconds now) const;
    /// Whether a READ response's place or length rules out the request under its PSN.
    bool is_contradicted_by(const wire::Packet& response) const;
    /// Whether the response may answer a request from before the capture began.
    bool predates_capture(const wire::Packet& response) const {
        return unwrap(response.psn, acknowledged_) < start_ && acknowledged_ <= start_ && !announced_;
    }
    /// Whether the response is just past the frontier of a flow whose requests are not all in the capture.
    bool may_lack_request(const wire::Packet& response) const {
        const Psn ahead = unwrap(response.psn, next_) - next_;
        return ahead >= 0 && ahead < 16 && evidence_[Flag::psn_gap].count > 0;
    }
    /// Whether the latest response here could as well have answered what this one answers on `other`.
    bool may_have_swapped(const Requester& other, const wire::Packet& response) const;
    /// The common case, which needs no second look at the pairing.
    bool expects(const wire::Packet& response) const {
        const Psn psn = unwrap(response.psn, acknowledged_);
        return psn >= acknowledged_ && psn < next_ && !msn_falls(response);
    }
    bool msn_falls(const wire::Packet& response) const {
        return has_msn_ && response.info.aeth_at != 0 && response.has_extension &&
               distance24(msn_, response.aeth.msn) < 0;
    }
    bool is_in_range(const wire::Packet& response) const {
        return entry_at(unwrap(response.psn, acknowledged_)) != nullptr;
    }
    /// Whether the MSN of this response shows that the QPs were reset.
    bool shows_restart(const wire::Packet& response) const;
    bool may_have_restarted() const { return recovery_ && recovery_->checkpoint; }
    /// Hands what came since the suspicious jump to the new connection's requester. Returns the jump.
    std::optional<Checkpoint> hand_over(Requester& successor);
    void response(Step& step, const AcknowledgedCallback& on_acknowledged);
    /// The same for an ACK of SENDs and WRITEs that were each seen once. Else it changes nothing.
    inline bool take_plain_ack(const Brief& packet);

    /// Responses went by that were not shown to this requester.
    void skip_responses() { catching_up_ = true; }
    /// While the responses may be someone else's, nothing is concluded from their order.
    void doubt_responses(bool doubted) { doubted_ = doubted; }
    /// A NAK went by that may be this requester's.
    void allow_round(const Step& step);
    /// The responses so far belonged to someone else.
    void forget_responses();

    bool tracking() const { return tracking_; }
    bool answered() const { return answered_; }
    bool nothing_outstanding() const { return acknowledged_ == next_; }
    Psn first_psn() const { return base_; }
    Psn frontier() const { return next_; }
    Psn acknowledged() const { return acknowledged_; }
    Nanoseconds last_request_time() const { return last_request_; }
    /// No retry on this connection can follow its original sooner.
    std::optional<Nanoseconds> quickest_retry() const {
        return latency_.empty() ? std::nullopt : std::optional(std::max(timer_unit, latency_.min()));
    }
    /// Whether the connection has been silent for far longer than it ever is while working.
    bool after_long_silence(Nanoseconds now) const;
    bool is_idle(Nanoseconds now) const {
        return nothing_outstanding() || outlasts_round_trip(elapsed(last_request_, now));
    }

    std::uint64_t request_packets() const { return request_packets_; }
    const Traffic& traffic() const { return traffic_; }
    const LatencyHistogram& latency() const { return latency_; }
    std::uint32_t messages_in_flight() const { return messages_; }
    std::uint32_t max_messages_in_flight() const { return max_messages_; }
    /// The network length of the largest request known to have arrived.
    std::uint32_t largest_delivered() const { return largest_delivered_; }
    /// The entry that holds `psn`, if it is still remembered.
    const Sent* entry_at(Psn psn) const;
    /// PSNs that were skipped and have been neither filled nor acknowledged.
    std::uint64_t unexplained_gaps() const;
    std::uint64_t missed_packets(Nanoseconds end_of_capture) const;
    const Recovery* recovery() const { return recovery_.get(); }

    PathMtu& mtu() { return mtu_; }
    const PathMtu& mtu() const { return mtu_; }
    /// Both the flags on this flow's packets and the clues about its requests.
    Evidence& evidence() { return evidence_; }
    const Evidence& evidence() const { return evidence_; }

    void prefetch() const { window_.prefetch(); }

private:
    using Position = Window::Position;

    // requests.cpp
    bool is_out_of_reach(const Step& step) const;
    Psn reach(Nanoseconds now) const;
    bool outlasts_round_trip(Nanoseconds wait) const;
    void begin_at(const Step& step);
    void close_read(Psn following);
    void shorten_read(const Step& step, Position at, Psn end);
    void skip_to(Step& step, Psn psn);
    void advance(Step& step);
    void record(Sent& entry, const Step& step, Psn psn, Seen seen);
    void note_pause(Nanoseconds now) {
        const Nanoseconds pause = now - last_request_;
        usual_pause_ = std::max(pause, usual_pause_ - (usual_pause_ >> 8));
        typical_pause_ = std::max<Nanoseconds>(
            0, typical_pause_ + std::min((pause - typical_pause_) >> 2, (typical_pause_ >> 1) + timer_unit));
    }
    void make_room();
    void append_hole(const Step& step, Psn to);
    Psn end_of(Position at) const { return at + 1 == window_.end() ? next_ : window_[at + 1].psn; }
    Recovery& recover();

    // repeats.cpp
    void repeat(Step& step, Psn psn);
    std::optional<Position> locate(Psn psn);
    bool is_stray_copy(const Step& step, const Sent& entry, Psn psn) const;
    bool is_late_original(const Step& step, const Sent& hole, Psn psn) const;
    void take_late_original(Step& step, Position at, Psn psn);
    Position fill(Step& step, Position at, Psn psn, Seen seen);
    void retransmit(Step& step, std::optional<Position> at, Psn psn);
    void set_checkpoint(const Step& step, Psn psn);

    // rounds.cpp
    bool is_straggler(const Step& step, const Sent& entry, Psn psn) const;
    bool continues_pass(const Step& step, const Sent* entry, Psn psn) const;
    void begin_round(Step& step, std::optional<Position> at, Psn psn);
    void continue_round(Psn psn, bool seen_before);
    void count_retry(Psn psn, Interval wait);
    void open_pass(const Step& step, Pass pass);
    std::optional<OpenNak> take_nak(const Step& step, Psn psn);
    std::optional<Clue> explain_by_responses(const Step& step, Position at, Psn psn);
    bool timer_explains(const Step& step, const Sent* entry, Psn psn) const;
    void count_timeout(Step& step, const Sent* entry, Psn psn, Interval wait);
    void blame_reordering(const OpenNak& nak);

    // responses.cpp
    void acknowledge(Step& step, Psn through, const AcknowledgedCallback& on_acknowledged);
    void pass_over(Step& step, Position at, Psn from, Psn to, Psn through);
    void extend_read(const wire::Packet& response, Psn psn);
    void follow_recovery(Psn psn, bool is_acknowledge, bool msn_goes_on);
    void check_read_response(Step& step, Psn psn);
    std::optional<Flag> contradiction(const wire::Packet& packet, const Sent& request, Psn psn) const;
    void repeated_response(Step& step, Psn psn);
    void note_missed(Step& step, std::uint64_t packets);

    // naks.cpp
    void nak(Step& step, Psn psn);
    void sequence_nak(Step& step, const Sent* entry, Psn psn);
    std::optional<bool> was_in_latest_pass(const Step& step, const Sent& entry, Psn psn);
    std::optional<bool> was_there_when_refused(const Step& step, const Sent& entry) const;
    /// Whether no response has covered the PSN that the NAK asks for.
    bool is_open(const OpenNak& nak) const {
        return !nak.overtaken && (nak.psn >= acknowledged_ || acknowledged_ <= start_);
    }
    bool has_reordered() const {
        return recovery_->reordered_below || evidence_[Clue::late_packet].count > 0;
    }
    void open_nak(const OpenNak& nak);

    /// One past the frontier.
    Psn next_ = 0;
    /// What the current pass sends next: `next_`, unless it is going over old ground.
    Psn cursor_ = 0;
    /// Everything below has reached the responder.
    Psn acknowledged_ = 0;
    Psn base_ = 0;
    Nanoseconds last_request_ = 0;
    Nanoseconds last_response_ = 0;
    /// A slowly fading maximum of the silences before new requests.
    Nanoseconds usual_pause_ = 0;
    /// Their recent mean, in which no single one weighs much.
    Nanoseconds typical_pause_ = 0;
    Window window_;
    MessageCheck message_;
    std::uint64_t request_packets_ = 0;
    std::uint32_t messages_ = 0;
    std::uint32_t max_messages_ = 0;
    std::uint32_t msn_ = 0;
    std::uint16_t largest_delivered_ = 0;
    std::uint16_t pass_ = 0;
    PathMtu mtu_;
    /// `next_` is known, from a request or from CM.
    bool tracking_ = false;
    bool announced_ = false;
    bool answered_ = false;
    bool has_msn_ = false;
    bool catching_up_ = false;
    bool doubted_ = false;
    /// The last entry is a READ whose count of PSNs is open, and `next_` takes the fewest.
    bool open_read_ = false;
    /// Requests in flight have left the window, so messages cannot be counted.
    bool overflowed_ = false;
    Traffic traffic_;
    LatencyHistogram latency_;
    std::unique_ptr<Recovery> recovery_;

    /// The first PSN that the capture covers, and when it was sent.
    Psn start_ = 0;
    Nanoseconds start_time_ = 0;
    /// Below this, responses may have gone by unshown.
    Psn watched_from_ = 0;
    Evidence evidence_;
};

}  // namespace rdmascope::analysis
