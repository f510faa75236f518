#include "dissector/analysis/pace/turn_log.hpp"

#include <bit>
#include <cmath>

namespace rdmascope::analysis {

namespace {

/// Past this many gaps in an octave, one in so many stands for the others.
constexpr std::uint64_t most_exact_gaps = 1024;
constexpr std::uint32_t sample_weight = 16;

void scale(GapSums& sums, double factor) {
    for (std::uint64_t* count : {&sums.count, &sums.split_count})
        *count = std::llround(static_cast<double>(*count) * factor);
    for (Nanoseconds* time : {&sums.length, &sums.tail, &sums.data_tail, &sums.after_lead.time,
                              &sums.after_lead.tail, &sums.without_lead.time, &sums.without_lead.tail})
        *time =
            std::llround(std::min(static_cast<double>(*time) * factor, static_cast<double>(latest_time) / 2));
    for (double* sum : {&sums.bytes, &sums.tail_times_tail, &sums.tail_times_bytes,
                        &sums.after_lead.byte_time, &sums.without_lead.byte_time})
        *sum *= factor;
}

}  // namespace

void TurnLog::end_gap(Nanoseconds now, FrameNumber frame, std::uint32_t bytes) {
    constexpr std::uint32_t octaves_in_recent = 5;
    const Gap gap = gap_until(now, frame);
    const auto octave =
        static_cast<std::uint32_t>(std::bit_width(static_cast<std::uint64_t>(gap.time.length())));
    if (!turns_) [[unlikely]] {
        turns_.edit().active.from = gap.time.from;
        main_octave_ = octave;
    }
    HostTurns& turns = *turns_;
    const bool is_clearance = wire::has_size_of_clear_to_send(bytes);
    ++turns.messages;
    turns.clearances += is_clearance;
    // A fixed step could keep hitting the same place in a job's round.
    constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;
    const std::uint64_t mixed = (turns.messages * golden ^ turns.messages * golden >> 32) * golden;
    const bool is_sampled = (sampled_octaves_ >> octave & 1) != 0;
    if (is_sampled)
        exact_[octave] = {exact_[octave].first + 1, add_time(exact_[octave].second, gap.time.length())};
    if (!is_sampled || mixed <= ~std::uint64_t{0} / sample_weight) add_to_sums(gap, octave, is_clearance);
    if (octave + octaves_in_recent <= main_octave_) return;
    if (turns.recent.size() < HostTurns::most_recent) return turns.recent.push_back(gap);
    turns.recent[oldest_recent_] = gap;
    oldest_recent_ = (oldest_recent_ + 1) % HostTurns::most_recent;
}

void TurnLog::add_to_sums(const Gap& gap, std::uint32_t octave, bool ends_with_clearance) {
    // Each of these is a share of the gap: one in so many.
    constexpr Nanoseconds long_part = 4, long_lead = 6;
    const auto product = [](auto one, auto other) {
        return static_cast<double>(one) * static_cast<double>(other);
    };
    const Nanoseconds length = gap.time.length(), tail = gap.tail();
    const double byte_time =
        (last_start_ >= gap.time.from ? std::max(0.0, byte_time_) : 0) +
        product(gap.burst_bytes, elapsed(std::max(last_start_, gap.time.from), gap.time.to));
    const Hold hold{gap.hold(), byte_time, tail};
    // Where all send to all, a host that is a little early gets everyone's input just after its own request.
    const bool has_lead = gap.lead() >= length / long_lead,
               has_one_sender = !has_several_senders_ || gap.bytes == 0;
    GapSums one{
        .count = 1,
        .split_count = std::min(gap.lead(), tail) > length / long_part,
        .length = length,
        .tail = tail,
        .data_tail = ends_with_clearance ? elapsed(std::max(last_data(), gap.time.from), gap.time.to) : tail,
        .bytes = static_cast<double>(gap.bytes),
        .tail_times_tail = product(tail, tail),
        .tail_times_bytes = product(tail, gap.burst_bytes),
        .after_lead = has_lead ? hold : Hold{},
        .without_lead = !has_lead && has_one_sender ? hold : Hold{}};
    const bool is_sampled = (sampled_octaves_ >> octave & 1) != 0;
    if (is_sampled) scale(one, sample_weight);
    HostTurns& turns = *turns_;
    const GapSums& sums = turns.edit_octave(octave) += one;
    if (!is_sampled && sums.count == most_exact_gaps) {
        sampled_octaves_ |= std::uint64_t{1} << octave;
        exact_.resize(HostTurns::octave_count);
        exact_[octave] = {sums.count, sums.length};
    }

    const GapSums& main = turns.octaves[main_octave_ - turns.first_octave];
    if (sums.count >= HostTurns::fewest_rounds &&
        (sums.length > main.length || main.count < HostTurns::fewest_rounds))
        main_octave_ = octave;
}

std::optional<HostTurns> TurnLog::summary(const wire::Address& address, const WireLoad& wire,
                                          Nanoseconds now) const {
    if (!turns_) return std::nullopt;
    HostTurns turns = *turns_;
    for (std::uint32_t octave = 0; octave < exact_.size(); ++octave) {
        const auto [count, length] = exact_[octave];
        if (count == 0) continue;
        GapSums& sums = turns.edit_octave(octave);
        if (sums.length != 0) scale(sums, static_cast<double>(length) / static_cast<double>(sums.length));
        sums.count = count;
    }
    turns.address = address;
    turns.active.to = last_request_;
    turns.sent_bytes = sent_;
    turns.received_bytes = received_;
    std::rotate(turns.recent.begin(), turns.recent.begin() + oldest_recent_, turns.recent.end());
    turns.open = gap_until(now, frame_);
    turns.train_time = wire.train_time;
    turns.train_bytes = wire.train_bytes;
    return turns;
}

}  // namespace rdmascope::analysis
