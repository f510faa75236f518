#include "dissector/analysis/report_rows.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include "dissector/analysis/findings/rules.hpp"
#include "dissector/analysis/report.hpp"

namespace rdmascope::analysis {
namespace {

constexpr std::size_t most_slow_commands = 100;

/// An end that has sent storage commands.
struct Client {
    const Connection& connection;
    const End& end;
    const End& server;
};

std::vector<Client> list_clients(const Report& report) {
    std::vector<Client> clients;
    for (const Connection& one : report.connections) {
        if (one.a.is_storage_client()) clients.push_back({one, one.a, one.b});
        if (one.b.is_storage_client()) clients.push_back({one, one.b, one.a});
    }
    return clients;
}

std::vector<StorageRow> list_storage(const std::vector<Client>& clients) {
    std::map<std::tuple<wire::StorageProtocol, wire::Address, wire::Address, std::string>,
             std::pair<StorageRow, LatencyHistogram>>
        sums;
    for (const Client& client : clients) {
        const UpperLayerSummary& upper = *client.end.upper;
        const auto entry_for = [&](std::uint16_t operation) -> auto& {
            return sums[{upper.protocol, client.end.address, client.server.address,
                         operation_name(upper.protocol, operation)}];
        };
        for (const OperationSummary& operation : upper.operations) {
            auto& [row, latencies] = entry_for(operation.operation);
            row.commands += operation.commands;
            row.errors += operation.errors;
            row.unanswered += operation.unanswered;
            row.streams.push_back(client.connection.stream);
            latencies.merge(operation.latencies);
        }
        for (const StatusSummary& one : upper.statuses)
            entry_for(one.operation).first.statuses[one.status] += one.replies.count;
    }
    std::vector<StorageRow> rows;
    for (auto& [key, sum] : sums) {
        StorageRow& row = rows.emplace_back(std::move(sum.first));
        std::tie(row.protocol, row.client, row.server, row.operation) = key;
        row.latency = sum.second.percentiles();
    }
    std::ranges::stable_sort(rows, std::greater(), &StorageRow::commands);
    return rows;
}

std::vector<SlowCommandRow> list_slow_commands(const std::vector<Client>& clients) {
    std::vector<SlowCommandRow> rows;
    const auto keep_slowest = [&] {
        std::ranges::stable_sort(rows, std::greater(),
                                 [](const SlowCommandRow& one) { return one.command.time.length(); });
        rows.resize(std::min(rows.size(), most_slow_commands));
    };
    for (const auto& [connection, client, server] : clients) {
        for (const SlowCommand& slow : client.upper->slowest) {
            event::Command& command =
                rows.emplace_back(SlowCommandRow{slow, connection.stream, client.address, server.address})
                    .command;
            const Delay cause = command.cause.value_or(Delay::server);
            command.cause = settle_delay(cause, connection);
            if (command.cause == Delay::network && cause != Delay::network)
                command.fault = FindingKind::timeout;
        }
        if (rows.size() > 2 * most_slow_commands) keep_slowest();
    }
    keep_slowest();
    return rows;
}

std::vector<HostRow> list_hosts(const Report& report, const JobJudgement& job, std::vector<HostTurns> turns) {
    std::vector<HostRow> rows;
    boost::unordered_flat_map<wire::Address, std::size_t, wire::AddressHash> places;
    for (const Connection& one : report.connections) {
        for (const auto& [own, other] : {std::pair(&one.a, &one.b), std::pair(&one.b, &one.a)}) {
            const auto [at, is_new] = places.try_emplace(own->address, rows.size());
            HostRow& row = is_new ? rows.emplace_back(HostRow{own->address}) : rows[at->second];
            row.connections += own == &one.a || own->address != other->address;
            row.sent_packets += own->packets;
            row.sent_bytes += own->bytes;
            row.received_bytes += other->bytes;
            if (own->troubles.empty()) continue;
            row.retransmissions += own->troubles[Flag::retransmission].count;
            row.timeouts += own->troubles[Flag::timeout].count;
            row.time_lost = add_time(row.time_lost, own->troubles.time_lost());
        }
    }
    const auto change = [&](const wire::Address& host, const auto& how) {
        if (const auto found = places.find(host); found != places.end()) how(rows[found->second]);
    };
    for (const Finding& finding : report.findings) {
        for (const wire::Address& host : finding.blames.hosts) {
            change(host, [&](HostRow& row) {
                if (finding.severity != Severity::info &&
                    std::ranges::count(row.blamed_for, finding.kind) == 0)
                    row.blamed_for.push_back(finding.kind);
            });
        }
    }
    for (const auto& ranks : find_ranks(report.connections))
        change(ranks.first, [&](HostRow& row) { row.ranks = ranks.second; });
    for (HostTurns& host : turns) {
        const auto waited = job.waited_for.find(host.address);
        if (waited == job.waited_for.end()) continue;
        change(host.address, [&](HostRow& row) {
            // A host's summary lists only some of its connections.
            row.sent_bytes = std::max(row.sent_bytes, host.sent_bytes);
            row.received_bytes = std::max(row.received_bytes, host.received_bytes);
            row.waited_for = waited->second;
            row.turns = std::move(host);
        });
    }
    std::ranges::sort(rows, {}, [](const HostRow& one) {
        return std::tuple(one.blamed_for.empty(), -one.waited_for.value_or(0), -one.time_lost, one.address);
    });
    return rows;
}

}  // namespace

void add_rows(Report& report, const JobJudgement& job, std::vector<HostTurns> turns) {
    const std::vector<Client> clients = list_clients(report);
    report.storage = list_storage(clients);
    report.slow_commands = list_slow_commands(clients);
    report.host_rows = list_hosts(report, job, std::move(turns));
}

std::string_view name(Delay cause) {
    return cause == Delay::network ? "network" : cause == Delay::client ? "client" : "server";
}

}  // namespace rdmascope::analysis
