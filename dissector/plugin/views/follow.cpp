#include "dissector/plugin/views/follow.hpp"

#include "dissector/plugin/fields.hpp"
#include "dissector/plugin/session.hpp"
#include "dissector/plugin/views/tap.hpp"

namespace rdmascope::plugin {
namespace {

// A record's `seq` tells its place. An end's requests and its responses count in different PSN spaces.
constexpr std::uint32_t response_bit = 1U << 31;
constexpr std::uint32_t no_place = 0;

std::uint32_t place_of(const Tapped& frame) {
    if (frame.analysis.relative_psn < 0) return no_place;
    const auto place = static_cast<std::uint32_t>(frame.analysis.relative_psn % (response_bit - 1)) + 1;
    return frame.packet.info.is_request() ? place : place | response_bit;
}

/// The list has the newest record first. A packet that fills a gap goes behind those that overtook it.
void insert_in_order(GList*& list, follow_record_t* record) {
    GList* overtaker = nullptr;
    for (GList* link = list; link != nullptr && record->seq != no_place; link = link->next) {
        const auto& other = *static_cast<follow_record_t*>(link->data);
        if (other.is_server != record->is_server || ((other.seq ^ record->seq) & response_bit) != 0) continue;
        if (other.seq <= record->seq) break;
        overtaker = link;
    }
    list = overtaker == nullptr ? g_list_prepend(list, record)
                                : g_list_insert_before(list, overtaker->next, record);
}

GByteArray* payload_of(const wire::Packet& packet) {
    const wire::Bytes captured = packet.payload();
    GByteArray* const bytes = g_byte_array_new();
    g_byte_array_append(bytes, captured.data(), captured.size());
    if (captured.size() < packet.payload_length) {
        char* const note = g_strdup_printf("[%u bytes missing in capture file]",
                                           packet.payload_length - static_cast<unsigned>(captured.size()));
        g_byte_array_append(bytes, reinterpret_cast<const std::uint8_t*>(note), std::strlen(note));
        g_free(note);
    }
    return bytes;
}

void add_to_stream(follow_info_t& stream, packet_info* pinfo, const Tapped& frame, tap_flags_t) {
    if (!frame.is_between_qps()) return;
    if (stream.client_ip.type == AT_NONE) {
        copy_address(&stream.client_ip, &frame.source);
        copy_address(&stream.server_ip, &frame.destination);
        stream.server_port = frame.packet.destination_qp;
    }
    const bool is_server = !addresses_equal(&frame.destination, &stream.server_ip) ||
                           frame.packet.destination_qp != stream.server_port;
    stream.client_port =
        is_server ? frame.packet.destination_qp : frame.source_qp.value_or(stream.client_port);
    if (frame.analysis.new_bytes == 0) return;

    auto* const record = g_new0(follow_record_t, 1);
    record->is_server = is_server;
    record->packet_num = pinfo->num;
    record->seq = place_of(frame);
    record->abs_ts = pinfo->abs_ts;
    record->data = payload_of(frame.packet);
    stream.bytes_written[is_server ? 1 : 0] += frame.packet.payload_length;
    insert_in_order(stream.payload, record);
}

char* filter_for_frame(epan_dissect_t*, packet_info* pinfo, unsigned* stream, unsigned* /*substream*/) {
    const auto found = session ? session->stream_of_frame(pinfo->num) : std::nullopt;
    if (!found) return nullptr;
    *stream = *found;
    return stream_filter(*found);
}

char* filter_for_ends(address* a, address* b, int qp_a, int qp_b) {
    const char* const protocol = a->type == AT_IPv6 ? "ipv6" : "ip";
    char* const text_a = address_to_str(nullptr, a);
    char* const text_b = address_to_str(nullptr, b);
    char* const filter = g_strdup_printf(
        "(%s.src == %s && %s.dst == %s && infiniband.bth.destqp == %d) || "
        "(%s.src == %s && %s.dst == %s && infiniband.bth.destqp == %d)",
        protocol, text_a, protocol, text_b, qp_b, protocol, text_b, protocol, text_a, qp_a);
    wmem_free(nullptr, text_a);
    wmem_free(nullptr, text_b);
    return filter;
}

}  // namespace

void register_follow() {
    add_follow_stream(
        protocol_id(), tap_name, filter_for_frame,
        [](unsigned stream, unsigned) { return stream_filter(stream); }, filter_for_ends,
        [](wmem_allocator_t* pool, unsigned qpn) { return wmem_strdup_printf(pool, "0x%06x", qpn); },
        on_tapped<follow_info_t, add_to_stream>, [] { return session ? session->stream_count() : 0; });
}

}  // namespace rdmascope::plugin
