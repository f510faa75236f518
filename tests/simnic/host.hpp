// The simulated kernel: the devices, their sysfs tree, the privilege checks and the report.
#pragma once

#include <sys/types.h>

#include <thread>

#include "tests/simnic/device.hpp"

namespace rdmascope::simnic {

class Host {
public:
    /// Made on first use, from the environment.
    static Host& get();
    /// Starts afresh, for tests of the adapter itself. No handle may be in use.
    static void reset();

    Host();
    ~Host();

    [[nodiscard]] const std::vector<std::unique_ptr<Device>>& devices() const { return devices_; }

    /// The errno that SIMNIC_FAIL sets for this call, or 0.
    int fault(std::string_view verb);
    /// Whether the calling thread may use raw queues and flows.
    [[nodiscard]] bool may_sniff() const;
    /// Charges memory to RLIMIT_MEMLOCK; false if that is exceeded.
    bool pin(std::size_t bytes);
    void unpin(std::size_t bytes);

    /// From the first flow on, a thread calls `publish` as often as the kernel refreshes its counters.
    void start_publishing();
    /// Writes the counters and the report. Hold no device's mutex.
    void publish();

private:
    enum class Report { now, once_finished };

    void publish_regularly();
    void write_report(Report when = Report::now);

    const Settings settings_ = read_settings();
    const pid_t process_;
    std::filesystem::path root_;
    std::vector<std::unique_ptr<Device>> devices_;

    std::mutex accounts_mutex_;
    Faults faults_;
    std::size_t pinned_ = 0;

    std::mutex publishing_mutex_;
    std::string last_report_;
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
