#include "dissector/cli/report/headers.hpp"

#include <fmt/format.h>
#include <boost/unordered/unordered_flat_set.hpp>

#include <map>
#include <set>

#include "dissector/cli/report/sections.hpp"

namespace rdmascope::cli {
namespace {

/// The ends that differ only in their source port.
struct Senders {
    wire::Address host;
    analysis::Envelope envelope;
    std::uint64_t count = 0;
    std::set<std::uint16_t> ports;
    bool has_changing_port = false;
};

template <class Number>
Cell or_dash(const std::optional<Number>& number) {
    return number ? Cell{std::to_string(*number), static_cast<double>(*number)} : Cell{"-", -1};
}

std::vector<Cell> header_row(const Senders& senders) {
    const analysis::Envelope& with = senders.envelope;
    const bool has_udp = with.network == wire::Network::roce_v2;
    const std::string ports = !has_udp                    ? "-"
                              : senders.has_changing_port ? "changing"
                              : senders.ports.size() == 1 ? std::to_string(*senders.ports.begin())
                                                          : grouped(senders.ports.size()) + " ports";
    return {{to_string(senders.host)},
            or_dash(std::optional(senders.count)),
            {std::string(name(with.network))},
            or_dash(with.dscp),
            {!has_udp              ? "-"
             : with.is_ecn_capable ? "on"
                                   : "off"},
            or_dash(with.vlan),
            or_dash(with.priority),
            or_dash(with.vni != 0 ? std::optional(with.vni) : std::nullopt),
            or_dash(with.hop_limit),
            {fmt::format("{:#06x}", with.p_key)},
            {ports}};
}

}  // namespace

Table header_table(const analysis::Report& report, std::size_t rows) {
    const auto key_of = [](const wire::Address& host, const analysis::Envelope& with) {
        return std::tuple(host, with.network, with.dscp, with.is_ecn_capable, with.vlan, with.priority,
                          with.vni, with.hop_limit, with.p_key);
    };
    std::map<decltype(key_of({}, {})), std::size_t> places;
    // Most ends of a large capture are turned away by this, which is much faster than the whole key.
    boost::unordered_flat_set<wire::Address, wire::AddressHash> hosts;
    std::vector<Senders> shown;
    for (const analysis::Connection& connection : report.connections) {
        for (const analysis::End* end : {&connection.a, &connection.b}) {
            if ((places.size() >= rows && !hosts.contains(end->address)) || !end->envelope) continue;
            const auto key = key_of(end->address, *end->envelope);
            if (places.size() >= rows && !places.contains(key)) continue;
            hosts.insert(end->address);
            const std::size_t place = places.try_emplace(key, places.size()).first->second;
            Senders& senders = place < shown.size()
                                   ? shown[place]
                                   : shown.emplace_back(Senders{end->address, *end->envelope});
            ++senders.count;
            senders.has_changing_port |= !end->envelope->source_port;
            if (end->envelope->source_port) senders.ports.insert(*end->envelope->source_port);
        }
    }

    Table table{{{"Sender"},
                 {"QPs", true},
                 {"Network"},
                 {"DSCP", true},
                 {"ECN"},
                 {"VLAN", true},
                 {"Priority", true},
                 {"VNI", true},
                 {"TTL", true},
                 {"P_Key"},
                 {"Source port"}},
                {}};
    std::ranges::transform(shown, std::back_inserter(table.rows), header_row);
    return table;
}

}  // namespace rdmascope::cli
