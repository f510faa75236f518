#include "dissector/analysis/pace/pace.hpp"

#include <utility>

namespace rdmascope::analysis {
namespace {

static_assert(sizeof(Pace) <= 128);

constexpr std::uint64_t load_unit = 16;

/// A link counts as full from this share of the time.
constexpr double full_wire = 0.8;
/// Round trips this many times the shortest show a queue. Less will do if the packets are evenly spaced too.
constexpr double queued = 1.5, slightly_queued = 1.125;
/// Packets are evenly spaced if no pause is this many times the mean.
constexpr double uneven = 1.5;
/// A pause of less than this part of a round trip is no wait for an answer.
constexpr double small_part_of_trip = 0.125;

std::uint32_t coarse_load(const WireLoad& wire) { return static_cast<std::uint32_t>(wire.bytes / load_unit); }
std::uint32_t coarse_time(Nanoseconds time) { return static_cast<std::uint32_t>(time / microsecond); }

/// Messages of one packet do not show a link's speed. But a steady stream at one of these speeds fills it.
bool is_line_rate(std::uint64_t bytes, Nanoseconds time) {
    constexpr auto gigabits = std::to_array({10.0, 25.0, 32.0, 40.0, 50.0, 54.5, 100.0, 200.0, 400.0, 800.0});
    constexpr double least = 0.95, most = 1.02;
    const double rate = static_cast<double>(bytes) * 8 / static_cast<double>(time);
    return std::ranges::any_of(gigabits,
                               [&](double speed) { return rate >= least * speed && rate <= most * speed; });
}

bool has_grown(const Timing& timing, double times) {
    // On a coarse clock the two are rounded away from each other.
    return timing.knows_round_trip() && static_cast<double>(timing.round_trip() - 3 * (timing.tick() - 1)) >
                                            times * static_cast<double>(timing.shortest_round_trip());
}

}  // namespace

void Pace::begin_stretch(const Surroundings& around) {
    open_ = {};
    longest_pause_ = 0;
    most_in_flight_ = in_flight_;
    messages_ = 0;
    began_ = accounted_to_;
    senders_load_ = coarse_load(around.senders_wire);
    receivers_load_ = coarse_load(around.receivers_wire);
    paused_ = coarse_time(around.paused.sum);
}

std::array<Limit, 4> Pace::find_limits(const Surroundings& around) const {
    using enum Limit;
    const auto all = [](Limit limit) { return std::array{limit, limit, limit, limit}; };
    const Timing& timing = around.timing;
    const Nanoseconds length = std::max<Nanoseconds>(1, accounted_to_ - began_);
    const double mean_pause = static_cast<double>(length) / std::max<int>(1, messages_);
    const bool is_even =
        messages_ >= stretch_messages / 2 &&
        longest_pause_ <= std::max(uneven * mean_pause + static_cast<double>(timing.tick()),
                                   small_part_of_trip * static_cast<double>(timing.shortest_round_trip()));
    if (congested_stretches_ != 0)
        return {congestion, congestion, congestion, is_even ? congestion : application};

    // A connection that is idle for long does not wait for the link, however busy others keep it.
    const bool waits_its_turn = is_even || open_[idle] < length / 2;
    const bool waits_for_each_answer = most_in_flight_ == 1 && open_[round_trip] > length / 2;
    // The receiver's link carries the data of READs.
    for (const auto& [wire, before] : {std::pair(&around.senders_wire, senders_load_),
                                       std::pair(&around.receivers_wire, receivers_load_)}) {
        const std::uint64_t bytes = std::uint64_t{coarse_load(*wire) - before} * load_unit;
        const bool is_full =
            static_cast<double>(wire->time_for(bytes)) >= full_wire * static_cast<double>(length);
        if (is_full ? waits_its_turn : is_even && !waits_for_each_answer && is_line_rate(bytes, length))
            return all(link);
    }

    if (is_even && most_in_flight_ > 1 && has_grown(timing, slightly_queued)) return all(link);
    if (most_in_flight_ > 1 && has_grown(timing, queued)) return {link, link, application, application};
    // A full window goes out in bursts. A bottleneck whose queue was full before the capture began looks like
    // an application with a timer.
    if (is_even && most_in_flight_ > 1) return all(unknown);
    return {window, link, application, application};
}

void Pace::settle(const Surroundings& around) {
    // Without the answers, nothing shows what is in flight.
    if (around.is_answered) {
        const std::array<Limit, 4> limits = find_limits(around);
        Nanoseconds paused = Nanoseconds{coarse_time(around.paused.sum) - paused_} * microsecond;
        for (const Sum sum : {sending, round_trip, unhindered, idle}) {
            const Nanoseconds held = std::min(paused, open_[sum]);
            paused -= held;
            split_.add(Limit::congestion, held);
            split_.add(limits[sum], open_[sum] - held);
        }
    }
    if (congested_stretches_ != 0) --congested_stretches_;
    begin_stretch(around);
}

void Pace::note_congestion(const Surroundings& around) {
    // A sender needs a while to get back to its full rate.
    constexpr std::uint8_t stretches_to_recover = 2;
    if (congested_stretches_ == 0) settle(around);
    congested_stretches_ = stretches_to_recover;
}

Nanoseconds Pace::busy_time(const Timing& timing) const {
    const Nanoseconds queueing = most_in_flight_ > 1 && has_grown(timing, queued) ? open_[round_trip] : 0;
    return add_time(add_time(split_[Limit::link], split_[Limit::congestion]),
                    add_time(open_[sending], queueing));
}

TimeSplit Pace::split(Before before, const Surroundings& around) const {
    Pace last = *this;
    last.open_[round_trip] += last.advance(before.answered, before).pause;
    // Pauses that came after its last packet did not hold it up.
    if (around.paused.until > last.accounted_to_) last.paused_ = coarse_time(around.paused.sum);
    last.settle(around);
    return last.split_;
}

}  // namespace rdmascope::analysis
