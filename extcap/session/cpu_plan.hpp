// Which CPUs the threads run on. A polling thread that loses its CPU for three milliseconds loses packets.
#pragma once

#include <sched.h>

#include <optional>
#include <vector>

namespace rdmascope::extcap {

class CpuPlan {
public:
    CpuPlan();

    /// The CPUs for one more polling thread: `wanted`, or a share of those `near` its device.
    /// Throws if the process may not use `wanted`.
    cpu_set_t reserve(std::optional<int> wanted, const std::vector<int>& near);
    /// Moves the calling thread, and so those that it starts, off the reserved CPUs.
    void leave_reserved() const;

private:
    cpu_set_t allowed_{};
    cpu_set_t rest_{};
};

/// Moves the calling thread to `cpus`, and raises its priority if it may.
void become_polling_thread(const cpu_set_t& cpus);

}  // namespace rdmascope::extcap
