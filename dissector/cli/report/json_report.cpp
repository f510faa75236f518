#include "dissector/cli/report/json_report.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <utility>

#include "dissector/analysis/wording/headline.hpp"
#include "dissector/analysis/wording/limits.hpp"
#include "dissector/analysis/wording/report.hpp"
#include "dissector/cli/report/json.hpp"

namespace rdmascope::cli {
namespace {

using analysis::Connection;
using analysis::Finding;

/// Connections are formatted, not built as trees: there may be 100,000, and few hold more than numbers and
/// addresses.
class ConnectionFormatter {
public:
    std::string_view format(const Connection& connection) {
        text_.clear();
        add(FMT_COMPILE(R"({{"stream":{},"transport":"{}","pairing":"{}")"), connection.stream,
            name(connection.transport), name(connection.pairing));
        add_end("a", connection.a, connection);
        add_end("b", connection.b, connection);
        add_member("sflow_rate", connection.sflow_rate);
        add_member("path_mtu", connection.path_mtu);
        add_member("max_messages_in_flight", connection.max_messages_in_flight());
        add_frame("first_frame", connection.first_frame);
        add_frame("last_frame", connection.last_frame);
        add(FMT_COMPILE(R"(,"duration_ns":{},"time_lost_ns":{})"),
            connection.last_time - connection.first_time, connection.time_lost());
        add_member("goodput_bps", connection.goodput());
        add_member("retransmitted_share", connection.retransmitted_share());
        add(FMT_COMPILE(R"(,"naks":{},"missed_packets":{})"), connection.naks(), connection.missed_packets());
        add_latency(connection.ack_latency);
        add_time_split(connection);
        add(FMT_COMPILE(R"(,"filter":"{}")"), connection.filter());
        add_flags(connection.flags());
        text_.push_back('}');
        return {text_.data(), text_.size()};
    }

private:
    template <class Format, class... Values>
    void add(const Format& format, const Values&... values) {
        fmt::format_to(fmt::appender(text_), format, values...);
    }

    template <class Number>
    void add_member(std::string_view key, const std::optional<Number>& value) {
        if (value) {
            add(FMT_COMPILE(R"(,"{}":{})"), key, *value);
        } else {
            add(FMT_COMPILE(R"(,"{}":null)"), key);
        }
    }

    /// A recording may have no packet of a connection.
    void add_frame(std::string_view key, analysis::FrameNumber frame) {
        add_member(key, frame != 0 ? std::optional(frame) : std::nullopt);
    }

    void add_envelope(const std::optional<analysis::Envelope>& envelope) {
        const analysis::Envelope with = envelope.value_or(analysis::Envelope{});
        if (envelope) {
            add(FMT_COMPILE(R"(,"network":"{}","p_key":{})"), name(with.network), with.p_key);
        } else {
            text_.append(std::string_view(R"(,"network":null,"p_key":null)"));
        }
        add_member("dscp", with.dscp);
        add_member("ecn", envelope && with.network == wire::Network::roce_v2
                              ? std::optional(with.is_ecn_capable)
                              : std::nullopt);
        add_member("vlan", with.vlan);
        add_member("priority", with.priority);
        add_member("vni", with.vni != 0 ? std::optional(with.vni) : std::nullopt);
        add_member("ttl", with.hop_limit);
        add_member("udp_source_port", with.source_port);
    }

