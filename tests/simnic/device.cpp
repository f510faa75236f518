#include "tests/simnic/device.hpp"

#include <sys/timerfd.h>

#include <algorithm>
#include <cstdio>

namespace rdmascope::simnic {
namespace {

constexpr std::uint64_t refill_batch = 64;
/// With no poll for this long, the counters and events no longer wait for one.
constexpr std::int64_t poller_away = 20'000'000;

}  // namespace

Device::Device(const std::filesystem::path& root, const Settings& all_settings, unsigned device_index)
    : ibv_device{},
      settings(all_settings),
      index(device_index),
      clock(settings),
      sysfs(root, settings, index),
      link_up_(!settings.link_down) {
    node_type = IBV_NODE_CA;
    transport_type = settings.profile.own_transport ? IBV_TRANSPORT_UNSPECIFIED : IBV_TRANSPORT_IB;
    std::snprintf(name, sizeof name, "%s", settings.devices[index].c_str());
    std::snprintf(dev_name, sizeof dev_name, "uverbs%u", index);
    std::snprintf(dev_path, sizeof dev_path, "%s/class/infiniband_verbs/%s", root.c_str(), dev_name);
    std::snprintf(ibdev_path, sizeof ibdev_path, "%s", sysfs.path().c_str());
}

Flow* Device::attach(Qp& qp) {
    const TrafficSettings& traffic = settings.traffic;
    flows_.push_back(std::make_unique<Flow>(
        qp, traffic.replay.empty() ? generated_traffic(traffic, index) : replayed_traffic(traffic),
        settings));
    ++qp.flows;
    schedule_all();
    return flows_.back().get();
}

void Device::detach(Flow* flow) {
    advance();
    past_ += flow->tally();
    if (flow->qp().cq().ever_polled) last_polled_ = flow->tally();
    --flow->qp().flows;
    std::erase_if(flows_, [flow](const auto& owned) { return owned.get() == flow; });
}

void Device::detach_all(const ibv_context* context) {
    for (std::size_t i = flows_.size(); i-- != 0;) {
        if (flows_[i]->context == context) detach(flows_[i].get());
    }
}

void Device::settle() {
    const std::int64_t time = now();
    for (const auto& flow : flows_) flow->advance(time, never);
}

void Device::advance() {
    settle();
    schedule_all();
}

void Device::schedule_all() {
    for (const auto& flow : flows_) {
        if (auto* channel = flow->qp().cq().channel) schedule(*static_cast<Channel*>(channel));
    }
}

void Device::refill(Cq& cq) {
    last_refill_ = now();
    const bool was_armed = cq.armed;
    for (const auto& flow : flows_) {
        Qp& qp = flow->qp();
        if (&qp.cq() != &cq) continue;
        // A CQ that is too small must get the chance to overrun.
        flow->advance(last_refill_, cq.entries.size() < qp.receives.size() ? never : refill_batch);
    }
    if (was_armed && !cq.armed) schedule_all();
}

void Device::schedule(Channel& channel) {
    constexpr std::int64_t long_ago = 1;
    std::int64_t time = channel.events.empty() ? Traffic::ended : long_ago;
    for (const auto& flow : flows_) {
        const Cq& cq = flow->qp().cq();
        if (cq.armed && cq.channel == &channel) time = std::min(time, flow->next_completion());
    }
    if (time == channel.timer) return;
    channel.timer = time;
    itimerspec timer{};
    if (time != Traffic::ended) timer.it_value = {time / second, time % second};
    timerfd_settime(channel.fd, TFD_TIMER_ABSTIME, &timer, nullptr);
}

void Device::raise(const ibv_async_event& event) {
    for (Context* context : contexts) context->raise(event);
}

void Device::set_link(bool up) {
    link_up_ = up;
    link_downs_ += up ? 0 : 1;
    sysfs.set_link(up);
    raise({{.port_num = 1}, up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR});
}

void Device::publish() {
    std::unique_lock lock(mutex);
    if (now() - last_refill_ > poller_away) advance();
    Tally sum = past_;
    for (const auto& flow : flows_) sum += flow->tally();
    const std::uint32_t link_downs = link_downs_;
    // The poller must not wait for an allocator or a file system.
    lock.unlock();
    sysfs.set_counters(settings, sum, link_downs);
}

std::optional<Tally> Device::tally() {
    const std::lock_guard lock(mutex);
    std::optional<Tally> result = last_polled_;
    for (const auto& flow : flows_) {
        if (flow->qp().cq().ever_polled) result = flow->tally();
    }
    return result;
}

}  // namespace rdmascope::simnic
