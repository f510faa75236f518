#include "extcap/session/cpu_plan.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace rdmascope::extcap {

CpuPlan::CpuPlan() {
    sched_getaffinity(0, sizeof allowed_, &allowed_);
    rest_ = allowed_;
}

cpu_set_t CpuPlan::reserve(int cpu) {
    if (!CPU_ISSET(cpu, &allowed_))
        throw std::runtime_error(fmt::format("--cpu {}: this process may not run on that CPU.", cpu));
    return take({cpu});
}

cpu_set_t CpuPlan::reserve_near(const std::vector<int>& near, std::size_t threads) {
    std::vector<int> free;
    const auto is_free = [&](int cpu) { return cpu < CPU_SETSIZE && CPU_ISSET(cpu, &rest_); };
    std::ranges::copy_if(near, std::back_inserter(free), is_free);
    for (int cpu = 0; near.empty() && cpu < CPU_SETSIZE; ++cpu) {
        if (is_free(cpu)) free.push_back(cpu);
    }
    if (free.size() < threads || std::cmp_less_equal(CPU_COUNT(&rest_), threads)) return allowed_;
    // Half of them, not one for each: the scheduler can then avoid a CPU that the host's own work keeps busy.
    // The upper half, because interrupts and housekeeping favour the first CPUs.
    return take({free.end() - static_cast<std::ptrdiff_t>(std::max(threads, free.size() / 2)), free.end()});
}

cpu_set_t CpuPlan::take(const std::vector<int>& chosen) {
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
