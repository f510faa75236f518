// The simulated kernel: the devices, their sysfs tree, the privilege checks and the report.
#pragma once

#include <sys/types.h>

#include <thread>

#include "tests/simnic/common/accounts.hpp"
#include "tests/simnic/common/report.hpp"
#include "tests/simnic/device.hpp"

namespace rdmascope::simnic {

class Host : public Accounts {
public:
    /// Made on first use, from the environment.
    static Host& get();
    /// Starts afresh, for tests of the adapter itself. No handle may be in use.
    static void reset();

    explicit Host(Settings settings = read_settings());
    ~Host();

    [[nodiscard]] const std::vector<std::unique_ptr<Device>>& devices() const { return devices_; }

    /// From the first flow on, a thread calls `publish` as often as the kernel refreshes its counters.
    void start_publishing();
    /// Writes the counters and the report. Hold no device's mutex.
    void publish();

private:
    void publish_regularly();
    void write_report(Report::When when = Report::When::now);

    const Settings settings_;
    const pid_t process_;
    std::filesystem::path root_ = make_sysfs_root();
    std::vector<std::unique_ptr<Device>> devices_;

    std::mutex publishing_mutex_;
    Report report_{settings_.report};
    std::once_flag started_;
    std::atomic<bool> stopping_ = false;
    std::thread publisher_;
};

/// How the verbs that return a handle fail.
inline std::nullptr_t refuse(int error) {
    errno = error;
    return nullptr;
}

}  // namespace rdmascope::simnic
