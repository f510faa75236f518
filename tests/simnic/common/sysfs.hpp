// A device's folder as the kernel lays it out under /sys/class/infiniband.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "tests/simnic/common/settings.hpp"
#include "tests/simnic/common/tally.hpp"

namespace rdmascope::simnic {

/// A new temporary folder that stands for /sys.
std::filesystem::path make_sysfs_root();

class Sysfs {
public:
    Sysfs(const std::filesystem::path& root, const Settings& settings, unsigned index);

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    [[nodiscard]] const std::string& netdev() const { return netdev_; }

    /// Brings the counter files up to date with all that has arrived.
    void set_counters(const Settings& settings, const Tally& sum, std::uint32_t link_downs);
    void set_link(bool up) const;
    /// `file` is relative to the device's folder, or absolute.
    void write(const std::filesystem::path& file, const std::string& text) const;

private:
    /// Does nothing for a counter that this adapter lacks.
    void set_counter(const std::string& name, std::uint32_t value);
    void add_counters(const Settings& settings);
    void add_netdev(const Settings& settings, unsigned index);

    struct Counter {
        std::filesystem::path file;
        std::uint32_t value;
    };
    std::filesystem::path path_;
    std::string netdev_;
    bool real_netdev_ = false;
    std::map<std::string, Counter> counters_;
};

}  // namespace rdmascope::simnic
