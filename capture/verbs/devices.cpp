#include "capture/verbs/devices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <system_error>

#include "capture/verbs/failure.hpp"
#include "capture/verbs/handles.hpp"

namespace rdmascope::capture::verbs {
namespace {

namespace fs = std::filesystem;

template <typename Value>
std::optional<Value> read_value(const fs::path& path) {
    Value value{};
    if (std::ifstream(path) >> value) return value;
    return std::nullopt;
}

std::vector<fs::path> entries(const fs::path& folder) {
    std::error_code absent;
    std::vector<fs::path> paths(fs::directory_iterator(folder, absent), fs::directory_iterator{});
    std::ranges::sort(paths);
    return paths;
}

fs::path port_folder(const Port& port) { return port.sysfs / "ports" / std::to_string(port.number); }

/// From "0-15,32-47".
std::vector<int> read_cpu_list(const fs::path& path) {
    std::vector<int> cpus;
    std::ifstream in(path);
    for (int first = 0; in >> first; in.ignore()) {
        int last = first;
        if (in.peek() == '-') in.ignore() >> last;
        for (int cpu = first; cpu <= last; ++cpu) cpus.push_back(cpu);
    }
    return cpus;
}

/// udev may have renamed the device, so its name is asked last.
std::string find_driver(const Port& port, const ibv_device_attr& device) {
    constexpr std::uint32_t soft_iwarp_vendor = 0x626d74;
    if (device.vendor_id == soft_iwarp_vendor) return "siw";
    if (fs::exists(port.sysfs / "parent")) return "rxe";
    std::error_code absent;
    std::string module = fs::read_symlink(port.sysfs / "device/driver", absent).filename();
    if (module.starts_with("bnxt")) return "bnxt_re";
    if (module == "ice" || module == "i40e") return "irdma";
    for (const std::string& name : {module, port.device}) {
        for (const char* known : {"mlx5", "mlx4", "bnxt_re", "irdma", "efa", "ionic", "erdma", "hns", "qed",
                                  "mana", "cxgb4", "rxe", "siw"}) {
            if (name.starts_with(known)) return known;
        }
    }
    return module;
}

std::string find_netdev(const Port& port) {
    if (auto parent = read_value<std::string>(port.sysfs / "parent")) return *parent;
    if (auto of_gid = read_value<std::string>(port_folder(port) / "gid_attrs/ndevs/0")) return *of_gid;
    for (const fs::path& netdev : entries(port.sysfs / "device/net")) {
        if (read_value<int>(netdev / "dev_port").value_or(0) == port.number - 1) return netdev.filename();
    }
    return {};
}

void add_upper_netdevs(const fs::path& netdev, std::vector<std::string>& names) {
    constexpr std::string_view prefix = "upper_";
    for (const fs::path& link : entries(netdev)) {
        if (!link.filename().string().starts_with(prefix)) continue;
        names.push_back(link.filename().string().substr(prefix.size()));
        add_upper_netdevs(link, names);
    }
}

void read_sysfs(Port& port) {
    port.netdev = find_netdev(port);
    if (!port.netdev.empty()) {
        const fs::path of_device = port.sysfs / "device/net" / port.netdev;
        const fs::path netdev = fs::exists(of_device) ? of_device : "/sys/class/net" / fs::path(port.netdev);
        port.mtu = read_value<std::uint32_t>(netdev / "mtu");
        port.bond = fs::exists(netdev / "bonding");
        add_upper_netdevs(netdev, port.upper_netdevs);
    }
    port.bond |= port.device.find("_bond_") != std::string::npos;
    if (const auto gigabits = read_value<double>(port_folder(port) / "rate"); gigabits && port.active) {
        port.bits_per_second = static_cast<std::uint64_t>(*gigabits * 1e9);
    }
    if (const auto node = read_value<int>(port.sysfs / "device/numa_node"); node >= 0) port.numa_node = node;
    port.local_cpus = read_cpu_list(port.sysfs / "device/local_cpulist");
}

void choose_method(Port& port) {
    constexpr std::array without_flows{"irdma", "efa", "ionic", "erdma", "hns", "qed", "mana", "cxgb4"};
    const bool in_software = port.driver == "rxe" || port.driver == "siw";
    if (in_software && !port.netdev.empty()) {
        port.method = Method::netdev;
        port.obstacle =
            fmt::format("{} has no sniffer flow, but its RDMA traffic crosses {}.", port.driver, port.netdev);
    } else if (in_software) {
        port.method = Method::none;
        port.obstacle = fmt::format(
            "{} has no sniffer flow. Give -i the network interface that `rdma link` shows for it.",
            port.driver);
    } else if (port.infiniband && port.driver != "mlx4") {
        port.method = Method::none;
        port.obstacle =
            "Verbs can sniff an InfiniBand port only on ConnectX-3. On later adapters capture with ibdump, "
            "whose files rdmascope and the plugin read.";
    } else if (std::ranges::count(without_flows, port.driver) != 0) {
        port.method = Method::none;
        port.obstacle = fmt::format(
            "{} has no sniffer flow, and RDMA bypasses the network interface. "
            "Capture on a switch's mirror port.",
            port.driver);
    }
}

void add_ports(ibv_device* device, std::vector<Port>& ports) {
    Port common{.device = ibv_get_device_name(device), .sysfs = device->ibdev_path};
    const Handle<ibv_context> context(ibv_open_device(device));
    ibv_device_attr attributes{};
    if (const int error = context ? ibv_query_device(context.get(), &attributes) : errno; !context || error) {
        common.method = Method::none;
        common.obstacle =
            fmt::format("Cannot open the device: {}. {}", std::generic_category().message(error),
                        remedy(Step::open_device, error));
        ports.push_back(common);
        return;
    }
    common.driver = find_driver(common, attributes);
    for (int number = 1; number <= attributes.phys_port_cnt; ++number) {
        Port port = common;
        port.number = static_cast<std::uint8_t>(number);
        ibv_port_attr state{};
        if (ibv_query_port(context.get(), port.number, &state) != 0) continue;
        // An unspecified link layer is InfiniBand (ibv_query_port(3)), except under another transport: EFA's.
        port.infiniband =
            state.link_layer != IBV_LINK_LAYER_ETHERNET && device->transport_type == IBV_TRANSPORT_IB;
        port.active = state.state == IBV_PORT_ACTIVE;
        read_sysfs(port);
        choose_method(port);
        ports.push_back(std::move(port));
    }
}

bool counts_traffic(std::string_view name) {
    constexpr std::array endings{"_requests", "_req",  "_resp",  "_pkts",  "_packets",
                                 "_bytes",    "_data", "_sends", "_recvs", "lifespan"};
    const bool congestion = name.find("cnp") != name.npos || name.find("ecn") != name.npos;
    return !congestion && std::ranges::any_of(endings, [&](const char* end) { return name.ends_with(end); });
}

constexpr std::array counter_folders{"hw_counters", "counters"};

}  // namespace

std::string Port::name() const { return fmt::format("{}:{}", device, number); }

std::string Port::summary() const {
    std::string text = infiniband ? "InfiniBand, " : "";
    if (!netdev.empty()) text += netdev + ", ";
    if (bits_per_second) text += fmt::format("{:g} Gb/s, ", static_cast<double>(*bits_per_second) / 1e9);
    return text + (active ? "up" : "down");
}

std::string Port::extcap_name() const { return fmt::format("rdma-{}-{}", device, number); }

std::vector<Port> list_ports() {
    std::vector<Port> ports;
    const DeviceList list;
    for (ibv_device* device : list.devices()) add_ports(device, ports);
    std::ranges::stable_sort(ports, {}, &Port::device);
    return ports;
}

std::optional<Port> find_port(const std::vector<Port>& ports, std::string_view name) {
    for (const Port& port : ports) {
        if (name == port.device || name == port.name() || name == port.extcap_name()) return port;
    }
    return std::nullopt;
}

format::Counters read_error_counters(const Port& port) {
    format::Counters counters;
    for (const char* folder : counter_folders) {
        for (const fs::path& path : entries(port_folder(port) / folder)) {
            const std::string name = path.filename();
            if (counts_traffic(name)) continue;
            if (const auto value = read_value<std::uint64_t>(path)) counters.emplace(name, *value);
        }
    }
    return counters;
}

std::optional<std::uint64_t> read_counter(const Port& port, std::string_view name) {
    if (name.find('/') != std::string_view::npos) return std::nullopt;
    for (const char* folder : counter_folders) {
        if (const auto value = read_value<std::uint64_t>(port_folder(port) / folder / name)) return value;
    }
    return std::nullopt;
}

}  // namespace rdmascope::capture::verbs
