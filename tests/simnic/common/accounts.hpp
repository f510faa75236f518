// What the kernel allows a process: its privileges, its locked memory, and the failures of SIMNIC_FAIL.
#pragma once

#include <mutex>

#include "tests/simnic/common/settings.hpp"

namespace rdmascope::simnic {

class Accounts {
public:
    explicit Accounts(const Settings& settings) : check_privileges_(settings.check_privileges) {}

    /// The errno that SIMNIC_FAIL sets for this call, or 0.
    int fault(std::string_view verb);
    /// Whether the calling thread may use raw queues and flows.
    [[nodiscard]] bool may_sniff() const;
    [[nodiscard]] bool may_bind_counters() const;
    /// Charges memory to RLIMIT_MEMLOCK. Returns an errno value, or 0.
    int pin(std::size_t bytes);
    void unpin(std::size_t bytes);

    struct Pinned {
        /// An errno value, or 0.
        int error;
        std::size_t bytes;
    };
    /// Charges the pages of a range, and faults them in.
    Pinned pin_pages(void* address, std::size_t length, bool writable);

private:
    const bool check_privileges_;
    std::mutex mutex_;
    Faults faults_;
    std::size_t pinned_ = 0;
};

/// Keeps only what setuid() needs, which the C library repeats in every thread.
void drop_capabilities_of_this_thread();

}  // namespace rdmascope::simnic
