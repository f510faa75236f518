#include "tests/model/slow/job_run.hpp"

#include <algorithm>
#include <deque>

#include "tests/support/random.hpp"
#include "tests/support/upper_frames.hpp"

namespace rdmascope::model {
namespace {

namespace op = testing::op;

constexpr std::uint32_t job_mtu = 4096, job_snap_length = 160;
constexpr Nanoseconds job_start = 1'700'000'000'000'000'000;

/// NCCL's receiver has a ring of buffers.
std::uint64_t buffer_address(std::uint32_t message) {
    return 0x7f00'0000'0000 + (std::uint64_t{message % 8} << 20);
}

double unit_noise(testing::Random& random) { return static_cast<double>(random.between(-1000, 1000)) / 1000; }

}  // namespace

/// Each host runs until it needs a message that has not been sent yet.
class JobRun::Simulation {
public:
    explicit Simulation(JobRun& run)
        : run_(run), plan_(run.plan_), pipes_(std::size_t{plan_.hosts} * plan_.hosts) {
        for (std::uint32_t host = 0; host < plan_.hosts; ++host) {
            Host& one =
                hosts_.emplace_back(Host{plan_.actions_of(host), testing::Random(plan_.seed * 1000 + host)});
            one.speed = 1 + plan_.spread * unit_noise(one.random);
            for (const JobPlan::Straggler& late : plan_.stragglers) {
                if (late.host == host) one.delay = late.delay * static_cast<double>(run.healthy_iteration_);
            }
            runnable_.push_back(host);
        }
        for (; !runnable_.empty(); runnable_.pop_front()) go_on(runnable_.front());
        for (const Host& host : hosts_) run.duration_ = std::max(run.duration_, host.now);
    }

private:
    struct Host {
        std::vector<Action> actions;
        testing::Random random;
        double speed = 1;
        double delay = 0;
        std::uint32_t collective = 0;
        std::size_t next = 0;
        bool has_entered = false;
        Nanoseconds now = 0;
        Nanoseconds wire_free = 0;
        /// When the computing for its current collective is done, and would be without its delay.
        Nanoseconds ready = 0;
        Nanoseconds ready_in_time = 0;
        const void* blocked_on = nullptr;
    };
    /// Messages of one kind from one host to another: when each arrives, and how many were taken.
    struct Queue {
        std::vector<Nanoseconds> arrivals;
        std::size_t taken = 0;
    };
    struct Pipe {
        std::array<Queue, 2> queues;
        std::uint32_t psn = 0;
    };

    /// The first third of an iteration's computing has no collective beside it.
    void enter(Host& host) const {
        const bool begins_iteration = host.collective % plan_.buckets == 0;
        const double part = (begins_iteration ? 1.0 / 3 : 0) + 2.0 / 3 / plan_.buckets;
        if (begins_iteration) host.ready = host.ready_in_time = host.now;
        const double work = plan_.compute * plan_.buckets * static_cast<double>(run_.collective_time_) *
                            host.speed * (1 + plan_.jitter * unit_noise(host.random));
        host.ready_in_time += static_cast<Nanoseconds>(part * work);
        host.ready += static_cast<Nanoseconds>(part * (work + host.delay));
        host.now = std::max(host.now, plan_.clears_in_time ? host.ready_in_time : host.ready);
        host.has_entered = true;
    }

    void go_on(std::uint32_t index) {
        Host& host = hosts_[index];
        const std::uint32_t iterations = plan_.iterations - (plan_.hung_host == index ? 1 : 0);
        for (; host.collective < iterations * plan_.buckets;
             ++host.collective, host.next = 0, host.has_entered = false) {
            if (!host.has_entered) enter(host);
            for (; host.next < host.actions.size(); ++host.next) {
                const auto [kind, peer] = host.actions[host.next];
                const bool is_clearance =
                    kind == Action::Kind::clear || kind == Action::Kind::await_clearance;
                if (kind != Action::Kind::clear) host.now = std::max(host.now, host.ready);
                if (kind == Action::Kind::send || kind == Action::Kind::clear) {
                    send(index, peer, is_clearance);
                    continue;
                }
                Queue& queue = pipes_[peer * plan_.hosts + index].queues.at(is_clearance);
                host.blocked_on = queue.taken == queue.arrivals.size() ? &queue : nullptr;
                if (host.blocked_on != nullptr) return;
                host.now = std::max(host.now, queue.arrivals[queue.taken++] + host.random.between(300, 1500));
            }
        }
    }

    void send(std::uint32_t from, std::uint32_t to, bool is_clearance) {
        Host& host = hosts_[from];
        Pipe& pipe = pipes_[from * plan_.hosts + to];
        Queue& queue = pipe.queues.at(is_clearance);
        const auto is_slow = [&](std::uint32_t one) {
            return plan_.has_low_speed && plan_.slow_link_host == one;
        };
        const auto packet_time = static_cast<Nanoseconds>((is_clearance ? 160 : job_mtu + 90) * 8 /
                                                          plan_.gigabits * (is_slow(from) ? 10 : 1));
        const std::uint32_t count = is_clearance ? 1 : plan_.packets_in_message;
        const auto number = static_cast<std::uint32_t>(queue.arrivals.size());
        host.now += host.random.between(50, 150);
        host.wire_free = std::max(host.wire_free, host.now + 500);
        for (std::uint32_t i = 0; i < count; ++i) {
            const std::uint8_t opcode = count == 1       ? op::write_only
                                        : i == 0         ? op::write_first
                                        : i + 1 == count ? op::write_last
                                                         : op::write_middle;
            run_.packets_.push_back(
                {host.wire_free += packet_time, from, to, pipe.psn++, number, opcode, is_clearance});
        }
        const Nanoseconds arrival = host.wire_free + run_.cable_of(from) + run_.cable_of(to);
        queue.arrivals.push_back(arrival);
        const auto messages =
            static_cast<std::uint32_t>(pipe.queues[0].arrivals.size() + pipe.queues[1].arrivals.size());
        run_.packets_.push_back({arrival + 400, to, from, pipe.psn - 1, messages, op::acknowledge, false});
        if (hosts_[to].blocked_on != &queue) return;
        hosts_[to].blocked_on = nullptr;
        runnable_.push_back(to);
    }

