#include "dissector/wire/rpc.hpp"

namespace rdmascope::wire {
namespace {

/// Reads XDR words. Past the end it gives zeros, and is_cut() is true from then on.
class XdrReader {
public:
    explicit XdrReader(Bytes bytes) : bytes_(bytes) {}

    std::uint32_t word() {
        skip(4);
        return is_cut() ? 0 : be32(&bytes_[at_ - 4]);
    }
    void skip(std::uint64_t length) { at_ += length; }
    void skip_opaque() { skip((std::uint64_t{word()} + 3) / 4 * 4); }
    bool is_cut() const { return at_ > bytes_.size(); }
    std::uint32_t position() const { return std::min<std::uint64_t>(at_, bytes_.size()); }

private:
    Bytes bytes_;
    std::uint64_t at_ = 0;
};

enum class Chunks : std::uint8_t { malformed, with_reads, without_reads };

Chunks skip_chunk_lists(XdrReader& xdr) {
    constexpr std::uint64_t segment = 16;
    bool has_reads = false;
    std::uint32_t more = 0;
    for (; (more = xdr.word()) == 1; has_reads = true) xdr.skip(4 + segment);
    if (more != 0) return Chunks::malformed;
    while ((more = xdr.word()) == 1) xdr.skip(xdr.word() * segment);
    if (more != 0 || (more = xdr.word()) > 1) return Chunks::malformed;
    if (more == 1) xdr.skip(xdr.word() * segment);
    return has_reads ? Chunks::with_reads : Chunks::without_reads;
}

/// A COMPOUND is named by its first operation that does more than set up the session or the file handle.
std::uint16_t name_compound(XdrReader& xdr) {
    constexpr std::uint32_t putfh = 22, putpubfh = 23, putrootfh = 24, restorefh = 31, savefh = 32;
    constexpr std::uint32_t sequence = 53, sequence_length = 32, highest = 0xff;
    xdr.skip_opaque();  // The tag.
    xdr.word();         // The minor version.
    std::uint32_t operation = 0;
    for (std::uint32_t left = xdr.word(); left != 0 && !xdr.is_cut(); --left) {
        operation = xdr.word();
        if (left == 1) break;
        if (operation == sequence) {
            xdr.skip(sequence_length);
        } else if (operation == putfh) {
            xdr.skip_opaque();
        } else if (operation != putpubfh && operation != putrootfh && operation != restorefh &&
                   operation != savefh) {
            break;
        }
    }
    return operation == 0 || operation > highest ? storage_operation::unknown
                                                 : storage_operation::nfs_4 + operation;
}

/// From the word after the message type.
std::uint16_t name_call(XdrReader& xdr) {
    constexpr std::uint32_t nfs = 100003, null_procedure = 0, last_of_version_3 = 21;
    constexpr std::uint32_t rpcsec_gss = 6, gss_integrity = 2, gss_privacy = 3;
    xdr.word();  // The version of RPC.
    const std::uint32_t program = xdr.word(), version = xdr.word(), procedure = xdr.word();
    if (xdr.is_cut()) return storage_operation::unknown;
    if (program != nfs) return storage_operation::other_rpc_program;
    if (procedure == null_procedure || (version == 3 && procedure <= last_of_version_3)) return procedure;
    if (version != 4) return storage_operation::unknown;

    std::uint32_t service = 0;
    if (xdr.word() == rpcsec_gss) {
        XdrReader credential = xdr;
        credential.skip(16);
        service = credential.word();
    }
    xdr.skip_opaque();
    xdr.word();  // The verifier.
    xdr.skip_opaque();
    if (service == gss_privacy) return storage_operation::unknown;
    if (service == gss_integrity) xdr.skip(8);
    const std::uint16_t operation = name_compound(xdr);
    return xdr.is_cut() ? storage_operation::unknown : operation;
}

/// From the word after the message type.
std::optional<std::uint32_t> read_status(XdrReader& xdr) {
    constexpr std::uint32_t rpcsec_gss = 6, code_bits = 0xffff;
    if (xdr.word() != 0) return rpc_status::denied + (xdr.word() & code_bits);
    const std::uint32_t flavor = xdr.word();
    xdr.skip_opaque();
    if (const std::uint32_t accepted = xdr.word(); accepted != 0)
        return rpc_status::not_accepted + (accepted & code_bits);
    // Kerberos may wrap the result, and only the call says whether it does.
    if (flavor == rpcsec_gss) return std::nullopt;
    const std::uint32_t status = xdr.word() & code_bits;
    return xdr.is_cut() ? std::nullopt : std::optional(status);
}

}  // namespace

std::optional<StorageMessage> parse_rpc_over_rdma(Bytes bytes, std::uint32_t length) {
    using Role = StorageMessage::Role;
    constexpr std::uint32_t rdma_msg = 0, rdma_nomsg = 1, rdma_error = 4, call = 0, reply = 1;
    constexpr std::uint32_t shortest = 20, most_credits = 0xffff, last_error = 2;
    XdrReader xdr(bytes);
    const std::uint32_t xid = xdr.word(), version = xdr.word(), credits = xdr.word(), type = xdr.word();
    if (xdr.is_cut() || length < shortest || version != 1 || credits == 0 || credits > most_credits)
        return std::nullopt;
    StorageMessage message{.protocol = StorageProtocol::nfs, .role = Role::either, .id = xid};
    if (type == rdma_error) {
        const std::uint32_t error = xdr.word();
        if (error > last_error) return std::nullopt;
        message.role = Role::reply;
        message.status = rpc_status::transport_error + error;
    } else if (type == rdma_msg || type == rdma_nomsg) {
        const Chunks chunks = skip_chunk_lists(xdr);
        if (chunks == Chunks::malformed) return std::nullopt;
        // Only calls have a read list. With RDMA_NOMSG the RPC message travels in a chunk.
        if (chunks == Chunks::with_reads) message.role = Role::command;
        if (type == rdma_nomsg && !xdr.is_cut()) {
            if (xdr.position() != length) return std::nullopt;
            if (chunks == Chunks::without_reads) message.role = Role::reply;
        } else if (const std::uint32_t inner = xdr.word(), direction = xdr.word(); !xdr.is_cut()) {
            if (inner != xid || direction > reply) return std::nullopt;
            message.is_unmistakable = xid > most_credits;
            message.role = direction == call ? Role::command : Role::reply;
            if (direction == call) message.operation = name_call(xdr);
            if (direction == reply) message.status = read_status(xdr);
        }
    } else {
        return std::nullopt;
    }
    // All of a payload that ends too soon is no RPC message at all, or one that goes on in the next packet.
    if (xdr.is_cut() && bytes.size() == length && message.role == Role::either) return std::nullopt;
    message.header_length = xdr.position();
    return message;
}

}  // namespace rdmascope::wire
