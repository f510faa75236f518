#include "tests/mlx5/adapter.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/prctl.h>

#include <algorithm>

#include "tests/simnic/common/hardware_thread.hpp"

namespace rdmascope::mlx5model {
namespace {

using When = simnic::Report::When;

/// As often as the kernel refreshes its counters. It is also the longest sleep.
constexpr std::int64_t publishing_interval = 10'000'000;
/// For a shorter wait the thread spins.
constexpr std::int64_t shortest_sleep = 20'000;
/// Doorbell records are plain memory, so the thread has to look at them. It does so less often, the longer
/// it is since the last frame.
constexpr std::int64_t shortest_look_interval = 50'000;
constexpr std::int64_t looks_in_a_quiet_spell = 16;

/// Hardware does not share the core that the program has chosen for itself.
void choose_cores(int cpu) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    for (int core = 0; core < CPU_SETSIZE; ++core) {
        if (cpu < 0 || core == cpu) CPU_SET(core, &cores);
    }
    if (sched_setaffinity(0, sizeof cores, &cores) != 0 && cpu >= 0)
        misuse(fmt::format("SIMNIC_CPU: the process may not run on CPU {}", cpu));
}

}  // namespace

Adapter::Adapter(const std::filesystem::path& root, const Settings& all_settings, unsigned device_index,
                 Reporter reporter)
    : settings(all_settings),
      index(device_index),
      clock(settings),
      sysfs_(root, settings, index),
      reporter_(std::move(reporter)),
      steering_(settings, index),
      link_up_(!settings.link_down) {
    // What libibverbs reads, beyond the files of the software adapter.
    const std::filesystem::path verbs = root / "class/infiniband_verbs";
    const std::filesystem::path file = verbs / fmt::format("uverbs{}", index);
    sysfs_.write(verbs / "abi_version", std::to_string(IB_USER_VERBS_ABI_VERSION));
    sysfs_.write(file / "abi_version", std::to_string(MLX5_IB_UVERBS_ABI_VERSION));
    sysfs_.write(file / "ibdev", settings.devices[index]);
    sysfs_.write(file / "dev", fmt::format("{}:{}", device_major, first_device_minor + index));
    sysfs_.write("device/modalias", fmt::format("pci:v000015B3d{:08X}sv000015B3sd00000016bc02sc00i00",
                                                settings.profile.part_id));
    const std::string guid_text = fmt::format("0200:00ff:fe00:{:04x}", 2 * index + 1);
    sysfs_.write("node_guid", guid_text);
    sysfs_.write("board_id", "model");
    sysfs_.write("ports/1/gids/0", "fe80:0000:0000:0000:" + guid_text);
    sysfs_.write("ports/1/gid_attrs/types/0", "RoCE v2");
    sysfs_.write("ports/1/pkeys/0", "0xffff");
}

std::unique_lock<std::mutex> Adapter::enter() {
    ++entering_;
    std::unique_lock lock(mutex_);
    --entering_;
    changed_.notify_one();
    return lock;
}

void Adapter::start() {
    if (!thread_.joinable() && !stopped_)
        thread_ = simnic::start_hardware_thread("mlx5-model", [this] { run(); });
}

void Adapter::stop() {
    {
        const auto lock = enter();
        publish(When::now);
        stopped_ = true;
    }
    if (thread_.joinable()) thread_.join();
}

void Adapter::detach(Context& context) {
    for (const auto& [handle, rule] : context.flows) remove_rule(*rule);
    std::erase(contexts_, &context);
}

void Adapter::add_rule(const Rule& rule) {
    steering_.add(rule);
    if (!wire_) {
        wire_.emplace(settings, index, clock, steering_);
        flap_at_ = settings.flap_at;
        attended_ = end_is_reported_ = false;
    }
    wire_->adopt_queues();
}

void Adapter::remove_rule(const Rule& rule) {
    publish(When::once_finished);
    steering_.remove(rule);
    if (!steering_.is_empty()) return wire_->adopt_queues();
    past_ += wire_->figures().tally;
    wire_.reset();
    publish(When::now);
}

