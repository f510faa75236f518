#include "dissector/cli/html/timeline.hpp"

#include <algorithm>
#include <utility>

#include "dissector/analysis/sequence/psn.hpp"

namespace rdmascope::cli {
namespace {

using namespace analysis;

constexpr std::size_t max_context = 40;
/// Besides its context, an event takes its own mark, its lost packet and the runs that it ends.
constexpr std::size_t marks_per_event = 8;
constexpr std::size_t requests_remembered = 4096;
constexpr std::size_t max_periods = 1000;
constexpr std::size_t max_slices = 200;

constexpr std::pair<Flag, MarkKind> event_kinds[] = {
    {Flag::retransmission, MarkKind::retransmission},
    {Flag::replayed_response, MarkKind::retransmission},
    {Flag::timeout, MarkKind::timeout},
    {Flag::nak_seq, MarkKind::nak_seq},
    {Flag::nak_rnr, MarkKind::nak_rnr},
    {Flag::nak_fatal, MarkKind::nak_fatal},
    {Flag::psn_gap, MarkKind::psn_gap},
    {Flag::cnp, MarkKind::cnp},
    {Flag::ecn_ce, MarkKind::ecn_ce},
    {Flag::out_of_order, MarkKind::other_flag},
    {Flag::missed_by_capture, MarkKind::other_flag},
    {Flag::psn_reuse, MarkKind::other_flag},
    {Flag::unexpected_ack, MarkKind::other_flag},
    {Flag::bad_opcode_sequence, MarkKind::other_flag},
    {Flag::bad_length, MarkKind::other_flag},
    {Flag::bad_icrc, MarkKind::other_flag},
    {Flag::duplicate, MarkKind::other_flag},
};

/// How many kinds of mark the connection will have, at most.
std::size_t kinds_in(const Connection& connection) {
    std::array<bool, mark_kind_count> present{true, true};
    for (const auto& [flag, kind] : event_kinds)
        present[static_cast<std::size_t>(kind)] |= connection.count(flag) != 0;
    // A NAK brings the mark of its packet.
    return std::ranges::count(present, true) + (connection.count(Flag::nak_seq) != 0 ? 2 : 0);
}

std::uint64_t packets_of(const Connection& connection) { return connection.a.packets + connection.b.packets; }

/// The context lies on both sides of an event, and of the first packet that is then resent.
std::size_t context_for(const Connection& connection, std::size_t singles, std::size_t evidence) {
    const std::uint64_t events =
        connection.naks() + connection.count(Flag::timeout) + connection.count(Flag::psn_gap);
    const std::uint64_t share = singles / std::max<std::uint64_t>({events, evidence / 2, 1});
    return std::min<std::uint64_t>(max_context,
                                   (std::max<std::uint64_t>(share, marks_per_event) - marks_per_event) / 4);
}

}  // namespace

Timeline::Timeline(const Connection& connection, Budget budget, std::vector<FrameNumber> evidence)
    : start_(connection.first_time),
      duration_(std::max<Nanoseconds>(connection.last_time - connection.first_time, 1)),
      evidence_(std::move(evidence)),
      slices_(std::clamp<std::uint64_t>(packets_of(connection) / 8, 10, max_slices)),
      slice_parts_(slices_.size(), duration_),
      requests_(requests_remembered),
      context_(context_for(connection, budget.singles, evidence_.size())),
      recent_(context_),
      singles_left_(budget.singles),
      periods_(std::clamp<std::size_t>(budget.runs / kinds_in(connection), 1, max_periods), duration_) {
    if (packets_of(connection) <= budget.singles / 2) singles_owed_ = budget.singles;
}

void Timeline::add(const Trace& trace) {
    const Nanoseconds time = std::clamp<Nanoseconds>(trace.time - start_, 0, duration_);
    measure(time, trace);
    const bool is_stray = trace.flags.has(Flag::unexpected_ack) || trace.relative_psn < 0;
    const std::int64_t psn = is_stray ? Result::unknown : trace.relative_psn;
    if (!is_stray) base_psn_ = analysis::wrap(trace.psn - psn);

    Mark mark{
        .first_frame = trace.frame, .first_time = time, .last_time = time, .first_psn = psn, .last_psn = psn};
    const bool is_cited = is_evidence(trace.frame);
    const bool is_progress =
        !is_stray && !trace.flags.any_of({Flag::retransmission, Flag::replayed_response, Flag::duplicate,
                                          Flag::nak_seq, Flag::nak_rnr, Flag::nak_fatal});
    if (is_progress) {
        mark.kind = trace.is_request ? MarkKind::data : MarkKind::ack;
        add_mark(mark, is_cited);
    }
    if (trace.is_request && !is_stray) requests_.push_back({trace.frame, time, psn});
    if (!trace.flags.any()) return;
    if (!is_stray && trace.flags.any_of({Flag::lost_after_capture, Flag::lost_before_capture}))
        mark_loss(trace);
    for (const auto& [flag, kind] : event_kinds) {
        if (!trace.flags.has(flag) || kind == mark.kind) continue;
        mark.kind = kind;
        add_mark(mark, is_cited);
    }
}

bool Timeline::is_evidence(FrameNumber frame) const {
    return !evidence_.empty() && frame <= evidence_.back() && std::ranges::binary_search(evidence_, frame);
}

void Timeline::mark_loss(const Trace& nak) {
    // The sender's latest pass over that PSN, or the packet that skipped it.
    auto found = std::ranges::find_if(requests_.rbegin(), requests_.rend(),
                                      [&](const Request& one) { return one.psn <= nak.relative_psn; });
    if (found == requests_.rend()) return;
    const bool was_seen = nak.flags.has(Flag::lost_after_capture);
    if (was_seen != (found->psn == nak.relative_psn)) return;
    if (!was_seen && found != requests_.rbegin()) --found;
    const Mark mark{.kind = was_seen ? MarkKind::lost_after_capture : MarkKind::lost_before_capture,
                    .first_frame = was_seen ? found->frame : 0,
                    .first_time = found->time,
                    .last_time = found->time,
                    .first_psn = nak.relative_psn,
                    .last_psn = nak.relative_psn};
    if (singles_left_ != 0 || is_evidence(nak.frame)) {
        keep(mark);
    } else {
        join(mark);
    }
}

void Timeline::keep(Mark mark) {
    marks_.push_back(mark);
    if (singles_left_ != 0) --singles_left_;
}

void Timeline::measure(Nanoseconds time, const Trace& trace) {
    Slice& slice = slices_[slice_parts_.at(time)];
    slice.bytes += trace.new_bytes;
    if (trace.ack_rtt < 0) return;
    slice.min_latency = std::min(trace.ack_rtt, slice.min_latency.value_or(trace.ack_rtt));
    slice.max_latency = std::max(trace.ack_rtt, slice.max_latency.value_or(0));
}

void Timeline::begin_context() {
    for (std::optional<Mark>& run : runs_) {
        if (run) keep(*std::exchange(run, std::nullopt));
    }
    for (const Mark& held : recent_) keep(held);
    recent_.clear();
    singles_owed_ = std::max(singles_owed_, context_ + 1);
}

void Timeline::add_mark(const Mark& mark, bool is_cited) {
    // Congestion signals and copies can be on every packet, and would use up the budget at once.
    bool wants_context = mark.kind > MarkKind::retransmission && mark.kind <= MarkKind::psn_gap;
    // Of the packets that are resent, only the first of each round does.
    if (mark.kind == MarkKind::data || mark.kind == MarkKind::retransmission) {
        const bool was_resending = std::exchange(is_resending_, mark.kind == MarkKind::retransmission);
        wants_context = is_resending_ && !was_resending;
    }
    if (is_cited || (wants_context && singles_left_ != 0)) begin_context();
    if (singles_owed_ != 0) {
        --singles_owed_;
        keep(mark);
    } else if (context_ == 0) {
        join(mark);
    } else {
        if (recent_.full()) join(recent_.front());
        recent_.push_back(mark);
    }
}

void Timeline::join(const Mark& mark) {
    if (const std::size_t period = periods_.at(mark.first_time); period > period_) {
        close_runs();
        period_ = period;
    }
    std::optional<Mark>& run = runs_[static_cast<std::size_t>(mark.kind)];
    if (!run) {
        run = mark;
        return;
    }
    ++run->count;
    run->last_time = std::max(run->last_time, mark.last_time);
    if (run->first_psn == Result::unknown) run->first_psn = mark.first_psn;
    run->last_psn = std::max(run->last_psn, mark.last_psn);
}

void Timeline::close_runs() {
    for (std::optional<Mark>& run : runs_) {
        if (run) marks_.push_back(*run);
        run.reset();
    }
}

void Timeline::finish() {
    close_runs();
    marks_.insert(marks_.end(), recent_.begin(), recent_.end());
    recent_.clear();
    std::ranges::stable_sort(marks_, {}, &Mark::first_time);
}

}  // namespace rdmascope::cli
