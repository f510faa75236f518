#include "tests/simnic/common/accounts.hpp"

#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace rdmascope::simnic {
namespace {

using CapabilitySets = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

bool has_capability(int capability) {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    CapabilitySets sets{};
    syscall(SYS_capget, &header, sets.data());
    return (sets.at(CAP_TO_INDEX(capability)).effective & CAP_TO_MASK(capability)) != 0;
}

}  // namespace

void drop_capabilities_of_this_thread() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    CapabilitySets sets{};
    syscall(SYS_capget, &header, sets.data());
    const std::uint32_t kept = sets[0].effective & (CAP_TO_MASK(CAP_SETUID) | CAP_TO_MASK(CAP_SETGID));
    sets = {{{kept, kept, 0}}};
    syscall(SYS_capset, &header, sets.data());
}

int Accounts::fault(std::string_view verb) {
    const std::lock_guard lock(mutex_);
    return faults_.take(verb);
}

bool Accounts::may_sniff() const { return !check_privileges_ || has_capability(CAP_NET_RAW); }

bool Accounts::may_bind_counters() const { return !check_privileges_ || has_capability(CAP_NET_ADMIN); }

int Accounts::pin(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (check_privileges_ && pinned_ + bytes > limit.rlim_cur && !has_capability(CAP_IPC_LOCK))
        return limit.rlim_cur == 0 ? EPERM : ENOMEM;
    pinned_ += bytes;
    return 0;
}

void Accounts::unpin(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    pinned_ -= bytes;
}

Accounts::Pinned Accounts::pin_pages(void* address, std::size_t length, bool writable) {
    const std::size_t page = sysconf(_SC_PAGESIZE);
    const std::size_t lead = reinterpret_cast<std::uintptr_t>(address) % page;
    const std::size_t bytes = (lead + length + page - 1) / page * page;
    if (const int error = pin(bytes)) return {error, 0};
    // Pinning faults every page in, and fails where there is none. EINVAL is a kernel before 5.14.
    if (madvise(static_cast<char*>(address) - lead, bytes,
                writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ) != 0 &&
        errno != EINVAL) {
        unpin(bytes);
        return {EFAULT, 0};
    }
    return {0, bytes};
}

}  // namespace rdmascope::simnic
