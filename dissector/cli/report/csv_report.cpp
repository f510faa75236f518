#include "dissector/cli/report/csv_report.hpp"

#include <fmt/format.h>
#include <boost/unordered/unordered_flat_map.hpp>

namespace rdmascope::cli {
namespace {

using analysis::Connection;

/// Calls put(title, value) for each column. No value has a comma or a quote in it.
void for_each_column(const Connection& connection, std::string_view findings, const auto& put) {
    put("stream", connection.stream);
    put("transport", name(connection.transport));
    for (const auto& [side, end] :
         {std::pair(std::string("a_"), &connection.a), std::pair(std::string("b_"), &connection.b)}) {
        const analysis::Envelope with = end->envelope.value_or(analysis::Envelope{});
        put(side + "address", to_string(end->address));
        put(side + "qpn", end->qpn);
        put(side + "tcp_port", end->tcp_port);
        put(side + "packets", end->packets);
        put(side + "bytes", end->bytes);
        put(side + "dscp", with.dscp);
        put(side + "vlan", with.vlan);
        put(side + "priority", with.priority);
        put(side + "ttl", with.hop_limit);
        put(side + "udp_source_port", with.source_port);
    }
    const auto latency = [&](analysis::Nanoseconds analysis::Latency::*percentile) {
        return connection.ack_latency ? std::optional(*connection.ack_latency.*percentile) : std::nullopt;
    };
    put("first_time_ns", connection.first_time);
    put("duration_ns", connection.last_time - connection.first_time);
    put("time_lost_ns", connection.time_lost());
    put("goodput_bps", connection.goodput());
    put("ack_p50_ns", latency(&analysis::Latency::p50));
    put("ack_p99_ns", latency(&analysis::Latency::p99));
    put("missed_packets", connection.missed_packets());
    const analysis::FlagCounts flags = connection.flags();
    for (const analysis::FlagDefinition& flag : analysis::flag_definitions) put(flag.name, flags[flag.flag]);
    put("findings", findings);
    const auto parts = connection.time_parts();
    for (std::size_t i = 0; i < parts.size(); ++i)
        put(fmt::format("{}_ns", name(static_cast<analysis::Limit>(i))), parts[i]);
    put("limited_by", name(connection.limited_by()));
}

void append(std::string& line, const auto& value) { fmt::format_to(std::back_inserter(line), "{},", value); }
template <class Value>
void append(std::string& line, const std::optional<Value>& value) {
    value ? append(line, *value) : line.push_back(',');
}

}  // namespace

void write_csv(const analysis::Report& report, Output& out) {
    boost::unordered_flat_map<std::uint32_t, std::string> kinds;
    for (const analysis::Finding& finding : report.findings) {
        for (const std::uint32_t stream : finding.streams) {
            std::string& list = kinds[stream];
            list.append(list.empty() ? "" : " ").append(name(finding.kind));
        }
    }
    std::string line;
    const auto end_line = [&] {
        line.back() = '\n';
        out.write(std::exchange(line, {}));
    };
    for_each_column(Connection(analysis::ConnectionSummary{}), "",
                    [&](const auto& title, const auto&) { append(line, title); });
    end_line();
    for (const Connection& connection : report.connections) {
        const auto found = kinds.find(connection.stream);
        for_each_column(connection, found != kinds.end() ? std::string_view(found->second) : "",
                        [&](const auto&, const auto& value) { append(line, value); });
        end_line();
    }
}

}  // namespace rdmascope::cli
