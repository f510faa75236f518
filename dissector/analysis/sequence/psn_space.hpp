// The facts of one PSN space: what was sent, what was skipped, and what was acknowledged. It judges nothing.
#pragma once

#include "dissector/analysis/sequence/path_mtu.hpp"
#include "dissector/analysis/sequence/window.hpp"

namespace rdmascope::analysis {

class PsnSpace {
public:
    enum class State : std::uint8_t {
        /// No request has been seen, or none since an omission.
        unknown,
        /// CM has named the first PSN.
        announced,
        following,
        /// The last request is a READ whose count of PSNs is still open. next_psn() takes the fewest.
        open_read,
    };

    explicit PsnSpace(WindowBudget& budget) : window_(budget) {}

    State state() const { return state_; }
    bool has_requests() const { return state_ >= State::following; }
    /// One past the highest PSN that is in use.
    Psn next_psn() const { return next_; }
    /// Every PSN below this has reached the responder.
    Psn acknowledged() const { return acknowledged_; }
    /// Where the capture took up this space, most recently.
    Psn start() const { return start_; }
    bool all_acknowledged() const { return acknowledged_ == next_; }
    /// Whether all that is in flight are SEND and WRITE packets, each seen once and in order.
    bool is_plain() const { return acknowledged_ >= plain_from_; }
    std::uint32_t messages_in_flight() const { return messages_; }
    /// Skipped PSNs that have been neither seen since nor acknowledged.
    std::uint64_t unfilled_psns() const { return unfilled_; }
    const Window& window() const { return window_; }

    /// The entry that holds `psn`, if it is still remembered.
    const Sent* find(Psn psn) const {
        const auto at = psn < next_ && (psn >= start_ || reaches_back_) ? window_.find(psn) : std::nullopt;
        return at ? &window_[*at] : nullptr;
    }
    /// One past the last PSN of the entry that holds `psn`.
    Psn end_of_request(Psn psn) const;
    /// One past the highest PSN that the open READ can take. Without one, next_psn().
    Psn open_read_end(const PathMtu& known) const;

    void announce(std::uint32_t psn);
    /// For the first request.
    void begin_at(std::uint32_t psn);
    /// Drops all that is in flight. begin_at() then counts on from here.
    void forget();

    /// Adds the request that has next_psn().
    [[gnu::always_inline]] Sent& append(const PlainPacket& packet, bool answered) {
        messages_ -= window_.make_room(1, answered) + packet.ends;
        Sent& entry = window_.append();
        // The history of some dozen flows outgrows the cache, and this flow's next packet is a while off.
        prefetch_line(&entry, 2 * sizeof(Sent));
        describe(entry, packet, next_++, Seen::once);
        return entry;
    }
    /// The same for any kind of request.
    void append(const Step& step, bool answered);
    /// Adds a hole that ends before `to`.
    void append_hole(Psn to, FrameNumber frame, Nanoseconds time);

    /// `following` is a PSN in use after the open READ, or one inside it.
    void close_read(Psn following);
    /// For a response to the open READ.
    void extend_read(const wire::Packet& response, Psn psn);
    /// The READ that holds `psn` was taken too long while the MTU was unknown. It really ends before `end`.
    void shorten_read(Psn psn, Psn end);

    /// Like find(), but a PSN from just before the capture began gets a hole to land in.
    const Sent* reach_back(Psn psn, Nanoseconds start_time, bool answered);
    /// Puts a request into its hole.
    void fill(Step& step, Psn psn, Seen seen);
    void mark_resent(const Step& step, Psn psn);

    /// Calls visit(entry, from, to) for each entry that has PSNs below `through` that were not acknowledged.
    /// `Plain` promises that they are single packets, which lets the compiler drop the other cases.
    template <bool Plain = false, class Visit>
    [[gnu::always_inline]] void acknowledge(Psn through, const Visit& visit) {
        assert(acknowledged_ < through && through <= next_);
        Window::Position at = window_.pending;
        for (; at != window_.end() && window_[at].psn < through; ++at) {
            const Sent& entry = window_[at];
            const Psn end = Plain ? entry.psn + 1 : end_of(at);
            const Psn from = std::max(entry.psn, acknowledged_), to = std::min(end, through);
            if (!Plain && entry.seen == Seen::missing) unfilled_ -= to - from;
            visit(entry, from, to);
            if (!Plain && end > through) break;
            messages_ -= entry.messages;
        }
        window_.pending = at;
        acknowledged_ = through;
    }
    /// The responses so far were another flow's.
    void unacknowledge();
    /// Until all that is in flight now has been acknowledged, is_plain() is false.
    void note_trouble() { plain_from_ = next_; }

    /// Checks the invariants, in debug builds.
    void verify() const;

    PathMtu mtu;

private:
    [[gnu::always_inline]] static void describe(Sent& entry, const PlainPacket& packet, Psn psn, Seen seen) {
        // Written whole, so that nothing has to be read from memory that is no longer in the cache.
        entry = {.psn = psn,
                 .time = packet.now,
                 .frame = packet.frame,
                 .messages = static_cast<std::uint16_t>(-packet.ends),
                 .remote = {.length = Sent::unknown_length},
                 .size = static_cast<std::uint16_t>(packet.network_length),
                 .opcode = packet.opcode,
                 .seen = seen};
    }
    Psn end_of(Window::Position at) const { return at + 1 == window_.end() ? next_ : window_[at + 1].psn; }
    const Sent& last() const { return window_[window_.end() - 1]; }
    std::optional<Window::Position> split(Psn psn);
    Window::Position insert(Window::Position at, const Sent& entry);
    void move_next(Psn to);

    State state_ = State::unknown;
    /// Whether the window may have entries below `start_`. If not, find() need not read it for such a PSN.
    bool reaches_back_ = false;
    std::uint32_t messages_ = 0;
    Psn next_ = 0;
    Psn acknowledged_ = 0;
    Psn plain_from_ = 0;
    Psn start_ = 0;
    Window window_;
    std::uint64_t unfilled_ = 0;
};

}  // namespace rdmascope::analysis
