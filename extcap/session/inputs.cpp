#include "extcap/session/inputs.hpp"

#include <fmt/format.h>
#include <random>

#include "capture/format/section_comments.hpp"
#include "capture/ibdump/minder.hpp"
#include "capture/ibdump/source.hpp"
#include "capture/netdev/netdev.hpp"
#include "capture/pipeline/file_feed.hpp"
#include "capture/pipeline/live_feed.hpp"
#include "capture/system/free_memory.hpp"
#include "capture/verbs/sniffer.hpp"
#include "dissector/analysis/wording/units.hpp"
#include "extcap/health/privileges.hpp"
#include "extcap/session/cpu_plan.hpp"
#include "extcap/session/port_choice.hpp"

namespace rdmascope::extcap {
namespace {

/// The buffers are touched at once, and the kernel would kill the host's own jobs to make room for them.
void require_memory(std::uint64_t buffers) {
    const std::uint64_t available = capture::available_memory().value_or(buffers);
    if (buffers <= available) return;
    throw std::runtime_error(
        fmt::format("-B, which counts in KiB, would take {} of the {} of memory available.",
                    analysis::format_bytes(buffers), analysis::format_bytes(available)));
}

std::unique_ptr<capture::Source> open_source(Target& target, const Options& options) {
    if (target.port && target.sniffed()) {
        std::unique_ptr<capture::verbs::Sniffer> sniffer = open_sniffer(*target.port, options.sniffer());
        target.others_drops = sniffer->others_drops();
        return sniffer;
    }
    if (target.port && target.by_ibdump()) {
        if (options.queues != 1 || options.mirror)
            throw std::runtime_error(target.name() + ": --queues and --mirror are for Ethernet ports.");
        return capture::ibdump::open_ibdump(*target.port);
    }
    require_one_queue(target.netdev, options);
    return capture::netdev::open_netdev(target.netdev, options.sniffer());
}

void warn_of_shared_counter(const Target& target, const Options& options, FrontEnd& front_end) {
    if (!target.sniffed() || target.others_drops ||
        std::ranges::count(options.trigger.counters, capture::format::drop_counter) == 0)
        return;
    front_end.warn(
        target.name() +
        ": out_of_buffer also counts this capture's own drops, so they fire the trigger too. To keep them "
        "apart, use one queue, and grant CAP_NET_ADMIN.");
}

capture::LiveInput open_target(Target& target, const Options& options) {
    capture::LiveInput input{.source = open_source(target, options)};
    input.read_counters = [target] { return target.error_counters(); };
    capture::PollerOptions poller{.buffer_bytes = options.buffer_bytes / options.queues,
                                  .until_full = options.memory_first};
    // Later stages may leave packets out, and only then does it take more than -c to write that many.
    if (options.count && options.qpns.empty() && !options.trigger.enabled)
        poller.packet_limit = *options.count;
    if (const auto& port = target.port) {
        poller.numa_node = port->numa_node;
        if (port->method == capture::verbs::Method::netdev)
            input.comments.push_back(fmt::format("{}: {}", port->name(), port->obstacle));
    }
    for (std::uint32_t i = 0; i < options.queues; ++i)
        input.queues.push_back({make_cutter(options.cut, input.source->description().link_type), poller});
    return input;
}

/// Moves the analysis to the polling threads, if each of them sees whole connections. With several ports it
/// may not, as on a bond. And --qp decides only later which packets count.
void watch_queues(const Options& options, std::vector<capture::LiveInput>& opened, Inputs& inputs) {
    if (!options.analyses() || opened.size() != 1 || !options.qpns.empty()) return;
    for (capture::LiveQueue& queue : opened.front().queues) {
        queue.options.watcher = &inputs.watches.emplace_back(
            options.cut, inputs.trigger, options.trigger_parser(), opened.front().source->description());
    }
}

/// Adds what the files say of this host and this run.
void watch_host(const Options& options, Inputs& inputs) {
    namespace format = capture::format;
    const std::uint32_t run = std::random_device()();
    inputs.comments = {format::make_comment(format::section_comment::host, host_name())};
    if (options.rotation.any())
        inputs.comments.push_back(
            format::make_comment(format::section_comment::run, fmt::format("{:08x}", run)));
    const bool is_written = !options.output.empty() && options.format == capture::FileFormat::pcapng;
    if (is_written || inputs.board)
        inputs.host = std::make_unique<HostWatch>(inputs.targets, run, is_written);
}

void open_live(const Options& options, FrontEnd& front_end, Inputs& inputs) {
    inputs.targets = choose_targets(options, front_end);
    require_memory(options.buffer_bytes * inputs.targets.size());
    std::vector<capture::LiveInput> opened;
    CpuPlan plan;
    auto wanted_cpu = options.cpus.begin();
    for (Target& target : inputs.targets) {
        const std::vector<int> near = target.port ? target.port->local_cpus : std::vector<int>{};
        std::optional<cpu_set_t> shared;
        for (capture::LiveQueue& queue : opened.emplace_back(open_target(target, options)).queues) {
            if (wanted_cpu == options.cpus.end() && !shared) shared = plan.reserve_near(near, options.queues);
            const cpu_set_t cpus = shared ? *shared : plan.reserve(*wanted_cpu++);
            // Capabilities belong to threads, and a polling thread needs none.
            queue.options.prepare_thread = [cpus] {
                become_polling_thread(cpus);
                health::drop_capabilities();
            };
        }
        warn_of_shared_counter(target, options, front_end);
    }
    capture::ibdump::dismiss_spare_minders();
    plan.leave_reserved();
    watch_queues(options, opened, inputs);
    watch_host(options, inputs);
    inputs.feed = std::make_unique<capture::LiveFeed>(std::move(opened), options.duration);
    health::drop_capabilities();
}

void open_file(const Options& options, Inputs& inputs) {
    health::drop_capabilities();
    auto file = std::make_unique<capture::FileFeed>(
        options.input, [cut = options.cut](std::uint32_t link_type) { return make_cutter(cut, link_type); });
    inputs.comments = file->comments();
    inputs.feed = std::move(file);
}

}  // namespace

Inputs open_inputs(const Options& options, FrontEnd& front_end) {
    Inputs inputs{.trigger = options.trigger};
    if (options.watches() || (options.is_live() && options.trigger.faults)) {
        inputs.board = std::make_unique<FaultBoard>(!options.metrics_path.empty());
        inputs.trigger.board = inputs.board.get();
    }
    options.is_live() ? open_live(options, front_end, inputs) : open_file(options, inputs);
    return inputs;
}

}  // namespace rdmascope::extcap