    JobRun& run_;
    const JobPlan& plan_;
    std::vector<Host> hosts_;
    std::vector<Pipe> pipes_;
    std::deque<std::uint32_t> runnable_;
};

JobRun::JobRun(const JobPlan& plan, Nanoseconds collective_time, Nanoseconds healthy_iteration)
    : plan_(plan), collective_time_(collective_time), healthy_iteration_(healthy_iteration) {
    const Simulation simulation(*this);
}

JobRun JobRun::of(const JobPlan& plan) {
    JobPlan healthy = plan;
    healthy.stragglers.clear();
    healthy.hung_host = healthy.slow_link_host = std::nullopt;
    healthy.iterations = 2;
    const Nanoseconds collective_time = JobRun(healthy, 0, 0).duration_ / healthy.iterations / plan.buckets;
    JobRun run(plan, collective_time, JobRun(healthy, collective_time, 0).duration_ / healthy.iterations);
    run.packets_of_.resize(plan.hosts);
    for (std::uint32_t i = 0; i < run.packets_.size(); ++i) {
        for (const std::uint32_t host : {run.packets_[i].from, run.packets_[i].to})
            run.packets_of_[host].push_back(i);
    }
    return run;
}

double JobRun::cost_of(std::uint32_t host) const {
    JobPlan without = plan_;
    std::erase_if(without.stragglers, [&](const JobPlan::Straggler& one) { return one.host == host; });
    if (without.slow_link_host == host) without.slow_link_host.reset();
    return 1 - static_cast<double>(JobRun(without, collective_time_, healthy_iteration_).duration_) /
                   static_cast<double>(duration_);
}

Nanoseconds JobRun::cable_of(std::uint32_t host) const {
    return plan_.cable * (plan_.slow_link_host == host && !plan_.has_low_speed ? 25 : 1) + host * 37 % 200;
}

testing::Draft JobRun::draft_of(const Packet& packet) const {
    const testing::Sender sender{.host = packet.from + first_host,
                                 .qpn = 0x100 + packet.to,
                                 .peer_host = packet.to + first_host,
                                 .peer_qpn = 0x100 + packet.from,
                                 .mtu = job_mtu};
    const std::uint32_t requester = packet.opcode == op::acknowledge ? packet.to : packet.from;
    const std::uint32_t psn = packet.psn + (requester * 7919 + packet.from + packet.to) * 104'729;
    if (packet.opcode == op::acknowledge) return sender.ack(psn).msn(packet.number);
    const std::uint32_t length = plan_.packets_in_message * job_mtu;
    if (packet.is_clearance)
        return testing::clear_to_send(sender, psn,
                                      {buffer_address(packet.number), length, packet.to, packet.number + 1});
    return sender.packet(packet.opcode, psn, job_mtu)
        .address(buffer_address(packet.number))
        .with(&testing::Draft::dma_length, length);
}

void JobRun::capture(std::optional<std::uint32_t> host, const FrameSink& sink) const {
    testing::Random random(plan_.seed * 2000 + host.value_or(plan_.hosts));
    const Nanoseconds offset = job_start + (host ? random.between(-1'000'000'000, 1'000'000'000) : 0);
    const double rate = 1 + (host ? 50e-6 * unit_noise(random) : 0);
    const Nanoseconds iteration = duration_ / plan_.iterations;
    const Nanoseconds from = plan_.starts_in_mid_job ? random.between(0, iteration * 3 / 2) : 0;
    // A capture goes on after the job's end, or stops before it.
    const Nanoseconds until = plan_.hung_host || plan_.seed % 2 == 0
                                  ? duration_ + 10 * iteration
                                  : duration_ - random.between(0, iteration / 2);

    std::vector<std::pair<Nanoseconds, std::uint32_t>> seen;
    const std::size_t count = host ? packets_of_[*host].size() : packets_.size();
    for (std::uint32_t i = 0; i < count; ++i) {
        const std::uint32_t index = host ? packets_of_[*host][i] : i;
        const Packet& packet = packets_[index];
        const Nanoseconds time = packet.time + (host == packet.from ? 0 : cable_of(packet.from)) +
                                 (host == packet.to ? cable_of(packet.to) : 0);
        if (time >= from && time <= until) seen.emplace_back(time, index);
    }
    std::ranges::sort(seen);
    const auto stamp = [&](Nanoseconds time) {
        return (offset + static_cast<Nanoseconds>(static_cast<double>(time) * rate)) / plan_.tick *
               plan_.tick;
    };
    testing::Bytes frame;
    for (const auto& [time, index] : seen) {
        const std::uint32_t length = encode(draft_of(packets_[index]), frame, job_snap_length);
        sink(stamp(time), frame, length);
    }
    // Some other frame shows how long the capture went on.
    frame.assign(60, 0);
    sink(stamp(until), frame, frame.size());
}

}  // namespace rdmascope::model
