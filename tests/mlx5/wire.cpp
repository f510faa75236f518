#include "tests/mlx5/wire.hpp"

#include <algorithm>

namespace rdmascope::mlx5model {
namespace {

/// Frames whose CQEs appear together.
constexpr std::uint64_t paced_batch = 256;
/// With backpressure a batch is long. Then a fast program does not fight the adapter for each cache line.
constexpr std::uint64_t unpaced_batch = 2048;
/// A burst takes at most this part of the smallest ring.
constexpr std::uint32_t bursts_in_a_ring = 8;
/// Frames may gather for this long, to save the thread some wake-ups.
constexpr std::int64_t longest_gathering = 100'000;
/// A thread that is later than this does not catch up.
constexpr std::int64_t longest_lag = 1'000'000;
/// A CQE's timestamp is at most so old when the CQE appears.
constexpr std::int64_t oldest_stamp = 150'000;
/// Stamping a batch takes less than this, unless the thread loses its core.
constexpr std::int64_t interruption = 50'000;
/// Just over one tick, so that timestamps show the order of the frames in different queues.
constexpr std::int64_t least_spacing = 7;
constexpr std::int64_t far_future = std::int64_t{1} << 60;

bool stops_the_queue(std::uint8_t syndrome) {
    return syndrome == MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR || syndrome == MLX5_CQE_SYNDROME_LOCAL_PROT_ERR ||
           syndrome == MLX5_CQE_SYNDROME_WR_FLUSH_ERR;
}

bool is_dead(const ReceiveQueue* queue) { return queue->state() == ReceiveQueue::State::error; }

bool can_pass(const Steering::Route& route) {
    for (ReceiveQueue* queue : route) {
        if (!queue->has_wqe() && !is_dead(queue)) return false;
    }
    return true;
}

}  // namespace

Wire::Wire(const Settings& settings, unsigned device, const simnic::Clock& clock, Steering& steering)
    : settings_(settings),
      clock_(clock),
      steering_(steering),
      traffic_(settings.traffic.replay.empty() ? generated_traffic(settings.traffic, device)
                                               : replayed_traffic(settings.traffic)),
      start_(simnic::now() + settings.delay),
      next_error_(settings.model.error_every) {
    if (settings.link_down || traffic_->due() == not_due) end();
}

void Wire::adopt_queues() {
    longest_burst_ = settings_.profile.max_qp_wr;
    for (ReceiveQueue* queue : steering_.queues()) {
        queue->delivered = &figures_.queues[queue->number()];
        longest_burst_ = std::clamp<std::uint64_t>(queue->depth() / bursts_in_a_ring, 1, longest_burst_);
    }
}

std::int64_t Wire::next_frame() const {
    if (figures_.tally.finished) return not_due;
    return settings_.model.backpressure ? start_ : start_ + traffic_->due();
}

std::int64_t Wire::next_burst() const {
    return waits_for_wqe_ ? not_due : std::max(next_frame(), gathered_at_);
}

void Wire::advance(std::int64_t time, std::uint64_t last_frame) {
    if (next_frame() > time) return;
    if (settings_.model.backpressure) {
        start_ = time;
        move_batch(far_future, std::min(last_frame, frames_ + unpaced_batch));
        return;
    }
    // The thread's lateness is not the program's fault. So the traffic waits, and no long burst follows.
    if (frames_ == 0 || time - next_frame() > longest_lag) start_ = time - traffic_->due();
    const std::uint64_t frames_before = frames_;
    const std::int64_t due_before = traffic_->due();
    last_frame = std::min(last_frame, frames_ + longest_burst_);
    while (frames_ != last_frame && next_frame() <= time)
        move_batch(time - start_, std::min(last_frame, frames_ + paced_batch));
    if (figures_.tally.finished) return;
    if (next_frame() < time) start_ = time - traffic_->due();

    const double interval =
        static_cast<double>(traffic_->due() - due_before) / static_cast<double>(frames_ - frames_before);
    const double half_burst = interval * static_cast<double>(longest_burst_) / 2;
    const std::int64_t gathered = simnic::now() + longest_gathering;
    gathered_at_ =
        time + static_cast<std::int64_t>(std::min(half_burst, static_cast<double>(gathered - time)));
}

bool Wire::is_stalled() const {
    const simnic::ModelSettings& model = settings_.model;
    return frames_ >= model.stall_at && frames_ - model.stall_at < model.stall_frames;
}

std::uint64_t Wire::undisturbed_frames() const {
    if (figures_.tally.finished || is_stalled()) return 0;
    const std::uint64_t stall_at = settings_.model.stall_at;
    return std::min(next_error_ - 1, frames_ < stall_at ? stall_at : never) - frames_;
}

void Wire::receive(ReceiveQueue& queue, bool stalled) {
    simnic::Tally& tally = figures_.tally;
    ++tally.offered;
    if (stalled || !queue.has_wqe()) {
        ++(is_dead(&queue) ? tally.failed : tally.out_of_buffer);
        return;
    }
    if (!queue.cq().make_room()) {
        ++tally.failed;
        return shut_down(queue);
    }
    const std::uint8_t syndrome =
        frames_ == next_error_ ? settings_.model.error_syndrome : queue.scatter(*traffic_);
    batch_.push_back({queue.complete(syndrome, traffic_->length()), traffic_->due(), traffic_->due()});
    if (syndrome != no_error) return count_error(queue, syndrome);
    ++tally.delivered;
    ++*queue.delivered;
    if (traffic_->is_injected_nak()) ++tally.naks_delivered;
}

/// Leaves all that is unusual to `receive`.
std::size_t Wire::receive_run(const simnic::RequestRun& run) {
    const std::span<ReceiveQueue* const> queues = steering_.sole_queues();
    const auto queue_of = [&](const simnic::RequestRun::Request& request) {
        return request.path < queues.size() ? queues[request.path] : nullptr;
    };
    const auto due = [&](std::size_t index) {
        return static_cast<std::int64_t>(run.due + static_cast<double>(index) * run.interval);
    };
    std::size_t done = 0;
    while (done != run.requests.size()) {
        const auto rest = run.requests.subspan(done);
        ReceiveQueue* const queue = queue_of(rest[0]);
        if (queue == nullptr || is_dead(queue)) break;
        std::size_t count = 1;
        while (count != rest.size() && queue_of(rest[count]) == queue) ++count;
        if (queue->has_wqe()) {
            const CqeRun cqes = queue->receive_quickly(rest.first(count), *run.psn_change);
            count = cqes.count;
            if (count == 0) break;
            batch_.push_back({cqes, due(done), due(done + count - 1)});
            figures_.tally.delivered += count;
            *queue->delivered += count;
        } else if (settings_.model.backpressure) {
            break;
        } else {
            figures_.tally.out_of_buffer += count;
        }
        done += count;
    }
    figures_.tally.offered += done;
    return done;
}

/// Moves the plain requests that follow the current frame.
void Wire::move_run(std::int64_t due_by, std::uint64_t most) {
    const simnic::RequestRun run = traffic_->look_ahead(due_by, std::min(most, run_length_));
    if (run.requests.empty()) return;
    const std::size_t moved = receive_run(run);
    frames_ += traffic_->skip(due_by, moved);
    run_length_ = moved == run.requests.size() ? std::min(2 * run_length_, unpaced_batch) : moved + 1;
}

void Wire::count_error(ReceiveQueue& queue, std::uint8_t syndrome) {
    ++(syndrome == MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR ? figures_.tally.oversize : figures_.tally.failed);
    if (stops_the_queue(syndrome)) shut_down(queue);
}

void Wire::shut_down(ReceiveQueue& queue) {
    queue.set_state(ReceiveQueue::State::error);
    if (std::ranges::all_of(steering_.queues(), is_dead)) end();
}

void Wire::move_batch(std::int64_t due_by, std::uint64_t last_frame) {
    const bool backpressure = settings_.model.backpressure;
    const std::uint64_t frames_before = frames_;
    simnic::Traffic& traffic = *traffic_;
    waits_for_wqe_ = false;
    while (frames_ != last_frame && traffic.due() <= due_by && !figures_.tally.finished) {
        const Steering::Route& route = steering_.route(traffic);
        const bool stalled = is_stalled();
        if (backpressure && !stalled && !can_pass(route)) {
            waits_for_wqe_ = true;
            break;
        }
        ++frames_;
        if (route.empty()) ++figures_.unmatched;
        if (traffic.is_injected_nak()) ++figures_.tally.naks;
        for (ReceiveQueue* queue : route) receive(*queue, stalled);
        if (frames_ == next_error_) next_error_ += settings_.model.error_every;
        move_run(due_by, std::min(last_frame - frames_, undisturbed_frames()));
        traffic.next();
    }
    if (traffic.due() == not_due) end();
    if (frames_ == frames_before) return;
    if (frames_before == 0) first_time_ = start_;
    publish_batch();
}

/// The clock is read just before the CQEs appear, so that an interruption leaves no stale timestamps.
void Wire::publish_batch() {
    const std::int64_t time = simnic::now();
    std::int64_t stamp = stamp_batch(time);
    if (const std::int64_t later = simnic::now(); later - time > interruption) stamp = stamp_batch(later);
    for (const Arrivals& arrivals : batch_) arrivals.cqes.publish();
    batch_.clear();
    last_stamp_ = stamp;
    figures_.nanoseconds = time - first_time_;
}

std::int64_t Wire::stamp_batch(std::int64_t time) {
    // Without a pace, the frames' due times mean nothing.
    const std::int64_t start = settings_.model.backpressure ? -far_future : start_;
    const simnic::Clock clock = clock_;
    std::int64_t last = std::max({last_stamp_, first_time_, time - oldest_stamp});
    for (const Arrivals& arrivals : batch_) {
        const CqeRun cqes = arrivals.cqes;
        if (cqes.is_error()) continue;
        const std::int64_t first = std::min(time, std::max(last + least_spacing, start + arrivals.first_due));
        last = std::min(time, std::max(first + least_spacing * (cqes.count - 1), start + arrivals.last_due));
        const auto stamp_evenly = [&](auto read_clock) {
            constexpr int fraction_bits = 16;
            const std::int64_t spacing =
                cqes.count == 1 ? 0 : ((last - first) << fraction_bits) / (cqes.count - 1);
            for (std::int64_t i = 0; i < cqes.count; ++i)
                cqes[i].timestamp = htobe64(read_clock(first + (i * spacing >> fraction_bits)));
        };
        if (settings_.real_time_only) {
            stamp_evenly([&](std::int64_t stamp) { return clock.real_time(stamp); });
        } else {
            stamp_evenly([&](std::int64_t stamp) { return clock.ticks(stamp); });
        }
    }
    return last;
}

}  // namespace rdmascope::mlx5model
