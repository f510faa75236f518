// The keys and names in a stored summary. They are part of the file format: add to them, and change none.
//
// Each list serves for writing and for reading. `io(key, member)` takes a third argument, the highest number
// allowed, where the usual one is wrong: see stored_json.cpp.
#pragma once

#include "dissector/analysis/summaries/stored.hpp"

namespace rdmascope::analysis::stored_keys {

inline constexpr std::uint64_t any_number = ~std::uint64_t{0};
inline constexpr std::uint64_t five_bits = 31, twenty_four_bits = 0xff'ffff;

template <auto Last, class... Names>
constexpr auto names_up_to(Names... all) {
    static_assert(sizeof...(all) == static_cast<std::size_t>(Last) + 1);
    return std::array<std::string_view, sizeof...(all)>{all...};
}

// In the order of each enum.
constexpr auto names(wire::Transport) {
    return names_up_to<wire::Transport::iwarp>("rc", "uc", "rd", "ud", "xrc", "unknown", "iwarp");
}
constexpr auto names(wire::Network) {
    return names_up_to<wire::Network::infiniband>("roce_v2", "roce_v1", "infiniband");
}
constexpr auto names(wire::Operation) {
    return names_up_to<wire::Operation::other>("send", "write", "read", "atomic", "placement",
                                               "read_response", "atomic_acknowledge", "acknowledge", "cnp",
                                               "other");
}
constexpr auto names(Pairing) { return names_up_to<Pairing::cm>("none", "provisional", "established", "cm"); }
constexpr auto names(CloseReason) {
    return names_up_to<CloseReason::evicted>("end_of_capture", "omission", "restart", "expired", "evicted");
}
constexpr auto names(event::Unanswered::Answers) {
    return names_up_to<event::Unanswered::Answers::never>("seen", "out_of_view", "never");
}
constexpr auto names(event::Unanswered::Awaited) {
    return names_up_to<event::Unanswered::Awaited::unknown>("seen", "missing", "answered_here", "unknown");
}

constexpr auto names(event::NeverResent::Sign) {
    return names_up_to<event::NeverResent::Sign::unheeded_nak>("none", "behind_nak", "unheeded_nak");
}
constexpr auto names(event::DropNotice::Means) {
    return names_up_to<event::DropNotice::Means::sflow>("icmp", "sflow");
}
constexpr auto names(Opening::Request) {
    return names_up_to<Opening::Request::within_message>("none", "starts_message", "within_message");
}
constexpr auto names(Opening::Response) {
    return names_up_to<Opening::Response::other>("none", "ack", "sequence_nak", "other");
}
constexpr auto names(Stranger::Kind) {
    return names_up_to<Stranger::Kind::ipoib>("ether_type", "gre_type", "ip_protocol", "udp_port", "sflow",
                                              "ipoib");
}

constexpr auto names(wire::StorageProtocol) {
    return names_up_to<wire::StorageProtocol::iser>("nvme", "nfs", "smb", "iser");
}
constexpr auto names(Delay) {
    return names_up_to<Delay::server_or_lost_reply>("server", "network", "client", "server_or_lost_reply");
}
constexpr auto names(event::Command::Reply) {
    return names_up_to<event::Command::Reply::not_due>("seen", "never", "unknown", "not_due");
}
constexpr auto names(FindingKind) { return finding_kind_names; }

void members(auto& io, Interval& one) {
    io("from", one.from);
    io("to", one.to);
}

void members(auto& io, wire::Address& one) {
    io("high", one.high, any_number);
    io("low", one.low, any_number);
}

void members(auto& io, Tally& one) {
    io("count", one.count);
    io("time_lost", one.time_lost);
    io("longest_wait", one.longest_wait);
    io("when", one.when);
    io("frames", one.frames);
    io.require(one.count == 0 || one.when, "when");
}

void members(auto& io, wire::RemoteMemory& one) {
    io("virtual_address", one.virtual_address, any_number);
    io("r_key", one.r_key);
    io("length", one.length);
}

void members(auto& io, RequestFacts& one) {
    io("first_frame", one.first_frame);
    io("latest_frame", one.latest_frame);
    io("operation", one.operation);
    io("size", one.size);
    io("remote", one.remote);
}

void members(auto& io, Novelty& one) {
    io("messages_before", one.messages_before);
    io("is_first_long", one.is_first_long);
    io("is_first_of_operation", one.is_first_of_operation);
}

void members(auto& io, EvenWaits& one) {
    io("count", one.count);
    io("length", one.length);
}

void members(auto& io, event::FatalNak& one) {
    io("code", one.code, five_bits);
    io("psn", one.psn, twenty_four_bits);
    io("request", one.request);
    io("novelty", one.novelty);
    io("fetches_outstanding", one.fetches_outstanding);
}

void members(auto& io, event::Unanswered& one) {
    io("reason", one.reason);
    io("answers", one.answers);
    io("awaited", one.awaited);
    io("psn", one.psn, twenty_four_bits);
    io("rounds", one.rounds);
    io("timeouts", one.timeouts);
    io("messages_waiting", one.messages_waiting);
    io("request", one.request);
    io("smallest_follower", one.smallest_follower);
    io("nak_asked_for_it", one.nak_asked_for_it);
    io("gave_up", one.gave_up);
    io("duration", one.duration);
    io("even_waits", one.even_waits);
    io("novelty", one.novelty);
}

void members(auto& io, event::StillRefused& one) {
    io("naks", one.naks);
    io("silence", one.silence);
}

void members(auto& io, event::Livelock& one) {
    io("psn", one.psn, twenty_four_bits);
    io("restarts", one.restarts);
    io("furthest", one.furthest);
    io("duration", one.duration);
}

void members(auto& io, event::NeverResent& one) {
    io("sign", one.sign);
    io("psn", one.psn, twenty_four_bits);
    io("messages", one.messages);
    io("wait", one.wait);
    io("sender_lived_on", one.sender_lived_on);
    io("first_is_missing", one.first_is_missing);
}

void members(auto& io, event::NoReply& one) {
    io("earlier_replies", one.earlier_replies);
    io("open_calls", one.open_calls);
    io("wait", one.wait);
}

void members(auto& io, wire::Terminate& one) {
    io("layer", one.layer);
    io("type", one.type);
    io("code", one.code);
}

void members(auto& io, event::Terminated& one) {
    io("terminate", one.terminate);
    io("request", one.request);
    io("agreed_first", one.agreed_first);
}

void members(auto& io, AnsweredRetries& one) {
    io("retries", one.retries);
    io("operation", one.operation);
    io("even_waits", one.even_waits);
    io("may_be_restarts", one.may_be_restarts);
}

void members(auto& io, TroubleDetails& one) {
    io("fatal_nak", one.fatal_nak);
    io("unanswered", one.unanswered);
    io("latest_retries", one.latest_retries);
    io("even_waits", one.even_waits);
    io("answered_retries", one.answered_retries);
    io("still_refused", one.still_refused);
    io("livelock", one.livelock);
    io("never_resent", one.never_resent);
    io("no_reply", one.no_reply);
    io("terminated", one.terminated);
    io("most_messages_waiting", one.most_messages_waiting);
    io("rnr_timer", one.rnr_timer, five_bits);
}

void members(auto& io, Envelope& one) {
    io("network", one.network);
    io("dscp", one.dscp);
    io("is_ecn_capable", one.is_ecn_capable);
    io("hop_limit", one.hop_limit);
    io("priority", one.priority);
    io("vlan", one.vlan);
    io("source_port", one.source_port);
    io("p_key", one.p_key);
    io("vni", one.vni);
}

void members(auto& io, Opening& one) {
    io("request_psn", one.request_psn, twenty_four_bits);
    io("response_psn", one.response_psn, twenty_four_bits);
    io("request", one.request);
    io("response", one.response);
    io("was_fresh", one.was_fresh);
}

void members(auto& io, LatencyHistogram& one) {
    one.count_list();
    io("counts", one.counts);
    io("min", one.min);
    io("max", one.max);
    io("lowest", one.lowest, LatencyHistogram::last_bucket);
    io.require(one.lowest + one.counts.size() <= LatencyHistogram::last_bucket + 1, "counts");
    io.require(one.counts.empty() || one.min <= one.max, "min");
}

void members(auto& io, TimeSplit& one) {
    io("parts", one.parts);
    io("longest_silence", one.longest_silence);
}

void members(auto& io, OperationSummary& one) {
    io("operation", one.operation);
    io("commands", one.commands);
    io("errors", one.errors);
    io("unanswered", one.unanswered);
    io("latencies", one.latencies);
}

void members(auto& io, StatusSummary& one) {
    io("operation", one.operation);
    io("status", one.status);
    io("replies", one.replies);
    io.require(one.replies.count != 0, "replies");
}

void members(auto& io, DelaySummary& one) {
    io("operation", one.operation);
    io("cause", one.cause);
    io("commands", one.commands);
    io("unanswered", one.unanswered);
    io("is_far_too_slow", one.is_far_too_slow);
    io.require(one.commands.count != 0, "commands");
}

void members(auto& io, event::Command& one) {
    io("protocol", one.protocol);
    io("operation", one.operation);
    io("reply", one.reply);
    io("status", one.status);
    io("time", one.time);
    io("cause", one.cause);
    io("fault", one.fault);
    io("is_far_too_slow", one.is_far_too_slow);
}

void members(auto& io, SlowCommand& one) {
    io("command", one.command);
    io("frame", one.frame);
    io("reply_frame", one.reply_frame);
    io.require(one.command.cause.has_value(), "cause");
}

void members(auto& io, UpperLayerSummary& one) {
    io("protocol", one.protocol);
    io("operations", one.operations);
    io("statuses", one.statuses);
    io("delays", one.delays);
    io("slowest", one.slowest);
    io("senders_ranks", one.senders_ranks);
    io("receiver_took", one.receiver_took);
}

void members(auto& io, End& one) {
    io("address", one.address);
    io("qpn", one.qpn, twenty_four_bits);
    io("inner_address", one.inner_address);
    io("packets", one.packets);
    io("request_packets", one.request_packets);
    io("responses", one.responses);
    io("bytes", one.bytes, any_number);
    io("operations", one.operations);
    io("most_messages_in_flight", one.most_messages_in_flight);
    io("largest_delivered", one.largest_delivered);
    io("largest_response", one.largest_response);
    io("last_time", one.last_time);
    io("ack_timeout", one.limits.ack_timeout, five_bits);
    io("retry_count", one.limits.retry_count);
    io("rnr_retry_count", one.limits.rnr_retry_count);
    io("fetch_limit", one.limits.fetches);
    io("tcp_port", one.tcp_port);
    io("envelope", one.envelope);
    io("opening", one.opening);
    io("unknown_opcode", one.unknown_opcode);
    io("disconnect_time", one.disconnect_time);
    io("troubles", one.troubles);
    io("time", one.time);
    io("shortest_round_trip", one.shortest_round_trip);
    io("next_psn", one.next_psn, twenty_four_bits);
    io("lacks_payload", one.lacks_payload);
    io("upper", one.upper);
}

void members(auto& io, ConnectionSummary& one) {
    io("stream", one.stream);
    io("transport", one.transport);
    io("network", one.network);
    io("pairing", one.pairing);
    io("close_reason", one.close_reason);
    io("a", one.a);
    io("b", one.b);
    io("path_mtu", one.path_mtu);
    io("sflow_rate", one.sflow_rate);
    io("latencies", one.latencies);
    io("first_frame", one.first_frame);
    io("last_frame", one.last_frame);
    io("first_time", one.first_time);
    io("last_time", one.last_time);
    io.require(one.a.qpn || one.b.qpn || one.a.tcp_port, "qpn");
}

void members(auto& io, HostSummary& one) {
    io("address", one.address);
    io("has_good_icrc", one.has_good_icrc);
    io("unproven_icrcs", one.unproven_icrcs);
    io.require(one.unproven_icrcs.count != 0, "unproven_icrcs");
}

void members(auto& io, HandshakeSummary& one) {
    io("active", one.active);
    io("passive", one.passive);
    io("stream", one.stream);
    io("requests", one.requests);
    io("rejects", one.rejects);
    io("reject_reason", one.reject_reason);
    io("rejected_by_active", one.rejected_by_active);
    io("answered", one.answered);
    io("is_pending", one.is_pending);
    io("service_id", one.service_id, any_number);
    io("new_ids", one.new_ids);
    io.require(one.is_troubled(), "handshakes");
}

void members(auto& io, PauseSummary& one) {
    io("port", one.port);
    io("priority", one.priority, event::Paused::whole_link);
    io("paused", one.paused);
    io("silent", one.silent);
    io("at_most", one.at_most);
    io("host", one.host);
    io.require(one.paused.count != 0, "paused");
}

void members(auto& io, event::DropNotice& one) {
    auto reason = static_cast<std::uint32_t>(one.reason);
    io("reason", reason);
    one.reason = static_cast<wire::DropReason>(reason);
    io("means", one.means);
    io("reporter", one.reporter);
    io("mtu", one.mtu);
    io("input_port", one.input_port);
    io("output_port", one.output_port);
}

void members(auto& io, NoticeSummary& one) {
    io("source", one.source);
    io("destination", one.destination);
    io("qpn", one.qpn, twenty_four_bits);
    io("source_port", one.source_port);
    io("is_response", one.is_response);
    io("size", one.size);
    io("notice", one.notice);
    io("notices", one.notices);
    io("matched", one.matched);
    io.require(one.notices.count != 0, "notices");
}

void members(auto& io, Stranger& one) {
    io("kind", one.kind);
    io("number", one.number);
    io("packets", one.packets);
}

void members(auto& io, Gap& one) {
    io("time", one.time);
    io("input", one.input);
    io("bytes", one.bytes);
    io("burst_bytes", one.burst_bytes);
    io("frame", one.frame);
}

void members(auto& io, Hold& one) {
    io("time", one.time);
    io("byte_time", one.byte_time);
    io("tail", one.tail);
}

void members(auto& io, GapSums& one) {
    io("count", one.count);
    io("split_count", one.split_count);
    io("length", one.length);
    io("tail", one.tail);
    io("data_tail", one.data_tail);
    io("bytes", one.bytes);
    io("tail_times_tail", one.tail_times_tail);
    io("tail_times_bytes", one.tail_times_bytes);
    io("after_lead", one.after_lead);
    io("without_lead", one.without_lead);
}

void members(auto& io, HostTurns& one) {
    io("address", one.address);
    io("active", one.active);
    io("sent_bytes", one.sent_bytes);
    io("received_bytes", one.received_bytes);
    io("messages", one.messages);
    io("clearances", one.clearances);
    io("octaves", one.octaves);
    io("first_octave", one.first_octave, HostTurns::octave_count);
    io("recent", one.recent);
    io("open", one.open);
    io("train_time", one.train_time);
    io("train_bytes", one.train_bytes);
    io.require(one.octaves.size() <= HostTurns::octave_count && one.recent.size() <= HostTurns::most_recent,
               "octaves");
}

void members(auto& io, Totals& one) {
    io("rdma_packets", one.rdma_packets);
    io("flags", one.flags);
    io("time", one.time);
    io("evicted_flows", one.evicted_flows);
    io("evicted_missed_packets", one.evicted_missed_packets);
    io("omissions", one.omissions);
    io("triggers", one.triggers);
    io("recorded_faults", one.recorded_faults);
    io("foreign_packets", one.foreign_packets);
    io("stranger", one.stranger);
}

template <class Items, class Key>
bool ascends(const Items& items, Key key) {
    return std::ranges::adjacent_find(items, std::greater_equal(), key) == items.end();
}

void members(auto& io, Summary& one) {
    io("totals", one.totals);
    io("connections", one.connections);
    io("hosts", one.hosts);
    io("handshakes", one.handshakes);
    io("pauses", one.pauses);
    io("notices", one.notices);
    io("turns", one.turns);
    io.require(ascends(one.turns, &HostTurns::address), "turns");
    io.require(ascends(one.notices, &NoticeSummary::key), "notices");
    io.require(std::ranges::is_sorted(one.connections, {}, &ConnectionSummary::stream), "connections");
    io.require(ascends(one.hosts, &HostSummary::address), "hosts");
    io.require(ascends(one.pauses, [](const PauseSummary& of) { return std::pair(of.port, of.priority); }),
               "pauses");
}

void members(auto& io, FramePlace& one) {
    io("in_run", one.in_run);
    io("in_file", one.in_file);
}

void members(auto& io, StoredSummary& one) {
    io("summary", one.summary);
    io("run", one.run);
    io("seen_packets", one.seen_packets);
    io("triggers", one.triggers);
    io("reported_drops", one.reported_drops, any_number);
    io("has_unseen_omissions", one.has_unseen_omissions);
    io("ends_run", one.ends_run);
    io("is_reduced", one.is_reduced);
    io("unlisted_connections", one.unlisted_connections);
    io("unlisted_troubles", one.unlisted_troubles);
    io("file_packets", one.file_packets);
    io("file_time", one.file_time);
    io("places", one.places);
    const auto is_in_file = [&](const FramePlace& place) {
        return place.in_file >= 1 && place.in_file <= one.file_packets;
    };
    io.require(std::ranges::all_of(one.places, is_in_file), "places");
}

}  // namespace rdmascope::analysis::stored_keys
