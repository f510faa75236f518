#include "extcap/health/privileges.hpp"

#include <sys/auxv.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <span>
#include <system_error>
#include <type_traits>
#include <vector>

namespace rdmascope::extcap::health {
namespace {

using CapabilitySets = std::unique_ptr<std::remove_pointer_t<cap_t>, int (*)(void*)>;

/// In the order of Capability.
constexpr std::array for_capture{CAP_NET_RAW, CAP_IPC_LOCK, CAP_NET_ADMIN, CAP_SYS_NICE};
constexpr std::array for_files{CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH};

void check(bool succeeded) {
    if (!succeeded) throw std::system_error(errno, std::generic_category(), "cannot give up privileges");
}

bool holds(cap_value_t capability, cap_flag_t set) {
    const CapabilitySets current(cap_get_proc(), cap_free);
    cap_flag_value_t value = CAP_CLEAR;
    return current && cap_get_flag(current.get(), capability, set, &value) == 0 && value == CAP_SET;
}

/// Those of `wanted` that are permitted become effective, and the others go.
void keep_only(std::span<const cap_value_t> wanted) {
    const CapabilitySets kept(cap_init(), cap_free);
    check(kept != nullptr);
    for (const cap_value_t capability : wanted) {
        if (!holds(capability, CAP_PERMITTED)) continue;
        for (const cap_flag_t set : {CAP_PERMITTED, CAP_EFFECTIVE})
            check(cap_set_flag(kept.get(), set, 1, &capability, CAP_SET) == 0);
    }
    check(cap_set_proc(kept.get()) == 0);
}

/// With these libibverbs loads code or opens files of the caller's choosing. It distrusts some of them in a
/// set-user-ID program, but does not notice file capabilities.
void forget_library_settings() {
    for (const char* name :
         {"RDMAV_DRIVERS", "IBV_DRIVERS", "SYSFS_PATH", "VERBS_LOG_FILE", "MLX5_DEBUG_FILE"})
        unsetenv(name);
}

/// By file capabilities, set-user-ID or set-group-ID.
bool has_added_rights() { return getauxval(AT_SECURE) != 0; }

void keep_what_a_capture_needs() {
    std::vector<cap_value_t> wanted(for_capture.begin(), for_capture.end());
    // An ambient capability comes from the caller, and never from how this program was installed.
    for (const cap_value_t capability : for_files) {
        if (getuid() == 0 || cap_get_ambient(capability) > 0) wanted.push_back(capability);
    }
    keep_only(wanted);
}

}  // namespace

void become_caller() {
    if (!has_added_rights()) return;
    forget_library_settings();
    const uid_t user = getuid();
    const gid_t group = getgid();
    if (getegid() != group) check(setresgid(group, group, group) == 0);
    if (geteuid() != user) {
        check(prctl(PR_SET_KEEPCAPS, 1L, 0L, 0L, 0L) == 0);
        check(setresuid(user, user, user) == 0);
    }
    keep_what_a_capture_needs();
}

void drop_added_capabilities() {
    if (has_added_rights()) drop_capabilities();
}

void limit_privileges() {
    keep_what_a_capture_needs();
    // Or root would get everything back by starting a program.
    check(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0);
}

void drop_capabilities() { keep_only(for_files); }

bool has_capability(Capability capability) {
    return holds(for_capture.at(static_cast<std::size_t>(capability)), CAP_EFFECTIVE);
}

}  // namespace rdmascope::extcap::health
