// The latest requests of one flow in PSN order: those in flight, and some history.
#pragma once

#include <cassert>
#include <memory>
#include <optional>

#include "dissector/analysis/memory/pool.hpp"
#include "dissector/analysis/sequence/psn.hpp"
#include "dissector/analysis/sequence/step.hpp"

namespace rdmascope::analysis {

enum class Seen : std::uint8_t {
    once,
    /// Once, after later PSNs.
    late,
    /// After later PSNs, and nothing shows whether for the first time.
    late_or_resent,
    /// Sent more than once, whether or not the first was seen.
    resent,
    /// A hole: skipped inside the capture.
    missing,
    /// A hole: sent, if at all, before the capture began.
    before_start,
};

/// One request packet, a run of SEND and WRITE packets, or a hole. It reaches up to the next entry.
struct Sent {
    static constexpr std::uint32_t unknown_length = ~std::uint32_t{0};
    /// A reserved opcode, for entries that are not one packet.
    static constexpr std::uint8_t no_opcode = 0x1f;

    Psn psn;
    /// Of the latest transmission; for a hole, of the packet that revealed it.
    Nanoseconds time;
    /// Of the first transmission; for a hole, of the packet that revealed it.
    FrameNumber frame : 48;
    /// The messages that end in it.
    std::uint64_t messages : 16;
    /// Only where has_remote().
    wire::RemoteMemory remote;
    /// Frames from the first transmission to the latest.
    std::uint32_t resent_after;
    /// Packet::network_length; for a run, the largest.
    std::uint16_t size;
    std::uint8_t opcode;
    Seen seen;

    static Sent range(Psn from, Nanoseconds now, FrameNumber frame, Seen seen) {
        return {from, now, frame, 0, {.length = unknown_length}, 0, 0, no_opcode, seen};
    }
    const wire::OpcodeInfo& info() const { return wire::opcodes[opcode]; }
    bool is_hole() const { return seen >= Seen::missing; }
    bool is_packet() const { return opcode != no_opcode; }
    bool is_read() const { return info().operation == wire::Operation::read; }
    /// A READ, atomic, FLUSH or ATOMIC WRITE, which an ACK does not complete.
    bool needs_response() const { return is_packet() && info().operation >= wire::Operation::read; }
    bool has_remote() const { return remote.length != unknown_length; }
    FrameNumber latest_frame() const { return frame + resent_after; }
    /// The frame to link to, or 0: a run does not know the frames of its packets.
    FrameNumber link() const { return is_packet() ? latest_frame() : 0; }
    RequestFacts facts() const {
        return {frame, latest_frame(), info().operation, size,
                has_remote() ? std::optional(remote) : std::nullopt};
    }
};

/// The entries that all windows share, so that memory follows the number of flows and not of packets.
struct WindowBudget {
    /// Every window may grow to this, and an ordinary flow among many needs no more.
    using SmallRing = std::array<Sent, 8>;

    explicit WindowBudget(Arena& arena) : small_rings(arena) {}

    std::size_t used = 0;
    std::size_t flows = 0;
    Pool<SmallRing> small_rings;

    std::size_t limit() const { return (std::size_t{32} << 20) / sizeof(Sent) + flows * 16; }
};

/// A ring. Positions keep counting, and stay valid until the next insert() or make_room().
class Window {
public:
    using Position = std::uint32_t;
    static constexpr std::uint32_t max_entries = 16384, history_entries = 256;

    explicit Window(WindowBudget& budget) : budget_(&budget) {}
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;
    ~Window() { release(); }

    Sent& operator[](Position at) { return entries_[at & (capacity_ - 1)]; }
    const Sent& operator[](Position at) const { return entries_[at & (capacity_ - 1)]; }
    Position begin() const { return begin_; }
    Position end() const { return end_; }
    bool empty() const { return begin_ == end_; }
    WindowBudget& budget() const { return *budget_; }

    /// The entry whose range holds `psn`; the last entry reaches on for ever.
    std::optional<Position> find(Psn psn) const;

    /// The oldest entry that no response has wholly covered, or end().
    Position pending = 0;

    /// Frees `count` entries, which is at most 2. It first drops history, then grows, then joins packets into
    /// runs. Only if all that fails does it drop entries in flight; it returns the messages that ended in
    /// them. A flow that is `answered` may take more of the budget.
    [[gnu::always_inline]] std::uint32_t make_room(std::uint32_t count, bool answered) {
        if (capacity_ - (end_ - begin_) >= count) return 0;
        if (rarely(capacity_ < history_entries || pending - begin_ < count)) return reclaim(count, answered);
        begin_ += count;
        return 0;
    }
    Sent& append() {
        assert(end_ - begin_ < capacity_);
        return (*this)[end_++];
    }
    /// Puts the entry before the one that is `at`, and returns its position. The caller sets `pending`.
    Position insert(Position at, const Sent& entry);
    void release();
    /// These start to load what the next request writes, and what the next response reads.
    void prefetch_end() const {
        if (capacity_ == 0) return;
        // A full ring of the first size is about to grow in place.
        const Sent& entry = entries_[end_ & (std::max(capacity_, small_entries) - 1)];
        prefetch_line(&entry.psn);
        prefetch_line(&entry.seen);
    }
    void prefetch_pending() const {
        if (capacity_ == 0) return;
        for (Position i = 0; i < std::min(end_ - pending, small_entries); ++i)
            prefetch_line(&(*this)[pending + i]);
    }

private:
    static constexpr std::uint32_t small_entries = std::tuple_size_v<WindowBudget::SmallRing>;

    void free_entries();
    std::uint32_t reclaim(std::uint32_t count, bool answered);
    bool grow(bool answered);
    void join_into_runs();

    Position begin_ = 0;
    Position end_ = 0;
    std::uint32_t capacity_ = 0;
    /// A SmallRing while the capacity fits in one, and then an array of its own.
    Sent* entries_ = nullptr;
    WindowBudget* budget_;
};

}  // namespace rdmascope::analysis
