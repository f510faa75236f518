#include "extcap/watch/event_line.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "dissector/analysis/wording/fault.hpp"
#include "dissector/analysis/wording/host.hpp"
#include "dissector/analysis/wording/units.hpp"
#include "extcap/options.hpp"

namespace rdmascope::extcap {
namespace {

using Json = nlohmann::ordered_json;

/// As in RFC 3339.
std::string utc_time(analysis::Nanoseconds time) {
    return fmt::format("{:%FT%T}.{:09}Z", fmt::gmtime(static_cast<std::time_t>(time / analysis::second)),
                       time % analysis::second);
}

Json end_json(const std::optional<EventLine::End>& end) {
    if (!end) return nullptr;
    const analysis::Party& party = end->party;
    return {{"address", to_string(party.address)},
            {"qpn", party.qpn ? Json(*party.qpn) : Json()},
            {"tcp_port", party.tcp_port ? Json(*party.tcp_port) : Json()},
            {"owner", end->owner ? Json::parse(owner_json(*end->owner)) : Json()}};
}

}  // namespace

std::string EventLine::json() const {
    const Json line{{"time", utc_time(time.from)},
                    {"kind", kind},
                    {"severity", name(severity)},
                    {"summary", summary},
                    {"a", end_json(a)},
                    {"b", end_json(b)},
                    {"file", file.empty() ? Json() : Json(file)},
                    {"count", count},
                    {"time_ns", time.from},
                    {"last_time_ns", time.to},
                    {"host", host_name()},
                    {"interface", interface},
                    {"schema", 1}};
    return line.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

std::string EventLine::readable() const {
    std::string text =
        fmt::format("{} {} {}: {}", analysis::format_time(time.from), name(severity), kind, summary);
    for (const std::optional<End>& end : {a, b}) {
        if (end && end->owner)
            text += fmt::format(" {} belongs to {}.", party_name(end->party), describe(*end->owner));
    }
    return file.empty() ? text : text + " See " + file;
}

}  // namespace rdmascope::extcap
