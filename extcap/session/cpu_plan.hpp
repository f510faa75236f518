// Which CPUs the threads run on. A polling thread that loses its CPU for three milliseconds loses packets.
#pragma once

#include <sched.h>

#include <vector>

namespace rdmascope::extcap {

class CpuPlan {
public:
    CpuPlan();

    /// For one more polling thread. Throws if the process may not use that CPU.
    cpu_set_t reserve(int cpu);
    /// For the polling threads of one device, together: a share of the CPUs `near` it.
    cpu_set_t reserve_near(const std::vector<int>& near, std::size_t threads);
    /// Moves the calling thread, and so those that it starts, off the reserved CPUs.
    void leave_reserved() const;

private:
    cpu_set_t take(const std::vector<int>& chosen);

    cpu_set_t allowed_{};
    cpu_set_t rest_{};
};

/// Moves the calling thread to `cpus`, and raises its priority if it may.
void become_polling_thread(const cpu_set_t& cpus);

}  // namespace rdmascope::extcap
