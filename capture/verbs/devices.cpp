#include "capture/verbs/devices.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <fstream>
#include <iterator>
#include <system_error>

#include "capture/ibdump/minder.hpp"
#include "capture/system/sysfs.hpp"
#include "capture/verbs/failure.hpp"
#include "capture/verbs/handles.hpp"
#include "capture/verbs/netlink.hpp"

namespace rdmascope::capture::verbs {
namespace {

namespace fs = std::filesystem;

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

/// The name may be one of another network namespace.
std::string netdev_by_sysfs(const Port& port) {
    if (auto parent = read_value<std::string>(port.sysfs / "parent")) return *parent;
    if (auto of_gid = read_value<std::string>(port.folder() / "gid_attrs/ndevs/0")) return *of_gid;
    for (const fs::path& netdev : entries(port.sysfs / "device/net")) {
        // The uplink is "p0". The representors of its functions are "pf0vf1" and the like.
        const std::string label = read_value<std::string>(netdev / "phys_port_name").value_or("");
        if (port.is_switchdev ? !label.empty() && !label.starts_with("pf")
                              : read_value<int>(netdev / "dev_port").value_or(0) == port.number - 1)
            return netdev.filename();
    }
    return {};
}

/// Netlink names the netdev only to its own namespace. But of a bond it may name a member, so sysfs goes
/// first.
void find_netdev(Port& port) {
    port.netdev = netdev_by_sysfs(port);
    if (!port.device_index || port.infiniband) return;
    NetlinkRequest request(RDMA_NLDEV_CMD_PORT_GET, *port.device_index, port.number);
    const std::optional<Attributes> reply = request.ask(open_rdma_netlink());
    if (!reply) return;
    const std::optional<std::string> own = reply->text(RDMA_NLDEV_ATTR_NDEV_NAME);
    port.has_netdev_elsewhere = !own && !port.netdev.empty();
    if (!own || port.netdev.empty()) port.netdev = own.value_or("");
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
    find_netdev(port);
    if (!port.netdev.empty()) {
        const fs::path of_device = port.sysfs / "device/net" / port.netdev;
        const fs::path netdev = fs::exists(of_device) ? of_device : "/sys/class/net" / fs::path(port.netdev);
        port.mtu = read_value<std::uint32_t>(netdev / "mtu");
        port.bond = fs::exists(netdev / "bonding");
        port.bond_members = read_bond_members(netdev);
        add_upper_netdevs(netdev, port.upper_netdevs);
    }
    port.bond |= port.device.find("_bond_") != std::string::npos;
    if (const auto gigabits = read_value<double>(port.folder() / "rate"); gigabits && port.active) {
        port.bits_per_second = static_cast<std::uint64_t>(*gigabits * 1e9);
    }
    if (const auto node = read_value<int>(port.sysfs / "device/numa_node"); node >= 0) port.numa_node = node;
    port.local_cpus = read_cpu_list(port.sysfs / "device/local_cpulist");
}

std::string switchdev_obstacle(const Port& port) {
    constexpr std::size_t most_named = 8;
    std::vector<std::string> devices;
    for (const fs::path& function : entries(port.sysfs / "device")) {
        if (!function.filename().string().starts_with("virtfn")) continue;
        for (const fs::path& device : entries(function / "infiniband")) devices.push_back(device.filename());
    }
    const bool has_more = devices.size() > most_named;
    if (has_more) devices.resize(most_named);
    return fmt::format(
        "The adapter is in switchdev mode, and this device only stands for its switch. Capture on the device "
        "of "
        "the virtual function that has the traffic{}{}{}.",
        devices.empty() ? ", in the guest or container that uses it" : ": ", fmt::join(devices, ", "),
        has_more ? ", ..." : "");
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
            "{} has no sniffer flow. {}", port.driver,
            port.has_netdev_elsewhere
                ? "Its traffic crosses a network interface in another network namespace: run rdmadump there."
                : "Give -i the network interface that `rdma link` shows for it.");
    } else if (port.is_switchdev) {
        port.method = Method::none;
        port.obstacle = switchdev_obstacle(port);
    } else if (port.infiniband && port.driver == "mlx5" && ibdump::find_program()) {
        port.method = Method::ibdump;
        port.obstacle = "It goes through ibdump, which needs root and does not count its drops.";
    } else if (port.infiniband && port.driver != "mlx4") {
        port.method = Method::none;
        port.obstacle =
            "Verbs can sniff an InfiniBand port only on ConnectX-3. For later NVIDIA adapters, install "
            "ibdump in "
            "/usr/bin or /usr/local/bin, and rdmadump will use it.";
    } else if (std::ranges::count(without_flows, port.driver) != 0) {
        port.method = Method::none;
        port.obstacle = fmt::format(
            "{} has no sniffer flow, and RDMA bypasses the network interface. "
            "Capture on a switch's mirror port.",
            port.driver);
    }
}

/// Such a device has a port for each function of the embedded switch, and they have no GIDs.
bool is_switchdev(ibv_context* context, const Port& port, const ibv_device_attr& device) {
    ibv_port_attr first{};
    return port.driver == "mlx5" && device.phys_port_cnt > 1 && ibv_query_port(context, 1, &first) == 0 &&
           first.link_layer == IBV_LINK_LAYER_ETHERNET && first.gid_tbl_len == 0;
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
    if (const int index = ibv_get_device_index(device); index >= 0) common.device_index = index;
    common.is_switchdev = is_switchdev(context.get(), common, attributes);
    // The uplink is the last port.
    for (int number = common.is_switchdev ? attributes.phys_port_cnt : 1; number <= attributes.phys_port_cnt;
         ++number) {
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

}  // namespace

std::uint32_t Port::buffer_mtu() const {
    // The netdev's MTU may be raised during the capture, and a mirror port hears other hosts' packets.
    constexpr std::uint32_t longest_roce = 4200, jumbo = 9216;
    return std::max(mtu.value_or(jumbo), longest_roce);
}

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
        if (port.is_switchdev && name.starts_with(port.device + ':')) return port;
    }
    return std::nullopt;
}

std::vector<std::string> read_bond_members(const fs::path& netdev) {
    std::ifstream list(netdev / "bonding/slaves");
    return {std::istream_iterator<std::string>(list), {}};
}

}  // namespace rdmascope::capture::verbs
