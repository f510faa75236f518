#include "capture/verbs/port_counters.hpp"

#include "capture/system/sysfs.hpp"

namespace rdmascope::capture::verbs {
namespace {

bool counts_traffic(std::string_view name) {
    constexpr std::array endings{"_requests", "_req",  "_resp",  "_pkts",  "_packets",
                                 "_bytes",    "_data", "_sends", "_recvs", "lifespan"};
    const bool congestion = name.find("cnp") != name.npos || name.find("ecn") != name.npos;
    return !congestion && std::ranges::any_of(endings, [&](const char* end) { return name.ends_with(end); });
}

/// In switchdev mode the device has them, and not its uplink.
std::filesystem::path hardware_folder(const Port& port) {
    return (port.is_switchdev ? port.sysfs : port.folder()) / "hw_counters";
}

/// sysfs hides them in any network namespace but the host's.
format::Counters hidden_counters(const Port& port) {
    std::error_code absent;
    if (!port.device_index || std::filesystem::exists(hardware_folder(port), absent)) return {};
    NetlinkRequest request(RDMA_NLDEV_CMD_STAT_GET, *port.device_index, port.number);
    return request.ask(open_rdma_netlink()).value_or(Attributes()).counters();
}

}  // namespace

format::Counters read_error_counters(const Port& port) {
    format::Counters counters = hidden_counters(port);
    std::erase_if(counters, [](const auto& counter) { return counts_traffic(counter.first); });
    for (const std::filesystem::path& folder : {hardware_folder(port), port.folder() / "counters"}) {
        for (const std::filesystem::path& path : entries(folder)) {
            const std::string name = path.filename();
            if (counts_traffic(name)) continue;
            if (const auto value = read_value<std::uint64_t>(path)) counters.emplace(name, *value);
        }
    }
    return counters;
}

std::optional<std::uint64_t> read_counter(const Port& port, std::string_view name) {
    if (name.find('/') != std::string_view::npos) return std::nullopt;
    for (const std::filesystem::path& folder : {hardware_folder(port), port.folder() / "counters"}) {
        if (const auto value = read_value<std::uint64_t>(folder / name)) return value;
    }
    return format::find_counter(hidden_counters(port), name);
}

std::optional<std::uint64_t> OthersDrops::read() {
    const std::lock_guard lock(mutex_);
    const std::optional<std::uint64_t> own = own_.read(format::drop_counter);
    const std::optional<std::uint64_t> all = read_counter(port_, format::drop_counter);
    if (own && all && *all >= *own && own_.read(format::drop_counter) == own) last_ = *all - *own;
    return last_;
}

}  // namespace rdmascope::capture::verbs