    void add_end(std::string_view key, const analysis::End& end, const Connection& connection) {
        add(FMT_COMPILE(R"(,"{}":{{"address":"{}")"), key, to_string(end.address));
        add_member("qpn", end.qpn);
        add_member("inner_address", end.inner_address
                                        ? std::optional('"' + to_string(*end.inner_address) + '"')
                                        : std::nullopt);
        add_member("tcp_port", end.tcp_port);
        add_envelope(end.envelope);
        const analysis::Owner* owner = connection.owner_of(end);
        add_member("owner", owner != nullptr ? std::optional(owner_json(*owner)) : std::nullopt);
        if (!connection.is_tracked())
            return add(FMT_COMPILE(R"(,"packets":{},"bytes":{},"operations":null}})"), end.packets,
                       end.bytes);
        const auto started = [&](wire::Operation operation) {
            return end.operations[static_cast<std::size_t>(operation)];
        };
        using enum wire::Operation;
        add(FMT_COMPILE(
                R"(,"packets":{},"bytes":{},"operations":{{"send":{},"write":{},"read":{},"atomic":{},"placement":{}}}}})"),
            end.packets, end.bytes, started(send), started(write), started(read), started(atomic),
            started(placement));
    }

    void add_latency(const std::optional<analysis::Latency>& latency) {
        if (!latency) return text_.append(std::string_view(R"(,"ack_latency_ns":null)"));
        add(FMT_COMPILE(R"(,"ack_latency_ns":{{"samples":{},"min":{},"p50":{},"p90":{},"p99":{},"max":{}}})"),
            latency->samples, latency->min, latency->p50, latency->p90, latency->p99, latency->max);
    }

    void add_time_split(const Connection& connection) {
        const auto [window, link, application, congestion, recovery, unknown] = connection.time_parts();
        add(FMT_COMPILE(
                R"(,"time_ns":{{"window":{},"link":{},"application":{},"congestion":{},"recovery":{},"unknown":{}}},"limited_by":"{}")"),
            window, link, application, congestion, recovery, unknown, name(connection.limited_by()));
        const std::optional<wire::Address> host = connection.waiting_for();
        add_member("waiting_for", host ? std::optional('"' + to_string(*host) + '"') : std::nullopt);
        const analysis::Interval silence = connection.longest_silence();
        add_member("longest_silence_ns",
                   silence.length() != 0 ? std::optional(silence.length()) : std::nullopt);
        add_member("longest_silence_time_ns",
                   silence.length() != 0 ? std::optional(silence.from) : std::nullopt);
    }

    void add_flags(const analysis::FlagCounts& flags) {
        std::string_view before = R"(,"flags":{)";
        for (const analysis::FlagDefinition& flag : analysis::flag_definitions) {
            add(FMT_COMPILE(R"({}"{}":{})"), std::exchange(before, ","), flag.name, flags[flag.flag]);
        }
        text_.push_back('}');
    }

