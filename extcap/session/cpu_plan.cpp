#include "extcap/session/cpu_plan.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

namespace rdmascope::extcap {

CpuPlan::CpuPlan() {
    sched_getaffinity(0, sizeof allowed_, &allowed_);
    rest_ = allowed_;
}

cpu_set_t CpuPlan::reserve(std::optional<int> wanted, const std::vector<int>& near) {
    std::vector<int> chosen;
    if (wanted) {
        if (!CPU_ISSET(*wanted, &allowed_)) {
            throw std::runtime_error(fmt::format("--cpu {}: this process may not run on that CPU.", *wanted));
        }
        chosen = {*wanted};
    } else {
        const auto is_free = [&](int cpu) { return cpu < CPU_SETSIZE && CPU_ISSET(cpu, &rest_); };
        std::ranges::copy_if(near, std::back_inserter(chosen), is_free);
        for (int cpu = 0; near.empty() && cpu < CPU_SETSIZE; ++cpu) {
            if (is_free(cpu)) chosen.push_back(cpu);
        }
        if (chosen.empty() || CPU_COUNT(&rest_) < 2) return allowed_;
        // Half of them, not one: the scheduler can then avoid a CPU that the host's own work keeps busy.
        // The upper half, because interrupts and housekeeping favour the first CPUs.
        chosen.erase(chosen.begin(), chosen.end() - std::max<std::ptrdiff_t>(1, std::ssize(chosen) / 2));
    }
    cpu_set_t cpus{};
    for (const int cpu : chosen) {
        CPU_SET(cpu, &cpus);
        CPU_CLR(cpu, &rest_);
    }
    return cpus;
}

void CpuPlan::leave_reserved() const {
    if (CPU_COUNT(&rest_) != 0) sched_setaffinity(0, sizeof rest_, &rest_);
}

void become_polling_thread(const cpu_set_t& cpus) {
    // Not a real-time policy: at line rate the thread never sleeps, and would starve the kernel's own
    // threads.
    constexpr int highest_priority = -20;
    sched_setaffinity(0, sizeof cpus, &cpus);
    setpriority(PRIO_PROCESS, gettid(), highest_priority);
}

}  // namespace rdmascope::extcap
