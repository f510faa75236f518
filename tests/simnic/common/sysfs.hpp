// A device's folder as the kernel lays it out under /sys/class/infiniband.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <string>

#include "tests/simnic/common/settings.hpp"
#include "tests/simnic/common/tally.hpp"

namespace rdmascope::simnic {

/// A new temporary folder that stands for /sys.
std::filesystem::path make_sysfs_root();

/// Three virtual functions, and the uplink.
inline constexpr std::uint8_t switchdev_ports = 4;

class Sysfs {
public:
    Sysfs(const std::filesystem::path& root, const Settings& settings, unsigned index);

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    [[nodiscard]] const std::string& netdev() const { return netdev_; }

    /// Brings the counter files up to date with all that has arrived.
    void set_counters(const Settings& settings, const Tally& sum, std::uint32_t link_downs);
    /// For any thread: the port's hw_counters as the files have them, and the sniffer's share of
    /// out_of_buffer.
    [[nodiscard]] std::map<std::string, std::uint32_t> hardware_counters() const;
    [[nodiscard]] std::uint32_t sniffers_drops() const;
    void set_link(bool up) const;
    /// `file` is relative to the device's folder, or absolute.
    void write(const std::filesystem::path& file, const std::string& text) const;

private:
    /// Does nothing for a counter that this adapter lacks.
    void set_counter(const std::string& name, std::uint32_t value);
    void add_counters(const Settings& settings);
    void add_netdev(const Settings& settings, unsigned index);
    void add_addresses(const Settings& settings, unsigned index) const;
    void add_switch();

    struct Counter {
        /// Empty if sysfs hides it.
        std::filesystem::path file;
        std::uint32_t value;
        bool is_of_hardware;
    };
    std::filesystem::path path_;
    std::string netdev_;
    bool real_netdev_ = false;
    mutable std::mutex counters_mutex_;
    std::map<std::string, Counter> counters_;
    std::uint32_t sniffers_drops_ = 0;
};

}  // namespace rdmascope::simnic