void Adapter::run() {
    choose_cores(settings.model.cpu);
    // Otherwise each sleep is up to 50 us longer.
    prctl(PR_SET_TIMERSLACK, 1);
    std::unique_lock lock(mutex_);
    std::int64_t next_publishing = 0;
    std::int64_t last_frame_at = 0;
    while (!stopped_) {
        const std::int64_t time = simnic::now();
        if (wire_) {
            const std::uint64_t frames_before = wire_->frames();
            move_frames(time);
            if (wire_->frames() != frames_before) last_frame_at = time;
        }
        const bool must_look = serve_queues() || (wire_ && wire_->waits_for_wqe());
        if (time >= next_publishing) {
            publish(When::once_finished);
            next_publishing = time + publishing_interval;
        }
        std::int64_t wake = std::min(next_publishing, wire_ ? wire_->next_burst() : Wire::not_due);
        if (must_look)
            wake = std::min(wake, time + std::max(shortest_look_interval,
                                                  (time - last_frame_at) / looks_in_a_quiet_spell));
        if (wake - simnic::now() >= shortest_sleep)
            changed_.wait_until(lock, std::chrono::steady_clock::time_point(std::chrono::nanoseconds(wake)));
        // A mutex alone is not fair to those who wait for it.
        changed_.wait(lock, [this] { return entering_ == 0; });
    }
}

void Adapter::move_frames(std::int64_t time) {
    if (wire_->next_frame() > time) return;
    if (!link_up_) set_link(true);
    const std::uint64_t next_disturbance = std::min(flap_at_, settings.fatal_at);
    if (wire_->frames() == next_disturbance) return disturb();
    wire_->advance(time, next_disturbance);
}

void Adapter::disturb() {
    if (wire_->frames() == flap_at_) {
        flap_at_ = never;
        wire_->delay(settings.flap_duration);
        return set_link(false);
    }
    wire_->end();
    if (settings.fatal == "device") raise(IBV_EVENT_DEVICE_FATAL);
    for (ReceiveQueue* queue : steering_.queues()) {
        if (settings.fatal == "cq") queue->cq().fail();
        if (settings.fatal == "qp") queue->fail();
        queue->set_state(ReceiveQueue::State::error);
    }
}

void Adapter::set_link(bool up) {
    link_up_ = up;
    link_downs_ += up ? 0 : 1;
    sysfs_.set_link(up);
    raise(up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR, 1);
}

void Adapter::raise(ibv_event_type event, std::uint64_t element) {
    for (const Context* context : contexts_) {
        if (context->async_events) context->async_events->send(element, event);
    }
}

bool Adapter::serve_queues() {
    bool must_look = false;
    for (const Context* context : contexts_) {
        context->for_each_receive_queue([](ReceiveQueue& queue) { queue.flush(); });
        for (const auto& [handle, cq] : context->cqs) {
            if (cq->notify() && wire_) wire_->count_completion_event();
            must_look |= cq->may_owe_event();
        }
    }
    return must_look;
}

void Adapter::publish(When when) {
    if (stopped_) return;
    simnic::Tally sum = past_;
    if (wire_) {
        sum += wire_->figures().tally;
        for (const ReceiveQueue* queue : steering_.queues()) attended_ |= queue->cq().is_attended();
        if (attended_) reported_ = wire_->figures();
    }
    sysfs_.set_counters(settings, sum, link_downs_);
    // The CPU time always changes, and the file is not to be written again for that alone.
    if (!reported_ || (when == When::once_finished && (!wire_ || !attended_ || end_is_reported_))) return;
    end_is_reported_ = reported_->tally.finished;
    reporter_(when, *reported_, cpu_time());
}

std::int64_t Adapter::cpu_time() {
    clockid_t thread_clock{};
    const bool runs =
        thread_.joinable() && pthread_getcpuclockid(thread_.native_handle(), &thread_clock) == 0;
    return runs ? simnic::now(thread_clock) : 0;
}

}  // namespace rdmascope::mlx5model
