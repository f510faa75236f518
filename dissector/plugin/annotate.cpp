#include "dissector/plugin/annotate.hpp"

#include <optional>

#include "dissector/analysis/wording/host.hpp"
#include "dissector/analysis/wording/printable.hpp"
#include "dissector/plugin/branch.hpp"
#include "dissector/plugin/builtin.hpp"
#include "dissector/plugin/evidence.hpp"
#include "dissector/plugin/fields.hpp"
#include "dissector/plugin/host_notes.hpp"
#include "dissector/plugin/session.hpp"

namespace rdmascope::plugin {
namespace {

using analysis::Flag;

std::optional<analysis::Nanoseconds> rnr_delay(const Visit& visit) {
    if (!visit.has_aeth() || visit.packet.aeth.type() != wire::AckType::rnr_nak) return std::nullopt;
    return wire::rnr_delay(visit.packet.aeth.code());
}

/// What a flag means for this very frame, where its numbers say more than the definition does. Expert
/// summaries carry no numbers, so that they group.
const char* particulars(Flag flag, const Visit& visit, const FrameAnalysis& result) {
    wmem_allocator_t* pool = visit.pinfo->pool;
    const unsigned psn = visit.packet.psn;
    switch (flag) {
        case Flag::lost_after_capture:
            if (result.nak_for_frame == 0) return nullptr;
            return wmem_strdup_printf(
                pool,
                "It asks for PSN %u, which was seen in frame %u and was therefore lost or "
                "discarded after the capture point.",
                psn, static_cast<unsigned>(result.nak_for_frame));
        case Flag::lost_before_capture:
            return wmem_strdup_printf(pool,
                                      "It asks for PSN %u, which was missing here too and was therefore lost "
                                      "before the capture point.",
                                      psn);
        case Flag::psn_gap:
            if (result.expected_psn < 0) return nullptr;
            return wmem_strdup_printf(pool, "PSN %d was expected, and %u came.", result.expected_psn, psn);
        case Flag::nak_rnr:
            if (const auto delay = rnr_delay(visit))
                return wmem_strdup_printf(pool, "The sender must wait %.2f ms, then resend from PSN %u.",
                                          static_cast<double>(*delay) / 1e6, psn);
            return nullptr;
        default: return nullptr;
    }
}

void add_flags(const Visit& visit, const FrameAnalysis& result, const Branch& parent) {
    const Branch flags = parent.branch(Field::flags, Subtree::flags);
    const char* prefix = "";
    for (const analysis::FlagDefinition& flag : analysis::flag_definitions) {
        if (!result.flags.has(flag.flag)) continue;
        expert_add_info(visit.pinfo, flags.tree, expert_item(flag.flag));
        const char* sentence = particulars(flag.flag, visit, result);
        flags.text(Field::explanation, sentence != nullptr ? sentence : flag.explanation);

        if (!col_get_writable(visit.pinfo->cinfo, COL_INFO)) continue;
        // The Info column names a CNP and a pause frame already.
        if (flag.flag != Flag::cnp && flag.flag != Flag::pause)
            prefix = wmem_strdup_printf(visit.pinfo->pool, "%s[%s] ", prefix, flag.text);
        if (sentence != nullptr && visit.has_aeth()) col_append_str(visit.pinfo->cinfo, COL_INFO, sentence);
    }
    if (*prefix != '\0') col_prepend_fence_fstr(visit.pinfo->cinfo, COL_INFO, "%s", prefix);
}

void add_analysis(const Visit& visit, const FrameAnalysis& result, const Branch& parent) {
    const auto delay = rnr_delay(visit);
    if (!result.flags.any() && result.relative_psn < 0 && result.new_bytes == 0 && !delay) return;
    const Branch analysis = parent.branch(Field::analysis, Subtree::analysis);
    analysis.long_count(Field::relative_psn, result.relative_psn);
    analysis.count(Field::expected_psn, result.expected_psn);
    analysis.link(Field::acks_frame, result.acks_frame);
    analysis.link(Field::acked_in, result.acked_in);
    analysis.duration(Field::ack_rtt, result.ack_rtt);
    analysis.link(Field::original_frame, result.original_frame);
    analysis.link(Field::nak_for_frame, result.nak_for_frame);
    if (delay) analysis.duration(Field::rnr_delay, *delay);
    analysis.count(Field::packets_in_flight, result.packets_in_flight);
    analysis.count(Field::messages_in_flight, result.messages_in_flight);
    if (result.new_bytes != 0) analysis.count(Field::new_bytes, result.new_bytes);
    if (result.flags.any()) add_flags(visit, result, analysis);
}

void add_command(const Visit& visit, const CommandFacts& facts, const Branch& parent) {
    const char* const operation = pooled(visit.pinfo, operation_name(facts.protocol, facts.operation));
    const char* const status = facts.status.value_or(0) != 0
                                   ? pooled(visit.pinfo, ": " + status_name(facts.protocol, *facts.status))
                                   : "";
    const char* const summary =
        wmem_strdup_printf(visit.pinfo->pool, "%s %s%s%s", pooled(visit.pinfo, title(facts.protocol)),
                           operation, facts.is_reply ? " reply" : "", status);
    const Branch command = parent.branch(Field::command, Subtree::command);
    proto_item_append_text(command.tree, ": %s", summary);
    // Where Wireshark decodes the protocol itself, the column has said this already.
    if (visit.pinfo->cinfo != nullptr && col_get_writable(visit.pinfo->cinfo, COL_INFO) &&
        g_strcmp0(col_get_text(visit.pinfo->cinfo, COL_PROTOCOL), "RRoCE") == 0)
        col_append_fstr(visit.pinfo->cinfo, COL_INFO, "[%s]", summary);
    command.text(Field::command_protocol, pooled(visit.pinfo, name(facts.protocol)));
    command.text(Field::command_operation, operation);
    proto_item_set_hidden(command.count(Field::command_code, facts.code()));
    command.link(facts.is_reply ? Field::reply_to : Field::reply_in, facts.partner);
    command.duration(Field::command_latency, facts.latency);
    if (facts.status) command.count(Field::command_status, *facts.status);
    if (facts.cause) {
        const bool is_open = facts.cause == analysis::Delay::server_or_lost_reply;
        command.text(Field::command_cause,
                     is_open ? "server, or a lost reply" : pooled(visit.pinfo, name(*facts.cause)));
    }
    if (facts.cause && facts.is_reply)
        expert_add_info(visit.pinfo, command.tree, expert_item(CommandAlarm::slow));
    if (facts.has_failed()) expert_add_info(visit.pinfo, command.tree, expert_item(CommandAlarm::failed));
}

void add_owner(const Visit& visit, const wire::Address& address, std::uint32_t qpn, const Branch& parent) {
    const analysis::Owner* const owner = host_log().owner_of(address, qpn, nanoseconds(visit.pinfo->abs_ts));
    if (owner == nullptr) return;
    const char* const whole = pooled(visit.pinfo, describe(*owner));
    const Branch branch = parent.branch(Field::owner, Subtree::owner, whole);
    if (owner->pid) branch.count(Field::owner_pid, *owner->pid);
    for (const auto& [field, text] :
         {std::pair(Field::owner_command, &owner->command),
          std::pair(Field::owner_container, &owner->container), std::pair(Field::owner_pod, &owner->pod),
          std::pair(Field::owner_module, &owner->module)}) {
        const char* const shown = pooled(visit.pinfo, analysis::printable(*text));
        if (!text->empty()) branch.text(field, shown);
    }
}

/// For the filters of Wireshark's conversations, where there is no IP header to filter on.
void add_addresses(const Visit& visit, const Branch& top) {
    for (const auto& [field, host] :
         {std::pair(Field::src, visit.packet.source), std::pair(Field::dst, visit.packet.destination)}) {
        const char* const text = pooled(visit.pinfo, to_string(host));
        proto_item_set_hidden(top.text(field, text));
        proto_item_set_hidden(top.text(Field::addr, text));
    }
}

void add_connection(const Visit& visit, const FrameAnalysis& result, const Branch& top) {
    if (const auto stream = session->stream_of(result.flow)) {
        top.count(Field::stream, *stream);
        proto_item_append_text(top.tree, ", Stream: %u", *stream);
    }
    if (const auto source_qp = session->source_qp_of(result.flow)) {
        top.count(Field::source_qp, *source_qp);
        proto_item_set_hidden(top.count(Field::qp, *source_qp));
        add_owner(visit, visit.packet.source, *source_qp, top);
    }
    proto_item_set_hidden(top.count(Field::qp, visit.packet.destination_qp));
    add_owner(visit, visit.packet.destination, visit.packet.destination_qp, top);
    if (visit.packet.network != wire::Network::roce_v2) add_addresses(visit, top);
    top.count(Field::len, visit.packet.payload_length);
    proto_item_append_text(top.tree, ", PSN: %u, Len: %u", visit.packet.psn, visit.packet.payload_length);
}

Branch add_protocol(tvbuff_t* tvb, proto_tree* tree) {
    proto_item* item = Branch::generated(proto_tree_add_item(tree, protocol_id(), tvb, 0, 0, ENC_NA));
    return {tvb, proto_item_add_subtree(item, id(Subtree::protocol))};
}

}  // namespace

void annotate(const Visit& visit) {
    packet_info* const pinfo = visit.pinfo;
    // Most visits want no field of ours. Expert items and the missing headers are always due.
    const std::optional<CommandFacts> command = session->command_of(pinfo->num);
    if (!command && !session->is_flagged(pinfo->num) && !is_evidence(pinfo) && !lacks_headers(visit) &&
        !proto_field_is_referenced(visit.tree, protocol_id())) {
        // tshark's protocol hierarchy asks for no field, and counts the top of the tree.
        if (visit.tree != nullptr) add_protocol(visit.tvb, visit.tree);
        return;
    }
    const auto result = session->analysis_of(pinfo->num);
    if (!result) return;

    const auto add_items = [&] {
        // Expert items are listed under the current protocol.
        const char* const outer_protocol = std::exchange(pinfo->current_proto, "RDMA");
        const Branch top = add_protocol(visit.tvb, visit.tree);
        if (visit.has_bth()) add_connection(visit, *result, top);
        if (lacks_headers(visit)) add_missing_headers(visit, top.tree);
        add_findings(visit.tvb, pinfo, top.tree);
        add_analysis(visit, *result, top);
        if (command) add_command(visit, *command, top);
        pinfo->current_proto = outer_protocol;
    };
    if (visit.has_bth()) {
        offer_to_follow(protocol_id(), visit.tvb, pinfo, visit.tree, add_items);
    } else {
        add_items();
    }
}

void annotate_other(tvbuff_t* tvb, packet_info* pinfo, proto_tree* tree) {
    if (!is_evidence(pinfo) || session->analysis_of(pinfo->num)) return;
    const char* const outer_protocol = std::exchange(pinfo->current_proto, "RDMA");
    add_findings(tvb, pinfo, add_protocol(tvb, tree).tree);
    pinfo->current_proto = outer_protocol;
}

}  // namespace rdmascope::plugin
