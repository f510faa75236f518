#include <fmt/core.h>
#include <sched.h>
#include <sys/resource.h>

#include <algorithm>

#include "capture/system/free_memory.hpp"
#include "dissector/analysis/wording/units.hpp"
#include "extcap/health/checks.hpp"
#include "extcap/health/privileges.hpp"

namespace rdmascope::extcap::health {
namespace {

using analysis::format_bytes;

std::string setcap(std::string_view capabilities) {
    std::error_code unknown;
    const std::string program = std::filesystem::read_symlink("/proc/self/exe", unknown);
    return fmt::format("sudo setcap {}=ep {}", capabilities, shell_word(unknown ? "rdmadump" : program));
}

/// As in a rootless container, whose capabilities count for neither sniffer flows nor locked memory.
bool in_user_namespace() {
    const std::optional<std::string> map = first_line("/proc/self/uid_map");
    return map && !map->ends_with(" 4294967295");
}

void check_capabilities(Checklist& list) {
    constexpr std::string_view subject = "capabilities";
    if (!has_capability(Capability::net_raw)) {
        list.add(Status::failed, subject, "Capturing needs CAP_NET_RAW. dumpcap's capabilities do not apply.",
                 setcap("cap_net_raw,cap_ipc_lock"));
        return;
    }
    if (in_user_namespace()) {
        return list.add(
            Status::note, subject,
            "Has CAP_NET_RAW only in a user namespace, which most kernels do not accept for a sniffer flow.");
    }
    std::string text = "Has CAP_NET_RAW.";
    const bool admin = has_capability(Capability::net_admin);
    const bool nice = has_capability(Capability::sys_nice);
    if (!admin) text += " CAP_NET_ADMIN would give the sniffer a drop counter of its own.";
    if (!nice) text += " CAP_SYS_NICE would raise the polling thread's priority.";
    list.add(admin && nice ? Status::ok : Status::note, subject, text,
             admin && nice ? "" : setcap("cap_net_raw,cap_ipc_lock,cap_net_admin,cap_sys_nice"));
}

/// For the deepest ring that any adapter has. The trial flow shows what this one really gets.
std::uint64_t ring_bytes(const Options& options, const capture::verbs::Port& port) {
    constexpr std::uint64_t deepest = 32'768;
    constexpr std::uint32_t queue_entries_and_padding = 256;
    const std::uint32_t whole = port.infiniband ? 8192 : port.buffer_mtu();
    const std::uint32_t wanted = port.infiniband ? 0 : options.cut.bytes_needed();
    return deepest * ((wanted == 0 ? whole : std::min(wanted, whole)) + queue_entries_and_padding);
}

void check_locked_memory(std::uint64_t needed, Checklist& list) {
    constexpr std::string_view subject = "locked memory";
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (has_capability(Capability::ipc_lock) && !in_user_namespace()) {
        list.add(Status::ok, subject, "Has CAP_IPC_LOCK, so no limit applies.");
    } else if (limit.rlim_cur == RLIM_INFINITY) {
        list.add(Status::ok, subject, "No limit.");
    } else {
        const bool enough = limit.rlim_cur >= needed;
        list.add(enough ? Status::ok : Status::warning, subject,
                 fmt::format("The limit is {}, and the deepest ring needs about {}.",
                             format_bytes(limit.rlim_cur), format_bytes(needed)),
                 enough ? "" : "sudo prlimit --pid $$ --memlock=unlimited");
    }
}

void check_memory(std::uint64_t buffers, std::size_t count, Checklist& list) {
    const std::optional<std::uint64_t> available = capture::available_memory();
    if (!available) return list.add(Status::unknown, "memory", "/proc/meminfo cannot be read.");
    const bool enough = buffers <= *available;
    list.add(enough ? Status::ok : Status::failed, "memory",
             fmt::format("-B takes {} of the {} available.", format_bytes(buffers), format_bytes(*available)),
             enough ? "" : fmt::format("rdmadump -B {} ...", *available / count / 2 >> 10));
}

void check_huge_pages(std::uint64_t needed, Checklist& list) {
    constexpr std::string_view subject = "huge pages";
    const std::uint64_t reserved = capture::free_huge_page_bytes();
    const std::string setting = "/sys/kernel/mm/transparent_hugepage/enabled";
    const std::optional<std::string> transparent = first_line(setting);
    if (reserved >= needed) {
        list.add(Status::ok, subject, fmt::format("{} are reserved and free.", format_bytes(reserved)));
    } else if (transparent && transparent->find("[never]") == std::string::npos) {
        list.add(Status::ok, subject, "Transparent huge pages are on.");
    } else {
        list.add(Status::warning, subject, "Too few are reserved, and transparent ones are off.",
                 transparent ? "echo madvise | sudo tee " + setting
                             : fmt::format("sudo sysctl vm.nr_hugepages={}", (needed >> 21) + 8));
    }
}

void check_cpus(std::size_t targets, const std::vector<int>& chosen, Checklist& list) {
    cpu_set_t allowed{};
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return list.add(Status::unknown, "CPUs", "The affinity cannot be read.");
    for (const int cpu : chosen) {
        if (CPU_ISSET(cpu, &allowed)) continue;
        return list.add(Status::failed, "CPUs", fmt::format("--cpu {}: this process may not run there.", cpu),
                        "taskset -cp $$");
    }
    const std::size_t count = CPU_COUNT(&allowed);
    const std::string text = fmt::format("May use {}.", analysis::format_count(count, "CPU"));
    if (count > targets) return list.add(Status::ok, "CPUs", text);
    list.add(
        Status::warning, "CPUs",
        fmt::format("{} Each interface or queue needs one for polling, and writing needs another.", text),
        fmt::format("taskset -c 0-{} rdmadump ...", targets));
}

}  // namespace

void check_host(const Options& options, const std::vector<Target>& targets, Checklist& list) {
    std::uint64_t rings = 0;
    for (const Target& target : targets) {
        if (target.port && target.sniffed()) rings += ring_bytes(options, *target.port);
    }
    const std::size_t count = std::max<std::size_t>(1, targets.size());
    const std::uint64_t buffers = options.buffer_bytes * count;
    check_capabilities(list);
    if (rings != 0) check_locked_memory(rings, list);
    check_memory(buffers, count, list);
    check_huge_pages(buffers + rings, list);
    check_cpus(count * options.queues, options.cpus, list);
}

}  // namespace rdmascope::extcap::health
