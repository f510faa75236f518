// What one requester did over time, thinned to a bounded size without losing an event.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "dissector/analysis/report.hpp"
#include "dissector/cli/html/trace.hpp"

namespace rdmascope::cli {

enum class MarkKind : std::uint8_t {
    data,
    ack,
    // The rest are events.
    retransmission,
    timeout,
    nak_seq,
    nak_rnr,
    nak_fatal,
    psn_gap,
    cnp,
    ecn_ce,
    other_flag,
};
inline constexpr std::size_t mark_kind_count = static_cast<std::size_t>(MarkKind::other_flag) + 1;

/// One packet, or a run of packets of one kind. Times count from the start of the plot.
struct Mark {
    MarkKind kind = MarkKind::data;
    std::uint64_t count = 1;
    analysis::FrameNumber first_frame = 0;
    analysis::Nanoseconds first_time = 0;
    analysis::Nanoseconds last_time = 0;
    /// Relative PSNs; unknown for a packet that is in no sequence.
    std::int64_t first_psn = analysis::Result::unknown;
    std::int64_t last_psn = analysis::Result::unknown;
};

/// One of the equal slices of time in which goodput and latency are given.
struct Slice {
    std::uint64_t bytes = 0;
    std::optional<analysis::Nanoseconds> min_latency;
    std::optional<analysis::Nanoseconds> max_latency;
};

/// Packets near an event stay single for as long as the budget lasts, and those near `evidence` always do.
/// The others are joined into runs, of one kind each.
class Timeline {
public:
    /// Keeps about `budget` marks. `evidence` is sorted, and a few dozen frames at most.
    Timeline(const analysis::Connection& connection, std::size_t budget,
             std::vector<analysis::FrameNumber> evidence);

    /// A request of this requester, a response to it or a CNP for it.
    void add(const Trace& trace);
    void finish();

    /// By the time at which they begin.
    std::span<const Mark> marks() const { return marks_; }
    std::span<const Slice> slices() const { return slices_; }
    analysis::Nanoseconds duration() const { return duration_; }
    /// The PSN on the wire that relative PSN 0 stands for.
    std::uint32_t base_psn() const { return base_psn_; }

private:
    void measure(analysis::Nanoseconds time, const Trace& trace);
    void add_mark(const Mark& mark, bool is_evidence);
    void join(const Mark& mark);
    void close_runs();
    std::size_t part_of(analysis::Nanoseconds time, std::size_t parts) const;

    analysis::Nanoseconds start_;
    analysis::Nanoseconds duration_;
    std::vector<analysis::FrameNumber> evidence_;
    std::uint32_t base_psn_ = 0;
    std::vector<Mark> marks_;
    std::vector<Slice> slices_;

    /// The latest packets, held back in case an event follows.
    std::deque<Mark> recent_;
    std::size_t singles_left_;
    /// How many of the coming packets stay single.
    std::size_t singles_owed_ = 0;
    std::size_t periods_;
    /// A run ends with its period.
    std::size_t period_ = 0;
    std::array<std::optional<Mark>, mark_kind_count> runs_;
};

}  // namespace rdmascope::cli
