// A device's folder as the kernel lays it out under /sys/class/infiniband.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "tests/simnic/settings.hpp"

namespace rdmascope::simnic {

class Sysfs {
public:
    Sysfs(const std::filesystem::path& root, const Settings& settings, unsigned index);

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    [[nodiscard]] const std::string& netdev() const { return netdev_; }

    /// Does nothing for a counter that this adapter lacks.
    void set_counter(const std::string& name, std::uint32_t value);
    void set_link(bool up) const;

private:
    void write(const std::filesystem::path& file, const std::string& text) const;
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
