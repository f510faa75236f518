#include "dissector/plugin/views/flow_graph.hpp"

#include <fmt/format.h>

#include "dissector/plugin/fields.hpp"
#include "dissector/plugin/views/tap.hpp"

namespace rdmascope::plugin {
namespace {

/// An arrow has little room, and the transport is the same on all of them.
std::string arrow_label(const wire::Packet& packet) {
    std::string operation = wire::opcode_name(packet.opcode);
    if (packet.info.operation == wire::Operation::acknowledge && packet.has_extension) {
        const wire::AckType type = packet.aeth.type();
        operation = type == wire::AckType::ack ? "ACK" : type == wire::AckType::rnr_nak ? "RNR NAK" : "NAK";
    }
    for (const std::string_view prefix : {"RC ", "UC ", "UD ", "XRC ", "RDMA "}) {
        if (operation.starts_with(prefix)) operation.erase(0, prefix.size());
    }
    return fmt::format("{} {}", operation, packet.psn);
}

std::string arrow_comment(const Tapped& frame) {
    std::string text;
    for (const analysis::FlagDefinition& flag : analysis::flag_definitions) {
        if (frame.analysis.flags.has(flag.flag)) text += fmt::format("[{}] ", flag.text);
    }
    return text +
           fmt::format("To QP {:#x}, {} bytes", frame.packet.destination_qp, frame.packet.payload_length);
}

/// Wireshark's ports have 16 bits. It leaves out 0.
std::uint16_t as_port(std::uint32_t qpn) { return qpn <= UINT16_MAX ? qpn : 0; }

void add_arrow(FlowGraph& graph, packet_info* pinfo, const Tapped& frame, tap_flags_t) {
    FlowArrow* const arrow =
        frame.has_bth() ? sequence_analysis_create_sai_with_addresses(pinfo, &graph) : nullptr;
    if (arrow == nullptr) return;
    arrow->frame_number = pinfo->num;
    arrow->source_port = as_port(frame.source_qp.value_or(0));
    arrow->destination_port = as_port(frame.packet.destination_qp);
    arrow->label = g_strdup(arrow_label(frame.packet).c_str());
    arrow->comment = g_strdup(arrow_comment(frame).c_str());
    arrow->conversation = frame.stream.value_or(0);
    arrow->line_width = 1;
    arrow->is_displayed = true;
    sequence_analysis_use_color_filter(pinfo, arrow);
    g_queue_push_tail(graph.arrows, arrow);
}

}  // namespace

void register_flow_graph() {
    if (!is_flow_graph_known) return;
    register_seq_analysis("rdma", "RDMA Flows", protocol_id(), tap_name, TL_REQUIRES_COLUMNS,
                          on_tapped<FlowGraph, add_arrow>);
}

}  // namespace rdmascope::plugin
