// rdmadump holds the few capabilities that setting up a capture needs, and only for that long.
#pragma once

#include <cstdint>

namespace rdmascope::extcap::health {

enum class Capability : std::uint8_t {
    /// Sniffer flows and packet sockets.
    net_raw,
    /// A ring larger than `ulimit -l`.
    ipc_lock,
    /// A drop counter of our own.
    net_admin,
    /// A high priority for the polling thread.
    sys_nice,
};

/// Call first in main(), before any thread exists or any file is opened. However the program was installed,
/// it then is the user who started it, with at most those four capabilities added. Throws std::system_error.
void become_caller();
/// For a child process: it keeps the caller's own rights, and none of those that were added.
void drop_added_capabilities();
/// Call next, still before any thread exists. Even root then has only those four, and its rights to files.
void limit_privileges();

/// Gives those four up for good, in the calling thread and in those that it starts later. Rights to
/// files that are the caller's own, such as root's, stay. Throws std::system_error.
void drop_capabilities();

bool has_capability(Capability capability);

}  // namespace rdmascope::extcap::health
