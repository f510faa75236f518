#include "capture/verbs/sniffer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/socket.h>

#include <algorithm>
#include <deque>
#include <set>
#include <thread>
#include <utility>

#include "capture/system/descriptor.hpp"
#include "capture/system/time.hpp"
#include "capture/verbs/counter_total.hpp"
#include "capture/verbs/failure.hpp"
#include "capture/verbs/flow_rules.hpp"
#include "capture/verbs/receiver.hpp"

namespace rdmascope::capture::verbs {
namespace {

using namespace std::chrono_literals;

using format::drop_counter;

Handle<ibv_context> open_device(const Port& port) {
    const DeviceList list;
    int error = ENODEV;
    for (ibv_device* device : list.devices()) {
        if (ibv_get_device_name(device) != port.device) continue;
        if (Handle<ibv_context> context{ibv_open_device(device)}) return context;
        error = errno;
    }
    throw StepError(port, Step::open_device, error);
}

ibv_device_attr_ex query_device(ibv_context* context, const Port& port) {
    ibv_device_attr_ex device{};
    const int error = ibv_query_device_ex(context, nullptr, &device);
    if (error != 0) throw StepError(port, Step::open_device, error);
    return device;
}

/// The tightest of a few tries: the thread may be interrupted between the two clocks.
std::optional<ClockSample> sample_clocks(ibv_context* context) {
    std::optional<ClockSample> best;
    std::int64_t tightest = 0;
    for (int attempt = 0; attempt < 5; ++attempt) {
        ibv_values_ex values{.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
        const std::int64_t before = system_time();
        const int error = ibv_query_rt_values_ex(context, &values);
        const std::int64_t spread = system_time() - before;
        if (error != 0 || (values.comp_mask & IBV_VALUES_MASK_RAW_CLOCK) == 0) return std::nullopt;
        if (best && spread >= tightest) continue;
        tightest = spread;
        // Despite its type, raw_clock holds ticks.
        best = {static_cast<std::uint64_t>(values.raw_clock.tv_nsec), before + spread / 2};
    }
    return best;
}

bool stamps_completions(const ibv_device_attr_ex& device) {
    return device.hca_core_clock != 0 && device.completion_timestamp_mask != 0;
}

std::optional<ClockCalibration> calibrate(ibv_context* context, const ibv_device_attr_ex& device) {
    if (!stamps_completions(device)) return std::nullopt;
    const std::optional<ClockSample> first = sample_clocks(context);
    if (!first) return std::nullopt;
    return ClockCalibration(device.hca_core_clock, device.completion_timestamp_mask, *first);
}

class FlowSniffer final : public Sniffer {
public:
    FlowSniffer(const Port& port, const SnifferOptions& options)
        : port_(port),
          context_(open_device(port)),
          device_(query_device(context_.get(), port)),
          calibration_(calibrate(context_.get(), device_)),
          pd_(created(ibv_alloc_pd(context_.get()), port, Step::allocate_pd)) {
        fcntl(context_->async_fd, F_SETFL, fcntl(context_->async_fd, F_GETFL) | O_NONBLOCK);
        make_queues(options);
        rules_ = std::make_unique<FlowRules>(pd_.get(), port, device_, queues_, options.mirror);
        if (!features_.hardware_timestamps) calibration_.reset();
        follow_clock();
        if (options.promiscuous && !port.infiniband) become_promiscuous();
        describe(options);
        warn_of_limits();
    }

    const SnifferFeatures& features() const override { return features_; }
    std::shared_ptr<OthersDrops> others_drops() const override {
        const auto& counter = queues_.front().private_counter();
        return counter ? std::make_shared<OthersDrops>(port_, *counter) : nullptr;
    }
    const format::InterfaceDescription& description() const override { return description_; }
    std::chrono::milliseconds delivery_delay() const override { return 2ms; }

    std::vector<PacketQueue*> queues() override {
        std::vector<PacketQueue*> all(receivers_.size());
        std::ranges::transform(receivers_, all.begin(), &std::unique_ptr<Receiver>::get);
        return all;
    }

    void start() override {
        if (const auto count = read_drop_counter())
            ring_drops_.emplace(*count, std::chrono::steady_clock::now());
        flows_ = rules_->attach();
    }

    void begin_stop() override {
        if (flows_.empty()) return;
        flows_.clear();
        // The kernel caches the port's counters for 10 ms, rounded up to a tick of at most as much.
        counter_is_final_at_ = std::chrono::steady_clock::now() + 25ms;
    }

    void stop() override {
        begin_stop();
        if (stopped_ || !counter_is_final_at_) return;
        std::this_thread::sleep_until(*counter_is_final_at_);
        count_ring_drops();
        stopped_ = true;
    }

    SourceDrops drops() override {
        if (!stopped_) count_ring_drops();
        SourceDrops drops;
        for (const auto& receiver : receivers_) drops.failed += receiver->failed();
        // Old firmware leaves a raw QP out of the port's counters, and tells only the kernel's log.
        drops.counter_is_stuck =
            ring_drops_ && ring_drops_->total() == 0 && std::ranges::any_of(receivers_, &Receiver::ran_dry);
        if (ring_drops_ && !drops.counter_is_stuck) drops.ring = ring_drops_->total();
        drops.ring_is_upper_bound = drops.ring && !features().private_counter;
        return drops;
    }

    std::vector<SourceEvent> events() override {
        if (std::chrono::steady_clock::now() >= next_calibration_) follow_clock();
        report_completion_errors();
        for (ibv_async_event event{}; ibv_get_async_event(context_.get(), &event) == 0;) {
            report(event);
            // Destroying a QP or CQ waits for its events to be acknowledged.
            ibv_ack_async_event(&event);
        }
        for (const auto& receiver : receivers_) {
            if (const char* cause = receiver->failure()) report_failure(cause);
        }
        return std::exchange(events_, {});
    }

private:
    void make_queues(const SnifferOptions& options) {
        check_queue_count(port_, device_, options.queues);
        const QueuePlan plan{options.snap_length, stamps_completions(device_)};
        ReceiveQueues made = make_receive_queues(pd_.get(), port_, device_.orig_attr, plan, options.queues);
        queues_ = std::move(made.queues);
        wanted_depth_ = made.wanted_depth;
        bool direct = options.direct && port_.driver == "mlx5";
        for (ReceiveQueue& queue : queues_) {
            std::unique_ptr<Receiver> receiver = direct ? make_direct_receiver(queue) : nullptr;
            direct = receiver != nullptr;
            receivers_.push_back(direct ? std::move(receiver) : make_verbs_receiver(queue, port_));
            if (options.has_own_cpus) receivers_.back()->assume_own_cpu();
        }
        features_ = queues_.front().features();
        features_.direct = direct;
        features_.estimated_clock = features_.hardware_timestamps && !calibration_;
        if (!features_.estimated_clock) return;
        for (const auto& receiver : receivers_)
            receiver->estimate_clock({device_.hca_core_clock, device_.completion_timestamp_mask});
    }

    std::optional<std::uint64_t> read_drop_counter() const {
        if (const auto& counter = queues_.front().private_counter()) return counter->read(drop_counter);
        return read_counter(port_, drop_counter);
    }

    void count_ring_drops() {
        if (!ring_drops_) return;
        if (const auto count = read_drop_counter())
            ring_drops_->update(*count, std::chrono::steady_clock::now());
    }

    void follow_clock() {
        next_calibration_ = std::chrono::steady_clock::now() + 1s;
        if (!calibration_) return;
        if (const std::optional<ClockSample> sample = sample_clocks(context_.get()))
            calibration_->update(*sample);
        for (const auto& receiver : receivers_) receiver->set_clock(calibration_->line());
    }

    /// The flow alone does not let frames for other hosts in. The kernel undoes this when the socket closes.
    void become_promiscuous() {
        packet_mreq request{};
        request.mr_ifindex = static_cast<int>(if_nametoindex(port_.netdev.c_str()));
        request.mr_type = PACKET_MR_PROMISC;
        if (port_.has_netdev_elsewhere) {
            say("its network interface is in another network namespace, and stays as it is. A mirror port "
                "must be "
                "made promiscuous there.");
        }
        if (request.mr_ifindex == 0) return;
        Descriptor holder(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0));
        if (holder &&
            setsockopt(holder.get(), SOL_PACKET, PACKET_ADD_MEMBERSHIP, &request, sizeof request) == 0) {
            promiscuous_ = std::move(holder);
            return;
        }
        const std::string cause = std::generic_category().message(errno);
        say(fmt::format(
            "cannot make {0} promiscuous: {1}. On a mirror port, run `ip link set {0} promisc on`.",
            port_.netdev, cause));
    }

    void describe(const SnifferOptions& options) {
        description_.link_type = port_.infiniband ? link_type_erf : link_type_ethernet;
        description_.name = port_.name();
        description_.description = port_.summary();
        description_.bits_per_second = port_.bits_per_second;
        description_.comments.push_back(
            fmt::format("{}: {} buffers, {} timestamps, {}promiscuous, {} path{}",
                        options.mirror ? "Flow rule for a mirror" : "Sniffer flow", features().ring_depth,
                        features().hardware_timestamps ? "hardware" : "software", promiscuous_ ? "" : "not ",
                        features().direct ? "direct" : "verbs",
                        options.queues > 1 ? fmt::format(", {} queues", options.queues) : ""));
        if (features().estimated_clock)
            description_.comments.back() +=
                ". The adapter's clock cannot be read, and was set by the least delay of a poll";
    }

    void warn_of_limits() {
        if (wanted_depth_) {
            say(fmt::format("the ring has only {} of {} buffers, so bursts may be lost. {}",
                            features().ring_depth, *wanted_depth_, remedy(Step::register_memory, ENOMEM)));
        }
        if (port_.bond) say("this is a bond: the sniffer may see the traffic of only one of its members.");
        if (stamps_completions(device_) && !features().hardware_timestamps)
            say("the adapter refused its timestamps. Times come from the host, and are too coarse for "
                "latencies.");
        if (!port_.active) say_of_link(false, "the link is down; the capture waits for it.");
    }

    void report(const ibv_async_event& event) {
        switch (event.event_type) {
            case IBV_EVENT_PORT_ERR:
                if (event.element.port_num == port_.number)
                    say_of_link(false, "the link went down; the capture waits for it.");
                break;
            case IBV_EVENT_PORT_ACTIVE:
                if (event.element.port_num == port_.number)
                    say_of_link(true, "the link is up; the capture goes on.");
                break;
            case IBV_EVENT_DEVICE_FATAL: report_failure("the device reported a fatal error"); break;
            case IBV_EVENT_CQ_ERR: report_failure("the completion queue reported a fatal error"); break;
            case IBV_EVENT_WQ_FATAL: report_failure("a work queue reported a fatal error"); break;
            case IBV_EVENT_QP_FATAL:
            case IBV_EVENT_QP_REQ_ERR:
            case IBV_EVENT_QP_ACCESS_ERR: report_failure("the queue pair reported a fatal error"); break;
            default: break;
        }
    }

    /// Each cause is told once.
    void report_completion_errors() {
        for (const auto& receiver : receivers_) {
            const std::optional<CompletionError> error = receiver->latest_error();
            if (error && told_errors_.insert(error->status).second) say(explain(*error, features_));
        }
    }

    void report_failure(std::string_view cause) {
        if (std::exchange(failed_, true)) return;
        report_completion_errors();
        say(fmt::format("{}, so its capture ends here. `dmesg` may say why.", cause));
        events_.back().fatal = true;
    }

    void say(std::string_view message) { events_.push_back({fmt::format("{}: {}", port_.name(), message)}); }

    void say_of_link(bool is_up, std::string_view message) {
        say(message);
        events_.back().is_link_up = is_up;
    }

    Port port_;
    Handle<ibv_context> context_;
    ibv_device_attr_ex device_;
    std::optional<ClockCalibration> calibration_;
    // Destroyed from the bottom up: each of these needs those above it.
    Handle<ibv_pd> pd_;
    std::deque<ReceiveQueue> queues_;
    std::vector<std::unique_ptr<Receiver>> receivers_;
    Descriptor promiscuous_;
    std::unique_ptr<FlowRules> rules_;
    std::vector<Handle<ibv_flow>> flows_;

    SnifferFeatures features_;
    std::optional<std::uint32_t> wanted_depth_;
    std::set<ibv_wc_status> told_errors_;
    std::optional<std::chrono::steady_clock::time_point> counter_is_final_at_;
    format::InterfaceDescription description_;
    std::vector<SourceEvent> events_;
    std::chrono::steady_clock::time_point next_calibration_;
    /// Empty without a counter.
    std::optional<CounterTotal> ring_drops_;
    bool stopped_ = false;
    bool failed_ = false;
};

}  // namespace

std::unique_ptr<Sniffer> open_sniffer(const Port& port, const SnifferOptions& options) {
    // Not even tried where it cannot work: on InfiniBand, mlx5 would take a UD QP for a raw one.
    if (port.method == Method::none || port.method == Method::ibdump)
        throw SourceError(port.name(), "capture", EOPNOTSUPP, port.obstacle);
    return std::make_unique<FlowSniffer>(port, options);
}

}  // namespace rdmascope::capture::verbs
