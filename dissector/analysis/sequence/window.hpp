// The latest requests of one flow in PSN order: those in flight, and some history.
#pragma once

#include <boost/endian/arithmetic.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "dissector/analysis/sequence/psn.hpp"
#include "dissector/wire/packet.hpp"

namespace rdmascope::analysis {

enum class Seen : std::uint8_t {
    once,
    /// Once, after later PSNs.
    late,
    /// Sent more than once, whether or not the first was seen.
    resent,
    /// A hole: skipped inside the capture.
    missing,
    /// A hole: sent, if at all, before the capture began.
    before_start,
};

/// One request packet, or one run of PSNs not seen. It reaches up to the next entry.
struct Sent {
    Psn psn;
    /// Of the latest transmission; for a hole, of the packet that revealed it.
    Nanoseconds time;
    /// Of the first transmission; for a hole, of the packet that revealed it. Storing a bit-field
    /// would wait for the entry to be loaded.
    boost::endian::little_uint48_t frame;
    /// The requester's pass in which it was last seen.
    std::uint16_t pass;
    /// Only where has_remote().
    wire::RemoteMemory remote;
    /// Frames from the first transmission to the latest.
    std::uint32_t resent_after;
    /// Packet::network_length.
    std::uint16_t size;
    std::uint8_t opcode;
    Seen seen;

    static constexpr std::uint32_t unknown_length = ~std::uint32_t{0};

    static Sent hole(Psn from, Nanoseconds now, FrameNumber revealed_by, Seen kind) {
        return {from, now, revealed_by, 0, {}, 0, 0, 0, kind};
    }
    bool has_remote() const { return remote.length != unknown_length; }
    bool ends_message() const { return !is_hole() && info().ends_message(); }
    /// A READ, atomic, FLUSH or ATOMIC WRITE, which an ACK does not complete.
    bool needs_response() const { return info().operation >= wire::Operation::read; }

    bool is_hole() const { return seen >= Seen::missing; }
    bool is_read() const { return !is_hole() && info().operation == wire::Operation::read; }
    const wire::OpcodeInfo& info() const { return wire::opcodes[opcode]; }
    FrameNumber latest_frame() const { return frame + resent_after; }
};

/// The entries that all windows share, so that memory follows the number of flows and not of packets.
struct WindowBudget {
    std::size_t used = 0;
    std::size_t flows = 0;

    std::size_t limit() const { return (std::size_t{32} << 20) / sizeof(Sent) + flows * 16; }
};

/// A ring. Positions keep counting, and stay valid until the next insert or drop of the front.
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
    bool full() const { return end_ - begin_ == capacity_; }

    /// The oldest entry that no response has wholly covered, or end().
    Position pending() const { return pending_; }
    void set_pending(Position at) { pending_ = at; }

    /// The entry whose range holds `psn`; the last entry reaches on for ever.
    std::optional<Position> find(Psn psn) const;

    /// How much the oldest entry is worth keeping, which decides how much of the budget it may claim.
    enum class Need : std::uint8_t { history, unanswered, in_flight };
    /// False if the oldest entry has to go instead.
    bool grow(Need need);
    /// Drops the oldest entry if it is history that grow() would not keep.
    bool drop_history() {
        if (capacity_ < history_entries || pending_ == begin_) return false;
        ++begin_;
        return true;
    }
    void drop_front() {
        if (pending_ == begin_) ++pending_;
        ++begin_;
    }
    /// These two need a window that is not full.
    Sent& append() { return (*this)[end_++]; }
    void insert(Position at, const Sent& entry);
    void release();

    void prefetch() const {
        if (capacity_ == 0) return;
        __builtin_prefetch(&(*this)[end_]);
        __builtin_prefetch(&(*this)[pending_]);
    }

private:
    std::unique_ptr<Sent[]> entries_;
    std::uint32_t capacity_ = 0;
    Position begin_ = 0;
    Position end_ = 0;
    Position pending_ = 0;
    WindowBudget* budget_;
};

}  // namespace rdmascope::analysis
