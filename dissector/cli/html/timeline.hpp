// What one requester did over time, thinned to a bounded size without losing an event.
#pragma once

#include <boost/circular_buffer.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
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
    /// The packet that a NAK asks for, and the place of one that never came by.
    lost_after_capture,
    lost_before_capture,
};
inline constexpr std::size_t mark_kind_count = static_cast<std::size_t>(MarkKind::lost_before_capture) + 1;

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

/// Marks of single packets, and of runs.
struct Budget {
    std::size_t singles = 0;
    std::size_t runs = 0;
};

/// Each event gets an equal share of single packets around it. The others are joined into runs, of one kind
/// each, and so are events for which there is no room at all. Those at `evidence` always stay single.
class Timeline {
public:
    /// `evidence` is sorted, and a few dozen frames at most.
    Timeline(const analysis::Connection& connection, Budget budget,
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
    // Inline, because a mark that passes through memory costs more than the rest of the work.
    [[gnu::always_inline]] inline void measure(analysis::Nanoseconds time, const Trace& trace);
    [[gnu::always_inline]] inline void add_mark(const Mark& mark, bool is_cited);
    void begin_context();
    void mark_loss(const Trace& nak);
    void keep(Mark mark);
    [[gnu::always_inline]] inline void join(const Mark& mark);
    void close_runs();
    bool is_evidence(analysis::FrameNumber frame) const;

    /// Divides the duration into equal parts.
    struct Parts {
        Parts(std::size_t count, analysis::Nanoseconds duration)
            : last(static_cast<std::int64_t>(count) - 1),
              per_nanosecond(static_cast<double>(count) / static_cast<double>(duration)) {}
        std::size_t at(analysis::Nanoseconds time) const {
            return std::min(static_cast<std::int64_t>(static_cast<double>(time) * per_nanosecond), last);
        }

        std::int64_t last;
        double per_nanosecond;
    };

    analysis::Nanoseconds start_;
    analysis::Nanoseconds duration_;
    std::vector<analysis::FrameNumber> evidence_;
    std::uint32_t base_psn_ = 0;
    std::vector<Mark> marks_;
    std::vector<Slice> slices_;
    Parts slice_parts_;

    struct Request {
        analysis::FrameNumber frame;
        analysis::Nanoseconds time;
        std::int64_t psn;
    };
    /// The latest, among which a NAK finds its packet.
    boost::circular_buffer<Request> requests_;
    bool is_resending_ = false;

    /// Marks before and after an event that are kept single.
    std::size_t context_;
    /// The latest packets, held back in case an event follows.
    boost::circular_buffer<Mark> recent_;
    std::size_t singles_left_;
    /// How many of the coming packets stay single.
    std::size_t singles_owed_ = 0;
    Parts periods_;
    /// A run ends with its period.
    std::size_t period_ = 0;
    std::array<std::optional<Mark>, mark_kind_count> runs_;
};

}  // namespace rdmascope::cli