    fmt::memory_buffer text_;
};

Json recorder_json(const analysis::RecorderFacts& recorder) {
    const bool has_times = recorder.rdma_packets != 0;
    return {{"packets", recorder.packets},
            {"rdma_packets", recorder.rdma_packets},
            {"triggers", recorder.triggers},
            {"reported_drops", or_null(recorder.reported_drops)},
            {"start_time_ns", has_times ? Json(recorder.time.from) : Json(nullptr)},
            {"duration_ns", has_times ? Json(recorder.time.length()) : Json(nullptr)},
            {"finished", recorder.is_finished}};
}

Json port_json(const analysis::PortLog& port) {
    Json addresses = Json::array(), link_changes = Json::array(), rises = Json::object();
    for (const analysis::PortAddress& one : port.addresses) {
        addresses.push_back({{"address", to_string(one.address)},
                             {"gid_index", or_null(one.gid_index)},
                             {"type", one.type},
                             {"netdev", one.netdev.empty() ? Json(nullptr) : Json(one.netdev)}});
    }
    for (const auto& [time, is_up] : port.link_changes)
        link_changes.push_back({{"time_ns", time}, {"up", is_up}});
    for (const auto& [counter, readings] : port.rises) {
        for (const auto& [time, amount] : readings)
            rises[counter].push_back({{"time_ns", time}, {"rose_by", amount}});
    }
    return {
        {"name", port.name}, {"addresses", addresses}, {"link_changes", link_changes}, {"counters", rises}};
}

Json capture_json(const Diagnosis& diagnosis) {
    const CaptureSummary& capture = diagnosis.capture;
    const std::optional<analysis::RecorderFacts>& recorder = diagnosis.reading.recorder;
    Json files = Json::array();
    for (const FileSummary& file : capture.files) {
        files.push_back(
            {{"name", file.name}, {"first_frame", file.frames_before + 1}, {"frames", file.frames}});
    }
    Json ports = Json::array();
    for (const analysis::PortLog* port : capture.ports()) ports.push_back(port_json(*port));
    return {{"files", files},
            {"host", capture.host.empty() ? Json(nullptr) : Json(capture.host)},
            {"packets", capture.packets},
            {"rdma_packets", diagnosis.rdma_packets},
            {"reported_drops", or_null(capture.reported_drops)},
            {"missed_packets", diagnosis.report.missed_packets},
            {"omitted_packets", capture.omitted_packets},
            {"evicted_flows", diagnosis.report.evicted_flows},
            {"start_time_ns", or_null(capture.first_time())},
            {"duration_ns", or_null(capture.duration())},
            {"adapter_counters",
             capture.adapter_counters.empty() ? Json(nullptr) : Json(capture.adapter_counters)},
            {"counters_include_own_drops", !capture.sharing_drop_counter.empty()},
            {"ports", ports},
            {"switch_times", capture.has_switch_times},
            {"recorder", recorder ? recorder_json(*recorder) : Json(nullptr)},
            {"warnings", diagnosis.warnings}};
}

Json totals_json(const analysis::FlagCounts& counts) {
    Json totals;
    for (const analysis::FlagDefinition& flag : analysis::flag_definitions)
        totals[flag.name] = counts[flag.flag];
    return totals;
}

Json blame_json(const analysis::Blame& blame) {
    Json hosts = Json::array();
    for (const wire::Address& host : blame.hosts) hosts.push_back(to_string(host));
    return {{"part", name(blame.part)}, {"hosts", hosts}};
}

Json unjudged_json(const analysis::Report& report) {
    Json list = Json::array();
    if (report.obstacle >= analysis::Obstacle::omissions)
        list.push_back({{"reason", name(report.obstacle.value_or(analysis::Obstacle{}))},
                        {"packets", nullptr},
                        {"connections", nullptr}});
    for (const analysis::Unjudged& one : report.unjudged)
        list.push_back(
            {{"reason", name(one.obstacle)}, {"packets", one.packets}, {"connections", one.connections}});
    return list;
}

Json finding_json(const Finding& finding) {
    Json json;
    json["kind"] = name(finding.kind);
    json["severity"] = name(finding.severity);
    json["confidence"] = name(finding.confidence);
    json["blames"] = blame_json(finding.blames);
    json["stream"] = finding.streams.size() == 1 ? Json(finding.streams.front()) : Json(nullptr);
    json["streams"] = finding.streams;
    json["frames"] = finding.frames;
    json["filter"] = finding.frames.empty() ? Json(nullptr) : Json(finding.filter());
    json["first_time_ns"] = finding.when ? Json(finding.when->from) : Json(nullptr);
    json["last_time_ns"] = finding.when ? Json(finding.when->to) : Json(nullptr);
    json["time_lost_ns"] = or_null(finding.time_lost);
    json["summary"] = finding.summary();
    json["suspect"] = finding.suspect.empty() ? Json(nullptr) : Json(finding.suspect);
    json["owners"] = finding.owners;
    json["advice"] = list_steps(finding.steps, "\n");
    Json& steps = json["steps"] = Json::array();
    for (const analysis::CheckStep& step : finding.steps)
        steps.push_back({{"host", step.host}, {"command", step.command}, {"look_for", step.look_for}});
    json["caused_by"] = or_null(finding.caused_by);
    return json;
}

Json storage_json(const analysis::StorageRow& row) {
    Json statuses = Json::array();
    for (const auto& [status, count] : row.statuses)
        statuses.push_back(
            {{"status", status}, {"name", status_name(row.protocol, status)}, {"commands", count}});
    Json latency;
    if (const auto& all = row.latency)
        latency = {{"samples", all->samples}, {"min", all->min}, {"p50", all->p50},
                   {"p90", all->p90},         {"p99", all->p99}, {"max", all->max}};
    return {{"protocol", name(row.protocol)},
            {"client", to_string(row.client)},
            {"server", to_string(row.server)},
            {"operation", row.operation},
            {"commands", row.commands},
            {"errors", row.errors},
            {"unanswered", row.unanswered},
            {"latency_ns", latency},
            {"statuses", statuses}};
}

Json slow_command_json(const analysis::SlowCommandRow& row) {
    const analysis::event::Command& command = row.command;
    const auto frame = [](analysis::FrameNumber number) {
        return number != 0 ? Json(number) : Json(nullptr);
    };
    return {{"stream", row.stream},
            {"frame", frame(row.frame)},
            {"reply_frame", frame(row.reply_frame)},
            {"protocol", name(command.protocol)},
            {"client", to_string(row.client)},
            {"server", to_string(row.server)},
            {"operation", operation_name(command.protocol, command.operation)},
            {"time_ns", command.time.from},
            {"latency_ns", command.time.length()},
            {"answered", command.reply == analysis::event::Command::Reply::seen},
            {"cause", name(command.cause.value_or(analysis::Delay::server))},
            {"fault", command.fault ? Json(name(*command.fault)) : Json(nullptr)}};
}

Json host_json(const analysis::HostRow& row) {
    Json kinds = Json::array();
    for (const analysis::FindingKind kind : row.blamed_for) kinds.push_back(name(kind));
    return {{"address", to_string(row.address)},
            {"ranks", row.ranks},
            {"connections", row.connections},
            {"sent_packets", row.sent_packets},
            {"sent_bytes", row.sent_bytes},
            {"received_bytes", row.received_bytes},
            {"retransmissions", row.retransmissions},
            {"timeouts", row.timeouts},
            {"time_lost_ns", row.time_lost},
            {"blamed_for", kinds},
            {"waited_for_ns", or_null(row.waited_for)}};
}

}  // namespace

void write_json(const Diagnosis& diagnosis, Output& out) {
    const analysis::Report& report = diagnosis.report;
    out.write(fmt::format("{{\"schema\":{},\n\"outcome\":\"{}\",\n\"capture\":{},\n\"totals\":{}",
                          json_schema, name(report.outcome), dump(capture_json(diagnosis)),
                          dump(totals_json(report.totals))));
    const std::string advice = headline_advice(report, diagnosis.reading);
    out.write(fmt::format(",\n\"headline\":{},\n\"not_judged\":{}",
                          dump(headline(report, diagnosis.reading) + (advice.empty() ? "" : " " + advice)),
                          dump(unjudged_json(report))));
    ConnectionFormatter formatter;
    write_array(out, "connections", report.connections,
                [&](const Connection& one) { return formatter.format(one); });
    const auto finding_text = [](const Finding& finding) { return dump(finding_json(finding)); };
    write_array(out, "findings", report.findings, finding_text);
    write_array(out, "verdict", report.verdict, finding_text);
    write_array(out, "storage", report.storage, [](const auto& row) { return dump(storage_json(row)); });
    write_array(out, "slow_commands", report.slow_commands,
                [](const auto& row) { return dump(slow_command_json(row)); });
    write_array(out, "hosts", report.host_rows, [](const auto& row) { return dump(host_json(row)); });
    std::vector<std::string> notes{commands_note(report), job_note(report), silence_note(report)};
    std::erase(notes, "");
    write_array(out, "notes", notes, [](const std::string& note) { return dump(note); });
    out.write("}\n");
}

}  // namespace rdmascope::cli
