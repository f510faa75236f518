// Builds the payloads of storage protocols and of NCCL. It shares no code with dissector/wire.
#pragma once

#include "tests/support/frames.hpp"

namespace rdmascope::testing {

enum class Storage : std::uint8_t { nvme, nfs_3, nfs_4, smb, iser };
enum class Verb : std::uint8_t { read, write, waits_for_event };

/// The payload of a command. A write carries `user_data`, which is 0xdd throughout.
Bytes storage_command(Storage protocol, std::uint32_t id, Verb verb, std::uint32_t user_data = 0);
/// With `fails`, its status is the protocol's own for a bad disk.
Bytes storage_reply(Storage protocol, std::uint32_t id, Verb verb, bool fails = false);
/// SMB's "I will answer later".
Bytes smb_interim_reply(std::uint32_t id);

struct Clearance {
    std::uint64_t address = 0;
    std::uint32_t size = 0;
    std::uint32_t rank = 0;
    std::uint64_t index = 1;
    /// NCCL 2.18, 2.20, 2.27 or 2.30.
    unsigned minor_version = 20;
};

Draft clear_to_send(const Sender& receiver, std::uint32_t psn, const Clearance& clearance);

}  // namespace rdmascope::testing
