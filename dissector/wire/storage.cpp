#include "dissector/wire/storage.hpp"

#include "dissector/wire/rpc.hpp"

namespace rdmascope::wire {
namespace {

using boost::endian::load_little_u16, boost::endian::load_little_u32, boost::endian::load_little_u64;
using Role = StorageMessage::Role;

/// Admin and I/O commands share their opcodes. An I/O command names one namespace, but a flush may name all.
std::uint16_t nvme_operation(const std::uint8_t* command) {
    constexpr std::uint8_t fabrics = 0x7f, flush = 0x00, identify = 0x06, get_features = 0x0a;
    constexpr std::uint32_t all_namespaces = ~std::uint32_t{0};
    const std::uint8_t opcode = command[0];
    if (opcode == fabrics) return storage_operation::nvme_fabrics + command[4];
    const std::uint32_t nsid = load_little_u32(command + 4);
    const bool is_admin = nsid == 0 || (nsid == all_namespaces && opcode != flush) || opcode == identify ||
                          opcode == get_features;
    return (is_admin ? storage_operation::nvme_admin : 0) + opcode;
}

std::optional<StorageMessage> parse_nvme_command(Bytes bytes, std::uint32_t length) {
    constexpr std::uint32_t command_length = 64;
    constexpr std::size_t metadata_pointer_at = 16, sgl_type_at = 39;
    // Fabrics commands always use an SGL. The two low bits join fused commands.
    constexpr std::uint8_t uses_sgl = 0x40, not_fuse = 0xfc;
    // Keyed, keyed with invalidation, in the capsule, and a list of keyed ones in the capsule.
    constexpr std::array<std::uint8_t, 4> sgl_types{0x40, 0x4f, 0x01, 0x31};
    if (length < command_length || bytes.size() <= sgl_type_at || (bytes[1] & not_fuse) != uses_sgl ||
        be64(&bytes[metadata_pointer_at]) != 0 || std::ranges::count(sgl_types, bytes[sgl_type_at]) == 0)
        return std::nullopt;
    return StorageMessage{.protocol = StorageProtocol::nvme,
                          .role = Role::command,
                          .id = load_little_u16(&bytes[2]),
                          .operation = nvme_operation(bytes.data()),
                          .header_length = command_length};
}

std::optional<StorageMessage> parse_nvme_completion(Bytes bytes, const Packet& packet) {
    constexpr std::uint32_t completion_length = 16, type_and_code = 0x7ff;
    if (packet.payload_length != completion_length || bytes.size() != completion_length ||
        !packet.info.ends_message())
        return std::nullopt;
    return StorageMessage{.protocol = StorageProtocol::nvme,
                          .role = Role::reply,
                          .id = load_little_u16(&bytes[12]),
                          .status = load_little_u16(&bytes[14]) >> 1 & type_and_code,
                          .header_length = completion_length};
}

/// [MS-SMBD] 2.2.3, and the SMB2 header of [MS-SMB2] 2.2.1 behind it. A chain counts as its first command.
std::optional<StorageMessage> parse_smb(Bytes bytes) {
    constexpr std::uint32_t data_at = 24, header_length = 64, up_to_message_id = 32, magic = 0xfe534d42;
    constexpr std::uint32_t from_server = 1, is_async = 2, status_pending = 0x103;
    constexpr std::uint16_t cancel = 0x0c, oplock_break = 0x12;
    if (bytes.size() < data_at + up_to_message_id || load_little_u32(&bytes[12]) != data_at ||
        be32(&bytes[data_at]) != magic || load_little_u16(&bytes[data_at + 4]) != header_length)
        return std::nullopt;
    const std::uint8_t* const header = &bytes[data_at];
    const std::uint16_t command = load_little_u16(header + 12);
    const std::uint32_t flags = load_little_u32(header + 16), status = load_little_u32(header + 8);
    StorageMessage message{.protocol = StorageProtocol::smb,
                           .role = command == cancel ? Role::other : Role::command,
                           .id = load_little_u64(header + 24),
                           .operation = command <= oplock_break ? command : storage_operation::unknown,
                           .header_length = data_at + header_length,
                           .is_unmistakable = true};
    if ((flags & from_server) != 0) {
        message.role = (flags & is_async) != 0 && status == status_pending ? Role::other : Role::reply;
        message.status = status;
    }
    return message;
}

/// RFC 7145 section 9, and the SCSI Command or SCSI Response PDU of RFC 7143 behind it.
std::optional<StorageMessage> parse_iser(Bytes bytes, std::uint32_t length) {
    constexpr std::uint32_t pdu_at = 28, pdu_length = 48, task_tag_at = 16, cdb_at = 32;
    constexpr std::uint8_t control_pdu = 0x10, not_stag_flags = 0xf3, not_immediate = 0xbf;
    constexpr std::uint8_t scsi_command = 0x01, scsi_response = 0x21, final_bit = 0x80;
    if (length < pdu_at + pdu_length || bytes.size() <= pdu_at + cdb_at ||
        (bytes[0] & not_stag_flags) != control_pdu || low24(bytes.data()) != 0)
        return std::nullopt;
    const std::uint8_t* const pdu = &bytes[pdu_at];
    StorageMessage message{.protocol = StorageProtocol::iser,
                           .id = be32(pdu + task_tag_at),
                           .header_length = pdu_at + pdu_length};
    if ((pdu[0] & not_immediate) == scsi_command && be16(pdu + 2) == 0) {
        message.role = Role::command;
        message.operation = pdu[cdb_at];
    } else if (pdu[0] == scsi_response && (pdu[1] & final_bit) != 0) {
        message.role = Role::reply;
        // The SCSI status counts only if the target's response is 0.
        message.status = pdu[2] != 0 ? pdu[2] << 8 : pdu[3];
    } else {
        return std::nullopt;
    }
    return message;
}

}  // namespace

std::optional<StorageMessage> parse_storage(const Packet& packet) {
    const Bytes bytes = packet.payload();
    if (auto message = parse_nvme_completion(bytes, packet)) return message;
    if (auto message = parse_smb(bytes)) return message;
    // An XID can make RPC look like one of the next two, but they never have its version and type.
    std::optional<StorageMessage> rpc = parse_rpc_over_rdma(bytes, packet.payload_length);
    if (rpc && rpc->is_unmistakable) return rpc;
    if (auto message = parse_nvme_command(bytes, packet.payload_length)) return message;
    if (auto message = parse_iser(bytes, packet.payload_length)) return message;
    return rpc;
}

}  // namespace rdmascope::wire
