#include "tests/simnic/common/sysfs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <net/if.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

namespace rdmascope::simnic {
namespace fs = std::filesystem;

fs::path make_sysfs_root() {
    std::string folder = fs::temp_directory_path() / "simnic-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) misuse("cannot make " + folder);
    return folder;
}

Sysfs::Sysfs(const fs::path& root, const Settings& settings, unsigned index)
    : path_(root / "class/infiniband" / settings.devices[index]),
      netdev_(settings.netdev.empty() ? fmt::format("simnic{}", index) : settings.netdev) {
    const Profile& profile = settings.profile;
    const std::string& name = settings.devices[index];
    write("node_type", "1: CA");
    write("ports/1/link_layer", profile.infiniband ? "InfiniBand" : "Ethernet");
    write("ports/1/rate", "100 Gb/sec (4X EDR)");
    if (name.starts_with("rxe") || name.ends_with("siw")) {
        // A software device has no PCI function, only the netdev that it runs on. Soft iWARP names no parent.
        if (name.starts_with("rxe")) write("parent", netdev_);
        real_netdev_ = true;
    } else {
        write("fw_ver", "16.35.2000");
        write("device/numa_node", std::to_string(settings.numa_node));
        write("device/local_cpulist", fmt::format("0-{}", std::thread::hardware_concurrency() - 1));
        const fs::path driver = root / "bus/pci/drivers" / profile.driver;
        fs::create_directories(driver);
        fs::create_directory_symlink(driver, path_ / "device/driver");
        add_netdev(settings, index);
    }
    settings.host == HostKind::switchdev ? add_switch() : add_addresses(settings, index);
    add_counters(settings);
    set_link(!settings.link_down);
}

/// Those of the generated traffic's first requester. The table ends with an empty entry.
void Sysfs::add_addresses(const Settings& settings, unsigned index) const {
    const unsigned number = 2 * index + 1;
    write("ports/1/gids/0", fmt::format("fe80:0000:0000:0000:0200:00ff:fe00:{:04x}", number));
    if (settings.profile.infiniband) {
        write("ports/1/gid_attrs/types/0", "IB/RoCE v1");
        write("ports/1/gids/1", "fe80:0000:0000:0000:0000:0000:0000:0000");
        write("ports/1/lid", fmt::format("{:#x}", number));
        return;
    }
    write("ports/1/gids/1", fmt::format("0000:0000:0000:0000:0000:ffff:c000:02{:02x}", number));
    write("ports/1/gids/2", "0000:0000:0000:0000:0000:0000:0000:0000");
    for (const std::string entry : {"0", "1"}) {
        write("ports/1/gid_attrs/types/" + entry, "RoCE v2");
        write("ports/1/gid_attrs/ndevs/" + entry, netdev_);
    }
}

void Sysfs::add_switch() {
    write(fs::path("device/net") / netdev_ / "phys_port_name", "p0");
    write(fmt::format("ports/{}/rate", switchdev_ports), "100 Gb/sec (4X EDR)");
    for (int function = 0; function + 1 < switchdev_ports; ++function) {
        write(fmt::format("device/net/rep{}/phys_port_name", function), fmt::format("pf0vf{}", function));
        write(fmt::format("device/virtfn{}/infiniband/mlx5_{}/node_type", function, function + 2), "1: CA");
    }
}

void Sysfs::add_netdev(const Settings& settings, unsigned index) {
    const fs::path folder = path_ / "device/net" / netdev_;
    // device/net shows only the reader's own namespace.
    real_netdev_ = settings.host == HostKind::container;
    if (real_netdev_) return;
    real_netdev_ = if_nametoindex(netdev_.c_str()) != 0;
    if (real_netdev_) {
        fs::create_directories(folder.parent_path());
        fs::create_directory_symlink("/sys/class/net/" + netdev_, folder);
        return;
    }
    write(folder / "mtu", std::to_string(settings.mtu));
    write(folder / "address", fmt::format("02:00:00:00:00:{:02x}", 2 * index + 1));
    write(folder / "dev_port", "0");
    write(folder / "speed", "100000");
    if (settings.host == HostKind::bond) write(folder / "bonding/slaves", "member0 member1");
}

void Sysfs::add_counters(const Settings& settings) {
    const auto add = [&](const char* folder, const char* name, std::uint32_t value) {
        if (std::ranges::count(settings.missing_counters, name) != 0) return;
        const bool is_of_hardware = std::string_view(folder) == "hw_counters";
        const fs::path owner = is_of_hardware && settings.host == HostKind::switchdev ? "" : "ports/1";
        const bool is_hidden = is_of_hardware && settings.host == HostKind::container;
        counters_[name] = {is_hidden ? "" : owner / folder / name, ~value, is_of_hardware};
        set_counter(name, value);
    };
    for (const char* name : {"link_downed", "port_rcv_errors", "port_xmit_discards", "symbol_error"}) {
        add("counters", name, 0);
    }
    if (!settings.profile.has_out_of_buffer) return;
    add("hw_counters", "out_of_buffer", settings.counter_start);
    for (const char* name : {"duplicate_request", "implied_nak_seq_err", "local_ack_timeout_err",
                             "np_cnp_sent", "np_ecn_marked_roce_packets", "out_of_sequence", "packet_seq_err",
                             "req_cqe_error", "resp_cqe_error", "rnr_nak_retry_err", "roce_adp_retrans",
                             "rp_cnp_handled", "rx_icrc_encapsulated", "rx_write_requests"}) {
        add("hw_counters", name, 0);
    }
    add("hw_counters", "lifespan", 10);
}

void Sysfs::set_counters(const Settings& settings, const Tally& sum, std::uint32_t link_downs) {
    std::map<std::string, std::uint32_t> values{
        {"out_of_buffer", settings.counter_start + (settings.counter_stuck ? 0 : sum.out_of_buffer)},
        {"packet_seq_err", sum.naks},
        {"link_downed", link_downs}};
    for (const std::string& counter : settings.rising_counters)
        values[counter] += sum.offered / settings.rise_every;
    const std::lock_guard lock(counters_mutex_);
    for (const auto& [counter, value] : values) set_counter(counter, value);
    sniffers_drops_ = settings.counter_stuck ? 0 : sum.out_of_buffer;
}

std::map<std::string, std::uint32_t> Sysfs::hardware_counters() const {
    const std::lock_guard lock(counters_mutex_);
    std::map<std::string, std::uint32_t> values;
    for (const auto& [name, counter] : counters_) {
        if (counter.is_of_hardware) values[name] = counter.value;
    }
    return values;
}

std::uint32_t Sysfs::sniffers_drops() const {
    const std::lock_guard lock(counters_mutex_);
    return sniffers_drops_;
}

void Sysfs::set_counter(const std::string& name, std::uint32_t value) {
    const auto counter = counters_.find(name);
    if (counter == counters_.end() || counter->second.value == value) return;
    counter->second.value = value;
    // The file keeps its size, so that a reader never meets half a number.
    if (!counter->second.file.empty()) write(counter->second.file, fmt::format("{:<10}", value));
}

void Sysfs::set_link(bool up) const {
    write("ports/1/state", up ? "4: ACTIVE" : "1: DOWN");
    write("ports/1/phys_state", up ? "5: LinkUp" : "3: Disabled");
    if (!real_netdev_) write(fs::path("device/net") / netdev_ / "operstate", up ? "up" : "down");
}

// In place, since a reader may keep the file open, as it can in sysfs.
void Sysfs::write(const fs::path& file, const std::string& text) const {
    const fs::path full = path_ / file;
    const std::string line = text + '\n';
    std::error_code already_there;
    fs::create_directories(full.parent_path(), already_there);
    const int descriptor = open(full.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    if (descriptor < 0 && errno == EACCES) return;  // The program has become another user.
    if (descriptor < 0 || ::write(descriptor, line.data(), line.size()) < 0 ||
        ftruncate(descriptor, static_cast<off_t>(line.size())) != 0) {
        misuse("cannot write " + full.string());
    }
    close(descriptor);
}

}  // namespace rdmascope::simnic
