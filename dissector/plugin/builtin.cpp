#include "dissector/plugin/builtin.hpp"

#include <array>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "dissector/plugin/fields.hpp"
#include "dissector/wire/bytes.hpp"

namespace rdmascope::plugin {
namespace {

constexpr int bth_length = 12;
/// The RPC-over-RDMA heuristic reads this much before it looks at the length.
constexpr std::uint32_t rpc_probe_length = 16;

heur_dtbl_entry_t* rpc_heuristic;
/// Later versions decode FLUSH and ATOMIC WRITE themselves.
bool knows_placement;
/// In the built-in's spelling, so that the Info column reads alike whoever wrote it.
std::array<const char*, 256> opcode_titles;

struct BuiltinField {
    const char* name;
    int offset;
    int length;
    int id = -1;
};
auto reth_fields = std::to_array<BuiltinField>(
    {{"infiniband.reth.va", 0, 8}, {"infiniband.reth.r_key", 8, 4}, {"infiniband.reth.dmalen", 12, 4}});
auto atomic_eth_fields = std::to_array<BuiltinField>({{"infiniband.reth.va", 0, 8},
                                                      {"infiniband.reth.r_key", 8, 4},
                                                      {"infiniband.atomiceth.swapdt", 12, 8},
                                                      {"infiniband.atomiceth.cmpdt", 20, 8}});
auto aeth_fields = std::to_array<BuiltinField>({{"infiniband.aeth.syndrome", 0, 1},
                                                {"infiniband.aeth.syndrome.opcode", 0, 1},
                                                {"infiniband.aeth.msn", 1, 3}});
/// Indexed by wire::AckType.
auto aeth_code_fields = std::to_array<BuiltinField>({{"infiniband.aeth.syndrome.credit_count", 0, 1},
                                                     {"infiniband.aeth.syndrome.timer", 0, 1},
                                                     {"infiniband.aeth.syndrome.reserved_value", 0, 1},
                                                     {"infiniband.aeth.syndrome.error_code", 0, 1}});
auto immediate_fields = std::to_array<BuiltinField>({{"infiniband.immdt", 0, 4}});

std::string opcode_title(std::uint8_t opcode) {
    using Spelling = std::pair<std::string_view, std::string_view>;
    std::string title = wire::opcode_name(opcode);
    for (const auto& [ours, theirs] :
         {Spelling{"SEND", "Send"}, Spelling{"WRITE", "Write"}, Spelling{"READ", "Read"},
          Spelling{"ATOMIC", "Atomic"}, Spelling{" with ", " "}})
        if (const std::size_t at = title.find(ours); at != std::string::npos)
            title.replace(at, ours.size(), theirs);
    return title;
}

bool is_snapped(const Visit& visit) {
    return tvb_captured_length(visit.tvb) < tvb_reported_length(visit.tvb);
}

/// The heuristic calls a short SEND malformed, and takes others for its own without reading the version.
bool cannot_be_rpc(const Visit& visit) {
    const wire::Packet& packet = visit.packet;
    if (!visit.has_whole_headers() || packet.info.operation != wire::Operation::send ||
        packet.info.position != wire::Position::only)
        return false;
    if (packet.payload_length < rpc_probe_length) return true;
    return packet.captured >= packet.info.header_length + rpc_probe_length &&
           wire::be32(packet.bth + packet.info.header_length + 4) != 1;
}

/// Every packet of a capture of headers needs this, and printf() is slow.
auto qp_text(std::uint32_t qpn) {
    auto text = std::to_array(" QP=0x000000 ");
    for (std::size_t at = text.size() - 3; qpn != 0; qpn >>= 4) text[at--] = "0123456789abcdef"[qpn & 15];
    return text;
}

/// The built-in calls a payload that was not captured an invalid length, and knows neither CNP nor XRC.
void mend_info(const Visit& visit) {
    column_info* columns = visit.pinfo->cinfo;
    const char* info = visit.has_bth() && columns != nullptr ? col_get_text(columns, COL_INFO) : nullptr;
    if (info == nullptr) return;
    const bool false_alarm =
        is_snapped(visit) && !visit.packet.too_short && std::strstr(info, "Invalid Packet Length") != nullptr;
    if (!false_alarm && !g_str_has_prefix(info, "Unknown OpCode")) return;

    col_clear_fence(columns, COL_INFO);
    col_add_lstr(columns, COL_INFO, opcode_titles[visit.packet.opcode],
                 qp_text(visit.packet.destination_qp).data(), COL_ADD_LSTR_TERMINATOR);
    if (visit.has_aeth() && visit.packet.aeth.type() == wire::AckType::nak) {
        const std::string_view reason = wire::nak_name(visit.packet.aeth.code());
        col_append_fstr(columns, COL_INFO, "[%.*s] ", static_cast<int>(reason.size()), reason.data());
    }
}

/// Whether an exception comes from a heuristic that stumbled before it knew whose payload this is.
bool heuristic_stumbled(unsigned long exception, const char* message, const Visit& visit) {
    if (exception == ReportedBoundsError)
        return visit.has_whole_headers() && !visit.packet.is_management() &&
               visit.packet.payload_length < rpc_probe_length;
    // On a second visit to a SEND Last whose First it lacks, RPC-over-RDMA reads from a null buffer.
    return exception == DissectorError && g_strcmp0(visit.pinfo->current_proto, "RPCoRDMA") == 0 &&
           message != nullptr && std::strstr(message, "tvb->initialized") != nullptr;
}

void show_payload_as_data(const Visit& visit) {
    const int offset = visit.bth_offset + visit.packet.info.header_length;
    call_data_dissector(
        tvb_new_subset_length(visit.tvb, offset, static_cast<int>(visit.packet.payload_length)), visit.pinfo,
        visit.tree);
}

proto_tree* add_header(const Visit& visit, proto_tree* tree, const char* title, int at, int length) {
    return proto_tree_add_subtree(tree, visit.tvb, visit.bth_offset + at, length, id(Subtree::header),
                                  nullptr, title);
}

void add_fields(const Visit& visit, proto_tree* header, int at, std::span<const BuiltinField> fields) {
    for (const BuiltinField& field : fields)
        if (field.id > 0)
            proto_tree_add_item(header, field.id, visit.tvb, visit.bth_offset + at + field.offset,
                                field.length, ENC_BIG_ENDIAN);
}

}  // namespace

void find_builtin_parts() {
    rpc_heuristic = find_heur_dissector_by_unique_short_name("rpcrdma_infiniband");
    knows_placement = proto_registrar_get_id_byname("infiniband.feth") > 0;
    for (const std::span<BuiltinField> fields : std::initializer_list<std::span<BuiltinField>>{
             reth_fields, atomic_eth_fields, aeth_fields, aeth_code_fields, immediate_fields})
        for (BuiltinField& field : fields) field.id = proto_registrar_get_id_byname(field.name);
    for (std::size_t opcode = 0; opcode < opcode_titles.size(); ++opcode)
        opcode_titles[opcode] = wmem_strdup(wmem_epan_scope(), opcode_title(opcode).c_str());
}

void call_builtin(dissector_handle_t builtin, const Visit& visit, void* data, void (*after)(const Visit&)) {
    const volatile bool suspend_rpc =
        rpc_heuristic != nullptr && rpc_heuristic->enabled && cannot_be_rpc(visit);
    if (suspend_rpc) rpc_heuristic->enabled = false;
    volatile bool stumbled = false;
    TRY { call_dissector_only(builtin, visit.tvb, visit.pinfo, visit.tree, data); }
    CATCH_ALL {
        const bool only_payload_is_cut =
            EXCEPT_CODE == BoundsError && visit.has_whole_headers() && is_snapped(visit);
        if (!only_payload_is_cut && !heuristic_stumbled(EXCEPT_CODE, GET_MESSAGE, visit)) RETHROW;
        stumbled = !only_payload_is_cut;
    }
    FINALLY {
        if (suspend_rpc) rpc_heuristic->enabled = true;
        mend_info(visit);
        if (stumbled && visit.has_whole_headers()) show_payload_as_data(visit);
        after(visit);
    }
    ENDTRY;
}

bool lacks_headers(const Visit& visit) {
    const wire::OpcodeInfo& info = visit.packet.info;
    const bool is_unknown = info.transport == wire::Transport::xrc ||
                            (info.operation == wire::Operation::placement && !knows_placement);
    return is_unknown && visit.has_whole_headers() &&
           tvb_bytes_exist(visit.tvb, visit.bth_offset, info.header_length);
}

void add_missing_headers(const Visit& visit, proto_tree* tree) {
    const wire::OpcodeInfo& info = visit.packet.info;
    if (info.transport == wire::Transport::xrc && info.is_request()) {
        proto_tree* header = add_header(visit, tree, "XRCETH - XRC Extended Transport Header", bth_length, 4);
        proto_tree_add_item(header, id(Field::xrc_srq), visit.tvb, visit.bth_offset + bth_length + 1, 3,
                            ENC_BIG_ENDIAN);
    }
    if (const int at = info.reth_at)
        add_fields(visit, add_header(visit, tree, "RETH - RDMA Extended Transport Header", at, 16), at,
                   reth_fields);
    if (const int at = info.atomic_eth_at)
        add_fields(visit, add_header(visit, tree, "AtomicETH - Atomic Extended Transport Header", at, 28), at,
                   atomic_eth_fields);
    if (const int at = info.aeth_at) {
        proto_tree* header = add_header(visit, tree, "AETH - ACK Extended Transport Header", at, 4);
        add_fields(visit, header, at, aeth_fields);
        add_fields(visit, header, at,
                   {&aeth_code_fields[static_cast<std::size_t>(visit.packet.aeth.type())], 1});
    }
    if (const int at = info.immediate_at) add_fields(visit, tree, at, immediate_fields);
}

}  // namespace rdmascope::plugin
