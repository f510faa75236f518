#include "dissector/analysis/pace/turn_log.hpp"

#include <bit>

namespace rdmascope::analysis {

void TurnLog::end_gap(Nanoseconds now, FrameNumber frame, std::uint32_t bytes) {
    // Each of these is a share of the gap: one in so many.
    constexpr Nanoseconds long_part = 4, long_lead = 6;
    constexpr std::uint32_t octaves_in_recent = 5;
    const Gap gap = gap_until(std::max(now, last_input_), frame);
    const Nanoseconds length = gap.time.length(), tail = gap.tail();
    const auto octave = static_cast<std::uint32_t>(std::bit_width(static_cast<std::uint64_t>(length)));
    if (!turns_) turns_.edit().active.from = gap.time.from;
    HostTurns& turns = *turns_;
    ++turns.messages;
    const bool is_clearance = wire::has_size_of_clear_to_send(bytes);
    turns.clearances += is_clearance;
    if (turns.octaves.empty()) main_octave_ = octave;

    // Where all send to all, a host that is a little early gets everyone's input just after its own request.
    const bool has_lead = gap.lead() >= length / long_lead;
    const bool has_one_sender = !has_several_senders_ || gap.bytes == 0;
    const auto product = [](auto one, auto other) {
        return static_cast<double>(one) * static_cast<double>(other);
    };
    const Hold hold{gap.hold(),
                    gap.bytes != 0 ? std::max(0.0, product(gap.hold(), gap.burst_bytes) - burst_delay_) : 0,
                    tail};
    GapSums& sums = octave - turns.first_octave < turns.octaves.size()
                        ? turns.octaves[octave - turns.first_octave]
                        : turns.edit_octave(octave);
    sums += {.count = 1,
             .split_count = std::min(gap.lead(), tail) > length / long_part,
             .length = length,
             .tail = tail,
             .data_tail = is_clearance ? elapsed(last_data_, gap.time.to) : tail,
             .bytes = static_cast<double>(gap.bytes),
             .tail_times_tail = product(tail, tail),
             .tail_times_bytes = product(tail, gap.burst_bytes),
             .after_lead = has_lead ? hold : Hold{},
             .without_lead = !has_lead && has_one_sender ? hold : Hold{}};

    const GapSums& main = turns.octaves[main_octave_ - turns.first_octave];
    if (sums.count >= HostTurns::fewest_rounds &&
        (sums.length > main.length || main.count < HostTurns::fewest_rounds))
        main_octave_ = octave;
    if (octave + octaves_in_recent <= main_octave_) return;
    if (turns.recent.size() < HostTurns::most_recent) return turns.recent.push_back(gap);
    turns.recent[oldest_recent_] = gap;
    if (++oldest_recent_ == HostTurns::most_recent) oldest_recent_ = 0;
}

std::optional<HostTurns> TurnLog::summary(const wire::Address& address, const WireLoad& wire,
                                          Nanoseconds now) const {
    if (!turns_) return std::nullopt;
    HostTurns turns = *turns_;
    turns.address = address;
    turns.active.to = last_request_;
    turns.sent_bytes = sent_bytes_;
    turns.received_bytes = received_bytes_;
    std::rotate(turns.recent.begin(), turns.recent.begin() + oldest_recent_, turns.recent.end());
    turns.open = gap_until(std::max(now, last_input_), frame_);
    turns.train_time = wire.train_time;
    turns.train_bytes = wire.train_bytes;
    return turns;
}

}  // namespace rdmascope::analysis
