// What the operation and status codes of the storage protocols mean.
#include <fmt/format.h>

#include <span>

#include "dissector/wire/storage.hpp"

namespace rdmascope::wire {
namespace {

struct Code {
    std::uint32_t value;
    std::string_view name;
};

std::string_view find_code(std::span<const Code> codes, std::uint32_t value) {
    const auto found = std::ranges::find(codes, value, &Code::value);
    return found != codes.end() ? found->name : "";
}

std::string_view nth_name(std::span<const std::string_view> names, std::uint32_t index) {
    return index < names.size() ? names[index] : "";
}

constexpr auto nvme_operations = std::to_array<Code>({{0x000, "flush"},
                                                      {0x001, "write"},
                                                      {0x002, "read"},
                                                      {0x004, "write_uncorrectable"},
                                                      {0x005, "compare"},
                                                      {0x008, "write_zeroes"},
                                                      {0x009, "dataset_management"},
                                                      {0x00c, "verify"},
                                                      {0x019, "copy"},
                                                      {0x07d, "zone_append"},
                                                      {0x102, "get_log_page"},
                                                      {0x106, "identify"},
                                                      {0x108, "abort"},
                                                      {0x109, "set_features"},
                                                      {0x10a, "get_features"},
                                                      {0x10c, "async_event"},
                                                      {0x118, "keep_alive"},
                                                      {0x180, "format"},
                                                      {0x200, "property_set"},
                                                      {0x201, "connect"},
                                                      {0x204, "property_get"},
                                                      {0x205, "authentication_send"},
                                                      {0x206, "authentication_receive"},
                                                      {0x208, "disconnect"}});
constexpr auto nfs_3_procedures = std::to_array<std::string_view>(
    {"null",    "getattr",     "setattr", "lookup", "access",   "readlink", "read",   "write",
     "create",  "mkdir",       "symlink", "mknod",  "remove",   "rmdir",    "rename", "link",
     "readdir", "readdirplus", "fsstat",  "fsinfo", "pathconf", "commit"});
/// From number 3 on. READ_PLUS counts as a read.
constexpr auto nfs_4_operations = std::to_array<std::string_view>({"access",
                                                                   "close",
                                                                   "commit",
                                                                   "create",
                                                                   "delegpurge",
                                                                   "delegreturn",
                                                                   "getattr",
                                                                   "getfh",
                                                                   "link",
                                                                   "lock",
                                                                   "lockt",
                                                                   "locku",
                                                                   "lookup",
                                                                   "lookupp",
                                                                   "nverify",
                                                                   "open",
                                                                   "openattr",
                                                                   "open_confirm",
                                                                   "open_downgrade",
                                                                   "putfh",
                                                                   "putpubfh",
                                                                   "putrootfh",
                                                                   "read",
                                                                   "readdir",
                                                                   "readlink",
                                                                   "remove",
                                                                   "rename",
                                                                   "renew",
                                                                   "restorefh",
                                                                   "savefh",
                                                                   "secinfo",
                                                                   "setattr",
                                                                   "setclientid",
                                                                   "setclientid_confirm",
                                                                   "verify",
                                                                   "write",
                                                                   "release_lockowner",
                                                                   "backchannel_ctl",
                                                                   "bind_conn_to_session",
                                                                   "exchange_id",
                                                                   "create_session",
                                                                   "destroy_session",
                                                                   "free_stateid",
                                                                   "get_dir_delegation",
                                                                   "getdeviceinfo",
                                                                   "getdevicelist",
                                                                   "layoutcommit",
                                                                   "layoutget",
                                                                   "layoutreturn",
                                                                   "secinfo_no_name",
                                                                   "sequence",
                                                                   "set_ssv",
                                                                   "test_stateid",
                                                                   "want_delegation",
                                                                   "destroy_clientid",
                                                                   "reclaim_complete",
                                                                   "allocate",
                                                                   "copy",
                                                                   "copy_notify",
                                                                   "deallocate",
                                                                   "io_advise",
                                                                   "layouterror",
                                                                   "layoutstats",
                                                                   "offload_cancel",
                                                                   "offload_status",
                                                                   "read",
                                                                   "seek",
                                                                   "write_same",
                                                                   "clone",
                                                                   "getxattr",
                                                                   "setxattr",
                                                                   "listxattrs",
                                                                   "removexattr"});
constexpr auto smb_commands = std::to_array<std::string_view>(
    {"negotiate", "session_setup", "logoff", "tree_connect", "tree_disconnect", "create", "close", "flush",
     "read", "write", "lock", "ioctl", "cancel", "echo", "query_directory", "change_notify", "query_info",
     "set_info", "oplock_break"});
constexpr auto scsi_commands = std::to_array<Code>({{0x00, "test_unit_ready"},
                                                    {0x03, "request_sense"},
                                                    {0x08, "read"},
                                                    {0x0a, "write"},
                                                    {0x12, "inquiry"},
                                                    {0x1a, "mode_sense"},
                                                    {0x25, "read_capacity"},
                                                    {0x28, "read"},
                                                    {0x2a, "write"},
                                                    {0x35, "flush"},
                                                    {0x41, "write_same"},
                                                    {0x42, "unmap"},
                                                    {0x5a, "mode_sense"},
                                                    {0x88, "read"},
                                                    {0x89, "compare_and_write"},
                                                    {0x8a, "write"},
                                                    {0x91, "flush"},
                                                    {0x93, "write_same"},
                                                    {0x9e, "service_action_in"},
                                                    {0xa0, "report_luns"},
                                                    {0xa3, "maintenance_in"},
                                                    {0xa8, "read"},
                                                    {0xaa, "write"}});

constexpr auto nvme_statuses =
    std::to_array<Code>({{0x001, "invalid opcode"},      {0x002, "invalid field"},
                         {0x004, "data transfer error"}, {0x006, "internal error"},
                         {0x007, "abort requested"},     {0x008, "aborted, queue deleted"},
                         {0x00b, "invalid namespace"},   {0x020, "namespace is write protected"},
                         {0x080, "LBA out of range"},    {0x081, "capacity exceeded"},
                         {0x082, "namespace not ready"}, {0x083, "reservation conflict"},
                         {0x280, "write fault"},         {0x281, "unrecovered read error"},
                         {0x282, "guard check error"},   {0x285, "compare failure"},
                         {0x286, "access denied"},       {0x300, "internal path error"},
                         {0x301, "ANA persistent loss"}, {0x302, "ANA inaccessible"},
                         {0x303, "ANA transition"}});
constexpr auto nfs_statuses = std::to_array<Code>({{1, "not owner"},
                                                   {2, "no such file"},
                                                   {5, "I/O error"},
                                                   {6, "no such device"},
                                                   {13, "permission denied"},
                                                   {17, "file exists"},
                                                   {20, "not a directory"},
                                                   {21, "is a directory"},
                                                   {22, "invalid argument"},
                                                   {27, "file too large"},
                                                   {28, "no space left"},
                                                   {30, "read-only file system"},
                                                   {66, "directory not empty"},
                                                   {69, "quota exceeded"},
                                                   {70, "stale file handle"},
                                                   {10001, "bad file handle"},
                                                   {10004, "not supported"},
                                                   {10006, "server fault"},
                                                   {10008, "try again later"},
                                                   {10011, "lease expired"},
                                                   {10013, "in grace period"},
                                                   {10024, "old state ID"},
                                                   {10025, "bad state ID"},
                                                   {10052, "bad session"}});
constexpr auto smb_statuses = std::to_array<Code>({{0x80000005, "buffer overflow"},
                                                   {0x80000006, "no more files"},
                                                   {0xc0000011, "end of file"},
                                                   {0xc0000016, "more processing required"},
                                                   {0xc0000022, "access denied"},
                                                   {0xc0000034, "name not found"},
                                                   {0xc0000043, "sharing violation"},
                                                   {0xc0000054, "lock conflict"},
                                                   {0xc000007f, "disk full"},
                                                   {0xc000009a, "insufficient resources"},
                                                   {0xc00000e9, "unexpected I/O error"},
                                                   {0xc0000120, "cancelled"},
                                                   {0xc0000128, "file closed"},
                                                   {0xc0000185, "I/O device error"}});
constexpr auto scsi_statuses = std::to_array<Code>({{0x02, "check condition"},
                                                    {0x08, "busy"},
                                                    {0x18, "reservation conflict"},
                                                    {0x28, "task set full"},
                                                    {0x40, "task aborted"},
                                                    {0x100, "target failure"}});

std::string_view known_operation(StorageProtocol protocol, std::uint16_t operation) {
    using namespace storage_operation;
    constexpr std::uint32_t first_of_nfs_4 = nfs_4 + 3;
    if (operation == storage_operation::unknown) return "unknown";
    switch (protocol) {
        case StorageProtocol::nvme: return find_code(nvme_operations, operation);
        case StorageProtocol::smb: return nth_name(smb_commands, operation);
        case StorageProtocol::iser: return find_code(scsi_commands, operation);
        case StorageProtocol::nfs: break;
    }
    if (operation == other_rpc_program) return "other_program";
    return operation < nfs_4 ? nth_name(nfs_3_procedures, operation)
                             : nth_name(nfs_4_operations, operation - first_of_nfs_4);
}

bool is_among(std::uint32_t value, std::initializer_list<std::uint32_t> values) {
    return std::ranges::count(values, value) != 0;
}

}  // namespace

bool moves_data(StorageProtocol protocol, std::uint16_t operation) {
    const std::string_view known = known_operation(protocol, operation);
    return known == "read" || known == "write" || known == "flush" || known == "commit";
}

bool stays_open(StorageProtocol protocol, std::uint16_t operation) {
    const std::string_view known = known_operation(protocol, operation);
    return known == "async_event" || known == "change_notify" ||
           (protocol == StorageProtocol::smb && known == "lock");
}

bool is_failure(StorageProtocol protocol, std::uint16_t operation, std::uint32_t status) {
    if (status == 0) return false;
    const bool is_io = moves_data(protocol, operation);
    if (protocol == StorageProtocol::nfs) {
        // Clients probe for versions and programs. They also recover from lost state by themselves.
        if (status >= rpc_status::not_accepted) return is_io;
        return status >= rpc_status::transport_error || is_among(status, {5, 6, 28, 69, 10006}) ||
               (is_io && (status < 10000 || status == 10001));
    }
    // The end of a file, a pipe with more to read, and a command that the client took back.
    if (protocol == StorageProtocol::smb)
        return is_io && status >= 0xc0000000 && !is_among(status, {0xc0000011, 0xc0000120});
    // A busy SCSI target only asks for the command again.
    return is_io && (protocol != StorageProtocol::iser || !is_among(status, {0x08, 0x28}));
}

std::string_view name(StorageProtocol protocol) {
    constexpr std::array<std::string_view, 4> names{"nvme", "nfs", "smb", "iser"};
    return names.at(static_cast<std::size_t>(protocol));
}

std::string_view title(StorageProtocol protocol) {
    constexpr std::array<std::string_view, 4> titles{"NVMe-oF", "NFS/RDMA", "SMB Direct", "iSER"};
    return titles.at(static_cast<std::size_t>(protocol));
}

std::string operation_name(StorageProtocol protocol, std::uint16_t operation) {
    if (const std::string_view known = known_operation(protocol, operation); !known.empty())
        return std::string(known);
    const bool is_admin = protocol == StorageProtocol::nvme && operation >= storage_operation::nvme_admin;
    return fmt::format("{}_{:#04x}", is_admin ? "admin" : "opcode", operation & 0xff);
}

std::string status_name(StorageProtocol protocol, std::uint32_t status) {
    if (status == 0) return "success";
    if (protocol == StorageProtocol::nfs && status >= rpc_status::transport_error) {
        const std::string_view layer = status >= rpc_status::not_accepted ? "RPC not accepted"
                                       : status >= rpc_status::denied     ? "RPC denied"
                                                                          : "RPC-over-RDMA error";
        return fmt::format("{} ({})", layer, status % rpc_status::transport_error);
    }
    const std::array<std::span<const Code>, 4> tables{nvme_statuses, nfs_statuses, smb_statuses,
                                                      scsi_statuses};
    const std::string_view known = find_code(tables.at(static_cast<std::size_t>(protocol)), status);
    const std::string number =
        protocol == StorageProtocol::nfs ? fmt::to_string(status) : fmt::format("{:#x}", status);
    return known.empty() ? "status " + number : fmt::format("{} ({})", known, number);
}

}  // namespace rdmascope::wire
