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
    if (!profile.infiniband) write("ports/1/gid_attrs/ndevs/0", netdev_);
    add_counters(settings);
    set_link(!settings.link_down);
}

void Sysfs::add_netdev(const Settings& settings, unsigned index) {
    const fs::path folder = path_ / "device/net" / netdev_;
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
}

void Sysfs::add_counters(const Settings& settings) {
    const auto add = [&](const char* folder, const char* name, std::uint32_t value) {
        if (std::ranges::count(settings.missing_counters, name) != 0) return;
        counters_[name] = {fs::path("ports/1") / folder / name, ~value};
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
    write("ports/1/hw_counters/lifespan", "10");
}

void Sysfs::set_counters(const Settings& settings, const Tally& sum, std::uint32_t link_downs) {
    std::map<std::string, std::uint32_t> values{
        {"out_of_buffer", settings.counter_start + (settings.counter_stuck ? 0 : sum.out_of_buffer)},
        {"packet_seq_err", sum.naks},
        {"link_downed", link_downs}};
    for (const std::string& counter : settings.rising_counters)
        values[counter] += sum.offered / settings.rise_every;
    for (const auto& [counter, value] : values) set_counter(counter, value);
}

void Sysfs::set_counter(const std::string& name, std::uint32_t value) {
    const auto counter = counters_.find(name);
    if (counter == counters_.end() || counter->second.value == value) return;
    counter->second.value = value;
    // The file keeps its size, so that a reader never meets half a number.
    write(counter->second.file, fmt::format("{:<10}", value));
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
