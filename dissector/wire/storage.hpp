// The commands and replies of storage protocols, as the first bytes of a SEND show them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dissector/wire/packet.hpp"

namespace rdmascope::wire {

enum class StorageProtocol : std::uint8_t { nvme, nfs, smb, iser };

/// An operation is the protocol's own code for it, plus one of these.
namespace storage_operation {
inline constexpr std::uint16_t nvme_admin = 0x100, nvme_fabrics = 0x200;
inline constexpr std::uint16_t nfs_4 = 0x100, other_rpc_program = 0x200;
/// The capture lacks the bytes that name it, or they are encrypted.
inline constexpr std::uint16_t unknown = 0xffff;
}  // namespace storage_operation

/// Failures below NFS. The layer's own code is added to these.
namespace rpc_status {
inline constexpr std::uint32_t transport_error = 0x100'0000, denied = 0x200'0000, not_accepted = 0x300'0000;
}  // namespace rpc_status

struct StorageMessage {
    enum class Role : std::uint8_t {
        command,
        reply,
        /// The bytes that tell the two apart are missing.
        either,
        /// It neither begins nor ends a command, as SMB's interim response.
        other,
    };

    StorageProtocol protocol{};
    Role role{};
    /// A reply repeats that of its command.
    std::uint64_t id = 0;
    std::uint16_t operation = storage_operation::unknown;
    /// Of a reply, if it is in view. 0 is success.
    std::optional<std::uint32_t> status;
    /// The bytes at the start of the payload that say all this. None of them is user data.
    std::uint32_t header_length = 0;
    /// Other traffic cannot have these bytes by chance. An NVMe completion, for one, is any 16 bytes.
    bool is_unmistakable = false;

    bool operator==(const StorageMessage&) const = default;
};

/// For the first packet of a SEND.
std::optional<StorageMessage> parse_storage(const Packet& packet);

/// Whether it reads, writes or flushes data.
bool moves_data(StorageProtocol protocol, std::uint16_t operation);
/// Whether the server replies only when something happens, which may be never.
bool stays_open(StorageProtocol protocol, std::uint16_t operation);
/// False for a status that is an ordinary answer, such as "no such file".
bool is_failure(StorageProtocol protocol, std::uint16_t operation, std::uint32_t status);

/// "nvme", "nfs", "smb" or "iser".
std::string_view name(StorageProtocol protocol);
/// "NVMe-oF", "NFS/RDMA", "SMB Direct" or "iSER".
std::string_view title(StorageProtocol protocol);
/// "read", "getattr", "admin_0xc1". Several codes may have one name.
std::string operation_name(StorageProtocol protocol, std::uint16_t operation);
/// "unrecovered read error (0x281)".
std::string status_name(StorageProtocol protocol, std::uint32_t status);

}  // namespace rdmascope::wire
