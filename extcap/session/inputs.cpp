#include "extcap/session/inputs.hpp"

#include <fmt/format.h>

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

capture::LiveInput open_target(const Target& target, const Options& options) {
    const capture::SourceOptions wanted{options.cut.bytes_needed(), options.promiscuous};
    capture::LiveInput input;
    if (target.port && target.sniffed()) {
        input.source = capture::verbs::open_sniffer(*target.port, wanted);
    } else {
        input.source = capture::netdev::open_netdev(target.netdev, wanted);
    }
    input.cutter = make_cutter(options.cut, input.source->description().link_type);
    input.options.buffer_bytes = options.buffer_bytes;
    input.options.until_full = options.memory_first;
    // Later stages may leave packets out, and only then does it take more than -c to write that many.
    if (options.count && options.qpns.empty() && !options.trigger.enabled)
        input.options.packet_limit = *options.count;
    input.read_counters = [target] { return target.error_counters(); };
    if (const auto& port = target.port) {
        input.options.numa_node = port->numa_node;
        if (port->method == capture::verbs::Method::netdev)
            input.comments.push_back(fmt::format("{}: {}", port->name(), port->obstacle));
    }
    return input;
}

Inputs open_live(const Options& options, FrontEnd& front_end) {
    Inputs inputs{.targets = choose_targets(options, front_end), .comments = {"Host: " + host_name()}};
    require_memory(options.buffer_bytes * inputs.targets.size());
    std::vector<capture::LiveInput> opened;
    CpuPlan plan;
    for (const Target& target : inputs.targets) {
        const std::size_t index = opened.size();
        const cpu_set_t cpus =
            plan.reserve(index < options.cpus.size() ? std::optional(options.cpus[index]) : std::nullopt,
                         target.port ? target.port->local_cpus : std::vector<int>{});
        // Capabilities belong to threads, and a polling thread needs none.
        opened.emplace_back(open_target(target, options)).options.prepare_thread = [cpus] {
            become_polling_thread(cpus);
            health::drop_capabilities();
        };
    }
    plan.leave_reserved();
    inputs.feed = std::make_unique<capture::LiveFeed>(std::move(opened));
    health::drop_capabilities();
    return inputs;
}

}  // namespace

Inputs open_inputs(const Options& options, FrontEnd& front_end) {
    if (options.input.empty()) return open_live(options, front_end);
    health::drop_capabilities();
    auto file = std::make_unique<capture::FileFeed>(
        options.input, [cut = options.cut](std::uint32_t link_type) { return make_cutter(cut, link_type); });
    std::vector<std::string> comments = file->comments();
    return {std::move(file), {}, std::move(comments)};
}

}  // namespace rdmascope::extcap
