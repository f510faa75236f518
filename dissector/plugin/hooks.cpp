#include "dissector/plugin/hooks.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include <epan/etypes.h>

#include "dissector/plugin/annotate.hpp"
#include "dissector/plugin/builtin.hpp"
#include "dissector/plugin/evidence.hpp"
#include "dissector/plugin/fields.hpp"
#include "dissector/plugin/session.hpp"
#include "dissector/plugin/views/tap.hpp"
#include "dissector/wire/sflow.hpp"

namespace rdmascope::plugin {
namespace {

constexpr unsigned udp_protocol = 17;
constexpr std::size_t udp_header_length = 8;

struct Hook {
    dissector_handle_t builtin = nullptr;
    dissector_handle_t wrapper = nullptr;
};
Hook udp, roce_v2, roce_v1, infiniband, mac_control, erspan_3;
dissector_handle_t ethernet, raw_ip;
dissector_table_t udp_ports;
protocol_t* rdma_protocol;
pref_t* ignore_ipv6_zero_checksum;

/// Where the latest RDMA packet was found. A frame has one analysis, so whatever lies deeper is payload.
struct Claim {
    std::uint32_t frame = 0;
    /// With a read filter, several frames get the same number.
    std::int64_t file_offset = 0;
    unsigned layer = 0;
} claim;

wire::Bytes captured_bytes(tvbuff_t* tvb) {
    const unsigned length = tvb_captured_length(tvb);
    return {length == 0 ? nullptr : tvb_get_ptr(tvb, 0, static_cast<int>(length)), length};
}

bool is_claimed(const packet_info* pinfo) {
    return pinfo->num == claim.frame && pinfo->fd->file_off == claim.file_offset;
}

/// A packet that an ICMP error quotes, or that sFlow has sampled, was not sent again.
bool wanted(const packet_info* pinfo) {
    const bool is_payload = is_claimed(pinfo) && pinfo->curr_layer_num > claim.layer;
    return session && !pinfo->flags.in_error_pkt && !is_payload && proto_is_protocol_enabled(rdma_protocol);
}

Boolean read_packet_option(wtap_block_t, unsigned option, wtap_opttype_e, wtap_optval_t* value, void*) {
    if (option == OPT_PKT_DROPCOUNT) session->add_reported_drops(value->uint64val);
    if (option == OPT_COMMENT) session->read_comment(value->stringval);
    return true;
}

/// That of the frame's first byte, as Wireshark holds it. Nothing if the parser cannot begin there.
std::optional<wire::LinkType> link_type_of(const packet_info* pinfo) {
    if (pinfo->rec->rec_type != REC_TYPE_PACKET) return std::nullopt;
    switch (pinfo->rec->rec_header.packet_header.pkt_encap) {
        // Wiretap has taken ERF's own header off.
        case WTAP_ENCAP_ERF:
        case WTAP_ENCAP_ETHERNET: return wire::LinkType::ethernet;
        case WTAP_ENCAP_SLL: return wire::LinkType::linux_sll;
        case WTAP_ENCAP_SLL2: return wire::LinkType::linux_sll2;
        case WTAP_ENCAP_RAW_IP:
        case WTAP_ENCAP_RAW_IP4:
        case WTAP_ENCAP_RAW_IP6: return wire::LinkType::raw_ip;
        case WTAP_ENCAP_IP_OVER_IB_PCAP: return wire::LinkType::ipoib;
        default: return std::nullopt;
    }
}

/// Parses the whole frame, which also gives the tags, tunnels and timestamps before the tvb. False unless
/// that finds a BTH `bth_at` bytes into the tvb: Wireshark knows more layers than the parser does.
bool parse_whole(tvbuff_t* tvb, const packet_info* pinfo, std::size_t bth_at, wire::Packet& packet) {
    const std::optional<wire::LinkType> link_type = link_type_of(pinfo);
    const wire::Bytes frame = captured_bytes(tvb_get_ds_tvb(tvb));
    return link_type &&
           session->parser(!PINFO_FD_VISITED(pinfo)).parse(*link_type, frame, packet) ==
               wire::Content::transport &&
           packet.bth_offset == tvb_raw_offset(tvb) + bth_at;
}

void parse_part(wire::LinkType link_type, wire::Bytes bytes, const packet_info* pinfo, wire::Packet& packet) {
    session->parser(!PINFO_FD_VISITED(pinfo)).parse(link_type, bytes, packet);
}

void report_no_memory(const packet_info* pinfo) {
    report_failure("The RDMA analysis ran out of memory, and ends at frame %u.", pinfo->num);
}

void revisit(const packet_info* pinfo) {
    session->revisit(pinfo->num);
    keep_evidence_current();
}

/// For a frame that has been parsed, with its BTH `bth_at` bytes into the tvb. Lets the built-in dissector do
/// its work; analyses the frame on the first visit; and adds the analysis, also if that dissector gives up.
int dissect(const Hook& hook, analysis::Frame& frame, std::size_t bth_at, tvbuff_t* tvb, packet_info* pinfo,
            proto_tree* tree, void* data) {
    const bool first_visit = !PINFO_FD_VISITED(pinfo);
    const wire::Content content = frame.packet.content;
    Visit visit{tvb, pinfo, tree, frame.packet, static_cast<int>(bth_at)};
    if (content != wire::Content::transport && content != wire::Content::pause) {
        call_builtin(hook.builtin, visit, data, [](const Visit&) {});
        return static_cast<int>(tvb_captured_length(tvb));
    }

    claim = {pinfo->num, pinfo->fd->file_off, pinfo->curr_layer_num};
    if (first_visit) {
        frame.number = pinfo->num;
        frame.time = nanoseconds(pinfo->abs_ts);
        if (pinfo->rec->block != nullptr)
            wtap_block_foreach_option(pinfo->rec->block, read_packet_option, nullptr);
        // Wireshark's work between two frames pushes the engine's state out of the cache.
        session->prefetch(frame);
        visit.new_frame = &frame;
    } else {
        revisit(pinfo);
    }
    call_builtin(hook.builtin, visit, data, [](const Visit& done) {
        if (done.new_frame != nullptr && !session->analyse(*done.new_frame)) report_no_memory(done.pinfo);
        annotate(done);
        queue_for_views(done);
    });
    return static_cast<int>(tvb_captured_length(tvb));
}

/// Wireshark does not say where the IP header was, but it says what the source address is. The header
/// is the nearest one before UDP that has this address. Reassembled fragments have none.
wire::Bytes from_ip_header(wire::Bytes frame, std::size_t udp_offset, const address& source) {
    const bool ipv4 = source.type == AT_IPv4;
    if (!ipv4 && source.type != AT_IPv6) return {};
    const std::size_t source_at = ipv4 ? 12 : 8;
    for (std::size_t length = ipv4 ? 20 : 40; length <= udp_offset; length += 4) {
        const wire::Bytes packet = frame.subspan(udp_offset - length);
        if (packet[0] >> 4 == (ipv4 ? 4 : 6) && std::memcmp(&packet[source_at], source.data, source.len) == 0)
            return packet;
    }
    return {};
}

int dissect_datagram(tvbuff_t* tvb, packet_info* pinfo, proto_tree* tree, void* data) {
    analysis::Frame frame;
    if (!parse_whole(tvb, pinfo, udp_header_length, frame.packet)) {
        const wire::Bytes bytes = captured_bytes(tvb_get_ds_tvb(tvb));
        const auto udp_offset = static_cast<std::size_t>(tvb_raw_offset(tvb));
        const wire::Bytes packet =
            udp_offset <= bytes.size() ? from_ip_header(bytes, udp_offset, pinfo->net_src) : wire::Bytes{};
        parse_part(wire::LinkType::raw_ip, packet, pinfo, frame.packet);
    }
    return dissect(udp, frame, udp_header_length, tvb, pinfo, tree, data);
}

/// A frame without a BTH can still be an ICMP error, sFlow or iWARP.
void observe_other_frame(tvbuff_t* tvb, packet_info* pinfo) {
    if (PINFO_FD_VISITED(pinfo) || is_claimed(pinfo)) return;
    analysis::Frame frame{.number = pinfo->num, .time = nanoseconds(pinfo->abs_ts)};
    if (const auto link_type = link_type_of(pinfo))
        parse_part(*link_type, captured_bytes(tvb), pinfo, frame.packet);
    if (!session->observe(frame)) report_no_memory(pinfo);
}

int after_all_dissectors(tvbuff_t* tvb, packet_info* pinfo, proto_tree* tree, void* /*data*/) {
    if (!session || !proto_is_protocol_enabled(rdma_protocol)) return 0;
    observe_other_frame(tvb, pinfo);
    if (PINFO_FD_VISITED(pinfo)) {
        revisit(pinfo);
        annotate_other(tvb, pinfo, tree);
    }
    return 0;
}

/// Wireshark has no dissector for this mirror's header, whose meaning is not public.
int dissect_spectrum_mirror(tvbuff_t* tvb, packet_info* pinfo, proto_tree* tree, void* /*data*/) {
    return wire::spectrum_mirror_length +
           call_dissector(ethernet, tvb_new_subset_remaining(tvb, wire::spectrum_mirror_length), pinfo, tree);
}

int pass_to_roce_v2(tvbuff_t* tvb, packet_info* pinfo, proto_tree* tree, void* data) {
    return call_dissector_only(roce_v2.builtin, tvb, pinfo, tree, data);
}

/// Wireshark shows a mirrored IP packet, which has no Ethernet header, as data.
int dissect_erspan_3(tvbuff_t* tvb, packet_info* pinfo, proto_tree* tree, void* data) {
    const std::optional<wire::Erspan3> header = wire::parse_erspan_3(captured_bytes(tvb));
    if (!header || !header->carries_ip || tvb_captured_length(tvb) <= header->length || !wanted(pinfo))
        return call_dissector_only(erspan_3.builtin, tvb, pinfo, tree, data);
    const auto length = static_cast<int>(header->length);
    call_dissector_only(erspan_3.builtin, tvb_new_subset_length(tvb, 0, length), pinfo, tree, data);
    return length + call_dissector(raw_ip, tvb_new_subset_remaining(tvb, length), pinfo, tree);
}

/// A preference can make Wireshark treat sFlow's samples as packets of their own.
int dissect_other_udp(tvbuff_t* tvb, packet_info* pinfo, proto_tree* tree, void* data) {
    const wire::Bytes datagram = captured_bytes(tvb);
    if (wire::is_sflow({.kind = wire::Other::Kind::udp,
                        .body = datagram.subspan(std::min(udp_header_length, datagram.size()))})) {
        observe_other_frame(tvb_get_ds_tvb(tvb), pinfo);
        claim = {pinfo->num, pinfo->fd->file_off, pinfo->curr_layer_num};
    }
    return call_dissector_only(udp.builtin, tvb, pinfo, tree, data);
}

/// RoCEv2 is caught at UDP, which leaves Decode As and the port preference to name the built-in dissector.
int dissect_udp(tvbuff_t* tvb, packet_info* pinfo, proto_tree* tree, void* data) {
    const wire::Bytes datagram = captured_bytes(tvb);
    const std::uint16_t port = datagram.size() < udp_header_length ? 0 : wire::be16(&datagram[2]);
    const bool goes_to_builtin = dissector_get_uint_handle(udp_ports, port) == roce_v2.builtin;
    if (!wanted(pinfo)) return call_dissector_only(udp.builtin, tvb, pinfo, tree, data);
    // Another plugin or Decode As may have taken RoCE's own port. That dissector then shows the packet.
    if (!goes_to_builtin && port != wire::roce_v2_port) return dissect_other_udp(tvb, pinfo, tree, data);
    session->parser(!PINFO_FD_VISITED(pinfo)).add_port(port);

    // RoCE's source port can be anything, and UDP offers a datagram to the lower port's dissector first,
    // or to one that the user chose. A changed entry goes before a default one.
    const bool is_contested =
        goes_to_builtin && dissector_get_uint_handle(udp_ports, wire::be16(datagram.data())) != nullptr;
    // RoCE senders leave the UDP checksum at zero over IPv6 too: the ICRC covers the packet.
    const bool excuse_checksum = pinfo->net_src.type == AT_IPv6 && ignore_ipv6_zero_checksum != nullptr &&
                                 prefs_set_bool_value(ignore_ipv6_zero_checksum, true, pref_current) != 0;
    if (!is_contested && !excuse_checksum) return dissect_datagram(tvb, pinfo, tree, data);

    if (is_contested) dissector_change_uint("udp.port", port, roce_v2.wrapper);
    int length = 0;
    try_finally([&] { length = dissect_datagram(tvb, pinfo, tree, data); },
                [&] {
                    if (is_contested) dissector_change_uint("udp.port", port, roce_v2.builtin);
                    if (excuse_checksum) prefs_set_bool_value(ignore_ipv6_zero_checksum, false, pref_current);
                });
    return length;
}

int dissect_roce_v1(tvbuff_t* tvb, packet_info* pinfo, proto_tree* tree, void* data) {
    if (!wanted(pinfo)) return call_dissector_only(roce_v1.builtin, tvb, pinfo, tree, data);
    constexpr std::size_t grh_length = 40;
    analysis::Frame frame;
    if (!parse_whole(tvb, pinfo, grh_length, frame.packet))
        parse_part(wire::LinkType::grh, captured_bytes(tvb), pinfo, frame.packet);
    return dissect(roce_v1, frame, grh_length, tvb, pinfo, tree, data);
}

int dissect_infiniband(tvbuff_t* tvb, packet_info* pinfo, proto_tree* tree, void* data) {
    if (!wanted(pinfo)) return call_dissector_only(infiniband.builtin, tvb, pinfo, tree, data);
    analysis::Frame frame;
    parse_part(wire::LinkType::infiniband, captured_bytes(tvb), pinfo, frame.packet);
    return dissect(infiniband, frame, frame.packet.bth_offset, tvb, pinfo, tree, data);
}

/// The parser takes pause frames whole, so a plain Ethernet header is put back in front.
int dissect_mac_control(tvbuff_t* tvb, packet_info* pinfo, proto_tree* tree, void* data) {
    if (!wanted(pinfo)) return call_dissector_only(mac_control.builtin, tvb, pinfo, tree, data);
    constexpr std::size_t header_length = 14;
    std::array<std::uint8_t, 60> frame{};
    if (pinfo->dl_src.type == AT_ETHER) std::memcpy(&frame[6], pinfo->dl_src.data, 6);
    frame[12] = ETHERTYPE_MAC_CONTROL >> 8;
    frame[13] = ETHERTYPE_MAC_CONTROL & 0xff;
    const wire::Bytes body = captured_bytes(tvb);
    const std::size_t length = std::min(body.size(), frame.size() - header_length);
    std::copy_n(body.begin(), length, &frame[header_length]);
    analysis::Frame parsed;
    parse_part(wire::LinkType::ethernet, {frame.data(), header_length + length}, pinfo, parsed.packet);
    return dissect(mac_control, parsed, 0, tvb, pinfo, tree, data);
}

/// Wiretap reads link type 247 in pcapng as "unknown" and forgets the number. InfiniBand is told from other
/// unknown link types by an LRH whose length is the frame's, with or without the VCRC.
int dissect_unknown_link_type(tvbuff_t* tvb, packet_info* pinfo, proto_tree* tree, void* data) {
    const wire::Bytes lrh = captured_bytes(tvb);
    if (lrh.size() >= 8 && (lrh[0] & 0x0f) == 0 && (lrh[1] & 0x02) != 0) {
        const unsigned length = (wire::be16(&lrh[4]) & 0x7ffU) * 4;
        if (tvb_reported_length(tvb) == length || tvb_reported_length(tvb) == length + 2)
            return dissect_infiniband(tvb, pinfo, tree, data);
    }
    col_set_str(pinfo->cinfo, COL_PROTOCOL, "UNKNOWN");
    col_set_str(pinfo->cinfo, COL_INFO, "Unknown link type");
    return call_data_dissector(tvb, pinfo, tree);
}

/// A protocol in name only adds no layer to the frame, and is enabled whenever its parent is.
int wrapper_protocol(const char* parent, const char* title, const char* name) {
    return proto_register_protocol_in_name_only(title, title, name, proto_get_id_by_filter_name(parent),
                                                FT_PROTOCOL);
}

dissector_handle_t default_entry(const char* table, unsigned value) {
    return dissector_get_default_uint_handle(table, value);
}

void add_if_free(const char* table, unsigned value, dissector_handle_t handle) {
    if (handle != nullptr && default_entry(table, value) == nullptr) dissector_add_uint(table, value, handle);
}

/// Default entries stay defaults, and what the user chose stays the user's choice.
void replace_entries(const char* table, const Hook& hook) {
    struct Search {
        dissector_handle_t builtin;
        std::vector<std::pair<unsigned, bool>> found;
    } search{hook.builtin, {}};
    dissector_table_foreach(
        table,
        [](const char*, ftenum_t, void* key, void* value, void* context) {
            auto& state = *static_cast<Search*>(context);
            auto* entry = static_cast<dtbl_entry_t*>(value);
            if (dtbl_entry_get_handle(entry) == state.builtin)
                state.found.emplace_back(GPOINTER_TO_UINT(key),
                                         dtbl_entry_get_initial_handle(entry) == state.builtin);
        },
        &search);
    for (const auto& [value, is_default] : search.found)
        (is_default ? dissector_add_uint : dissector_change_uint)(table, value, hook.wrapper);
}

}  // namespace

void register_hooks() {
    // Decode As saves these titles in the user's profile: keep them.
    const int over_udp = wrapper_protocol("udp", "UDP with RDMA analysis", "rdma_udp");
    const int over_infiniband = wrapper_protocol("infiniband", "IB with RDMA analysis", "rdma_infiniband");
    const int over_mac_control = wrapper_protocol("macc", "MACC with RDMA analysis", "rdma_macc");

    udp = {default_entry("ip.proto", udp_protocol), create_dissector_handle(dissect_udp, over_udp)};
    roce_v2 = {default_entry("udp.port", wire::roce_v2_port),
               create_dissector_handle(pass_to_roce_v2, over_infiniband)};
    roce_v1 = {default_entry("ethertype", ETHERTYPE_ROCE),
               create_dissector_handle(dissect_roce_v1, over_infiniband)};
    infiniband = {find_dissector("infiniband"), create_dissector_handle(dissect_infiniband, over_infiniband)};
    mac_control = {default_entry("ethertype", ETHERTYPE_MAC_CONTROL),
                   create_dissector_handle(dissect_mac_control, over_mac_control)};
    dissector_add_uint("wtap_encap", WTAP_ENCAP_UNKNOWN,
                       create_dissector_handle(dissect_unknown_link_type, over_infiniband));

    register_postdissector(create_dissector_handle(after_all_dissectors, over_udp));

    ethernet = find_dissector("eth_withoutfcs");
    const int over_gre = wrapper_protocol("gre", "Mirror of NVIDIA Spectrum", "rdma_spectrum");
    add_if_free("gre.proto", wire::spectrum_mirror_type,
                create_dissector_handle(dissect_spectrum_mirror, over_gre));
    // It takes IPv6 too.
    raw_ip = find_dissector("ip");
    erspan_3 = {default_entry("gre.proto", wire::erspan_3_type),
                create_dissector_handle(dissect_erspan_3,
                                        wrapper_protocol("erspan", "ERSPAN with IP packets", "rdma_erspan"))};
    add_if_free("udp.port", wire::linux_vxlan_port, default_entry("udp.port", wire::vxlan_port));

    udp_ports = find_dissector_table("udp.port");
    rdma_protocol = find_protocol_by_id(protocol_id());
    ignore_ipv6_zero_checksum = prefs_find_preference(prefs_find_module("udp"), "ignore_ipv6_zero_checksum");
}

void install_hooks() {
    claim = {};
    replace_entries("ip.proto", udp);
    replace_entries("ethertype", roce_v1);
    replace_entries("ethertype", mac_control);
    replace_entries("gre.proto", erspan_3);
    replace_entries("erf.types.type", infiniband);
    replace_entries("wtap_encap", infiniband);
}

}  // namespace rdmascope::plugin
