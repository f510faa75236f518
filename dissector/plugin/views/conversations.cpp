#include "dissector/plugin/views/conversations.hpp"

#include "dissector/plugin/fields.hpp"
#include "dissector/plugin/session.hpp"
#include "dissector/plugin/views/tap.hpp"

namespace rdmascope::plugin {
namespace {

/// The field that Wireshark puts into a row's filter. A QP stands where it expects a port.
const char* field_for(const address& host, conv_filter_type_e part) {
    const auto by_type = [&](const char* ipv4, const char* ipv6, const char* other) {
        return host.type == AT_IPv4 ? ipv4 : host.type == AT_IPv6 ? ipv6 : other;
    };
    switch (part) {
        case CONV_FT_SRC_ADDRESS: return by_type("ip.src", "ipv6.src", "rdma.src");
        case CONV_FT_DST_ADDRESS: return by_type("ip.dst", "ipv6.dst", "rdma.dst");
        case CONV_FT_ANY_ADDRESS: return by_type("ip.addr", "ipv6.addr", "rdma.addr");
        case CONV_FT_SRC_PORT: return "rdma.source_qp";
        case CONV_FT_DST_PORT: return "infiniband.bth.destqp";
        case CONV_FT_ANY_PORT: break;
    }
    return "rdma.qp";
}

/// A row whose sending QP is unknown has no ports in its filter, so its stream must narrow that.
const char* conversation_field(conv_item_t* row, conv_filter_type_e part) {
    const char* const field = field_for(row->src_address, part);
    if (row->ctype != CONVERSATION_NONE) return field;
    char* const text = g_strdup_printf("rdma.stream==%u && %s", row->conv_id, field);
    const char* const lasting = g_intern_string(text);
    g_free(text);
    return lasting;
}

ct_dissector_info_t conversation_fields{conversation_field};
et_dissector_info_t endpoint_fields{
    [](endpoint_item_t* row, conv_filter_type_e part) { return field_for(row->myaddress, part); }};

// Of the types whose ports Wireshark puts into a filter, only NCP's are neither named as services nor cut to
// 16 bits.
constexpr conversation_type with_qps = CONVERSATION_NCP;
constexpr endpoint_type with_qp = ENDPOINT_NCP;

void add_to_conversations(conv_hash_t& table, packet_info* pinfo, const Tapped& frame, tap_flags_t flags) {
    if (!frame.is_between_qps()) return;
    table.flags = flags;
    add_conversation_table_data_with_conv_id(
        &table, &frame.source, &frame.destination, frame.source_qp.value_or(0), frame.packet.destination_qp,
        *frame.stream, 1, static_cast<int>(pinfo->fd->pkt_len), &pinfo->rel_ts, &pinfo->abs_ts,
        &conversation_fields, frame.source_qp ? with_qps : CONVERSATION_NONE);
}

void add_to_endpoints(conv_hash_t& table, packet_info* pinfo, const Tapped& frame, tap_flags_t flags) {
    if (!frame.is_between_qps()) return;
    table.flags = flags;
    const auto length = static_cast<int>(pinfo->fd->pkt_len);
    add_endpoint_table_data(&table, &frame.source, frame.source_qp.value_or(0), true, 1, length,
                            &endpoint_fields, frame.source_qp ? with_qp : ENDPOINT_NONE);
    add_endpoint_table_data(&table, &frame.destination, frame.packet.destination_qp, false, 1, length,
                            &endpoint_fields, with_qp);
}

bool is_in_connection(packet_info* pinfo) { return session && session->stream_of_frame(pinfo->num); }

char* connection_filter(packet_info* pinfo) {
    return is_in_connection(pinfo) ? stream_filter(*session->stream_of_frame(pinfo->num)) : nullptr;
}

}  // namespace

void register_conversations() {
    register_conversation_table(protocol_id(), false, on_tapped<conv_hash_t, add_to_conversations>,
                                on_tapped<conv_hash_t, add_to_endpoints>);
    add_conversation_filter<is_in_connection, connection_filter>("rdma", "RDMA connection");
}

}  // namespace rdmascope::plugin
