// The protocol `rdma` and its fields. The flags come from dissector/analysis/flags.hpp.
#pragma once

#include <array>
#include <cstddef>

#include "dissector/analysis/findings/finding.hpp"
#include "dissector/analysis/flags.hpp"
#include "dissector/plugin/compat.hpp"

namespace rdmascope::plugin {

enum class Field : std::uint8_t {
    stream,
    source_qp,
    qp,
    src,
    dst,
    addr,
    len,
    xrc_srq,
    analysis,
    relative_psn,
    expected_psn,
    acks_frame,
    acked_in,
    ack_rtt,
    original_frame,
    nak_for_frame,
    rnr_delay,
    packets_in_flight,
    messages_in_flight,
    new_bytes,
    flags,
    explanation,
    command,
    command_protocol,
    command_operation,
    command_code,
    reply_in,
    reply_to,
    command_latency,
    command_status,
    command_cause,
    owner,
    owner_pid,
    owner_command,
    owner_container,
    owner_pod,
    owner_module,
    finding,
    finding_confidence,
    finding_summary,
    finding_suspect,
};

struct FieldDefinition {
    Field field;
    const char* name;
    const char* label;
    ftenum type;
    int display;
    const char* description;
    /// The mark that a frame link draws in the packet list.
    ft_framenum_type_t mark = FT_FRAMENUM_NONE;
};

/// In the order of Field. docs/fields.md is generated from it.
inline constexpr auto field_definitions = std::to_array<FieldDefinition>({
    {Field::stream, "rdma.stream", "Stream index", FT_UINT32, BASE_DEC,
     "The connection's number, the same in both directions"},
    {Field::source_qp, "rdma.source_qp", "Source QP", FT_UINT24, BASE_HEX_DEC,
     "The sender's QP number, once the two directions are paired"},
    {Field::qp, "rdma.qp", "Source or destination QP", FT_UINT24, BASE_HEX_DEC,
     "The QP number of either end"},
    {Field::src, "rdma.src", "Source", FT_STRING, BASE_NONE,
     "On InfiniBand and RoCEv1, which have no IP header: the sender's LID or GID, as in the tables"},
    {Field::dst, "rdma.dst", "Destination", FT_STRING, BASE_NONE, "The same for the receiver"},
    {Field::addr, "rdma.addr", "Source or destination", FT_STRING, BASE_NONE, "The same for either end"},
    {Field::len, "rdma.len", "Payload length", FT_UINT32, BASE_DEC,
     "Payload bytes on the wire, however many were captured"},
    {Field::xrc_srq, "rdma.xrc_srq", "XRC SRQ", FT_UINT24, BASE_HEX_DEC,
     "On an XRC request: the shared receive queue that it is for"},
    {Field::analysis, "rdma.analysis", "PSN analysis", FT_NONE, BASE_NONE,
     "The frame has a link, a measure or a flag"},
    {Field::relative_psn, "rdma.analysis.relative_psn", "Relative PSN", FT_UINT64, BASE_DEC,
     "The PSN counted from the requester's first in the capture, without wrapping"},
    {Field::expected_psn, "rdma.analysis.expected_psn", "Expected PSN", FT_UINT24, BASE_DEC,
     "After a gap: the PSN that should have come"},
    {Field::acks_frame, "rdma.analysis.acks_frame", "This acknowledges the request in frame", FT_FRAMENUM,
     BASE_NONE, "On a response: the latest request that it newly acknowledges or answers", FT_FRAMENUM_ACK},
    {Field::acked_in, "rdma.analysis.acked_in", "Acknowledged in frame", FT_FRAMENUM, BASE_NONE,
     "On a request: the response that covers it. In tshark it needs -2", FT_FRAMENUM_RESPONSE},
    {Field::ack_rtt, "rdma.analysis.ack_rtt", "Time to acknowledge", FT_RELATIVE_TIME, BASE_NONE,
     "On a response: the time since the request that it acknowledges, if that was sent only once"},
    {Field::original_frame, "rdma.analysis.original_frame", "This PSN was first seen in frame", FT_FRAMENUM,
     BASE_NONE, "On a retransmission or a replayed response: where its PSN was first seen",
     FT_FRAMENUM_RETRANS_PREV},
    {Field::nak_for_frame, "rdma.analysis.nak_for_frame", "This NAK is for the request in frame", FT_FRAMENUM,
     BASE_NONE, "On a NAK: the request that it names, in the sender's latest pass", FT_FRAMENUM_REQUEST},
    {Field::rnr_delay, "rdma.analysis.rnr_delay", "RNR delay", FT_RELATIVE_TIME, BASE_NONE,
     "On an RNR NAK: the wait that it asks for"},
    {Field::packets_in_flight, "rdma.analysis.packets_in_flight", "Packets in flight", FT_UINT32, BASE_DEC,
     "On a request: the PSNs sent and not yet acknowledged, its own included"},
    {Field::messages_in_flight, "rdma.analysis.messages_in_flight", "Messages in flight", FT_UINT32, BASE_DEC,
     "On a request: the messages begun and not yet acknowledged, its own included"},
    {Field::new_bytes, "rdma.analysis.new_bytes", "New payload bytes", FT_UINT32, BASE_DEC,
     "Payload that this frame carries for the first time. Its sum over time is goodput"},
    {Field::flags, "rdma.analysis.flags", "Flags", FT_NONE, BASE_NONE, "The frame has at least one flag"},
    {Field::explanation, "rdma.analysis.explanation", "Explanation", FT_STRING, BASE_NONE,
     "What a flag means for this frame, in words"},
    {Field::command, "rdma.command", "Storage command", FT_NONE, BASE_NONE,
     "The frame begins a storage command, or the reply to one"},
    {Field::command_protocol, "rdma.command.protocol", "Protocol", FT_STRING, BASE_NONE,
     "nvme, nfs, smb or iser"},
    {Field::command_operation, "rdma.command.operation", "Operation", FT_STRING, BASE_NONE,
     "read, write, and so on"},
    {Field::command_code, "rdma.command.code", "Operation code", FT_UINT32, BASE_HEX,
     "One number for the protocol and the operation"},
    {Field::reply_in, "rdma.command.reply_in", "Reply in frame", FT_FRAMENUM, BASE_NONE,
     "On a command: its reply. In tshark it needs -2", FT_FRAMENUM_RESPONSE},
    {Field::reply_to, "rdma.command.reply_to", "Reply to the command in frame", FT_FRAMENUM, BASE_NONE,
     "On a reply: its command", FT_FRAMENUM_REQUEST},
    {Field::command_latency, "rdma.command.latency", "Latency", FT_RELATIVE_TIME, BASE_NONE,
     "From the command's first transmission to its reply. It stands on both frames; on the command, tshark "
     "needs -2"},
    {Field::command_status, "rdma.command.status", "Status", FT_UINT32, BASE_DEC_HEX,
     "On a reply: the protocol's own status. 0 is success"},
    {Field::command_cause, "rdma.command.cause", "Held up by", FT_STRING, BASE_NONE,
     "On a slow command and its reply: server, network or client"},
    {Field::owner, "rdma.owner", "Owner", FT_STRING, BASE_NONE,
     "Who has this connection's QP on the capturing host. For a QP made during the capture, tshark needs -2"},
    {Field::owner_pid, "rdma.owner.pid", "Process ID", FT_UINT32, BASE_DEC, "The process that has the QP"},
    {Field::owner_command, "rdma.owner.command", "Command", FT_STRING, BASE_NONE, "The name of that process"},
    {Field::owner_container, "rdma.owner.container", "Container", FT_STRING, BASE_NONE,
     "The ID of its container"},
    {Field::owner_pod, "rdma.owner.pod", "Pod", FT_STRING, BASE_NONE,
     "Its Kubernetes pod: namespace/name, or else the UID"},
    {Field::owner_module, "rdma.owner.module", "Kernel module", FT_STRING, BASE_NONE,
     "The kernel module that has the QP"},
    {Field::finding, "rdma.finding", "Finding", FT_STRING, BASE_NONE,
     "On the first few frames that show a finding: its kind, such as network_loss. In tshark it needs -2"},
    {Field::finding_confidence, "rdma.finding.confidence", "Confidence", FT_STRING, BASE_NONE,
     "possible, likely or proven"},
    {Field::finding_summary, "rdma.finding.summary", "What happened", FT_STRING, BASE_NONE,
     "The finding in one sentence"},
    {Field::finding_suspect, "rdma.finding.suspect", "Suspect", FT_STRING, BASE_NONE,
     "The host or the stretch of path to suspect"},
});

enum class Subtree : std::uint8_t { protocol, header, analysis, command, owner, finding, flags };

/// Registers the protocol with its fields, expert items and subtrees.
void register_fields();

int protocol_id();
int id(Field field);
int id(Subtree subtree);
expert_field* expert_item(analysis::Flag flag);
enum class CommandAlarm : std::uint8_t { slow, failed };
expert_field* expert_item(CommandAlarm alarm);
expert_field* expert_item(analysis::FindingKind kind, analysis::Severity severity);

/// The caller frees it with g_free().
inline char* stream_filter(std::uint32_t stream) { return g_strdup_printf("rdma.stream == %u", stream); }

}  // namespace rdmascope::plugin
