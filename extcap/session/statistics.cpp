#include "extcap/session/statistics.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "extcap/options.hpp"

namespace rdmascope::extcap {
namespace {

using Json = nlohmann::ordered_json;

/// An upper bound of 0 is exact.
bool is_upper_bound(const capture::SourceDrops& drops) {
    return drops.ring_is_upper_bound && drops.ring > 0U;
}

Json or_null(std::optional<std::uint64_t> count) { return count ? Json(*count) : Json(); }

Json places(const capture::FeedCounts& counts) {
    Json json{{"adapter_ring", or_null(counts.source.ring)},
              {"oversize", counts.source.failed.oversize},
              {"buffer", counts.buffer_drops}};
    if (counts.source.failed.errors != 0) json["completion_errors"] = counts.source.failed.errors;
    return json;
}

}  // namespace

std::string with_commas(std::uint64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string dropped_text(const Statistics& statistics) {
    const std::string known = with_commas(statistics.known_drops());
    if (!statistics.feed.source.ring) return statistics.known_drops() == 0 ? "unknown" : "at least " + known;
    return (is_upper_bound(statistics.feed.source) ? "at most " : "") + known;
}

std::string places_text(const Statistics& statistics) {
    const capture::SourceDrops& source = statistics.feed.source;
    const std::string ring = source.ring ? with_commas(*source.ring) : "unknown";
    const std::string original =
        source.ring || source.at_least == 0 ? ring : "at least " + with_commas(source.at_least);
    std::string text = !statistics.live ? "by the original capture " + original
                                        : fmt::format("adapter ring {}{}, oversize {}, buffer {}",
                                                      is_upper_bound(source) ? "at most " : "", ring,
                                                      with_commas(source.failed.oversize),
                                                      with_commas(statistics.feed.buffer_drops));
    if (source.failed.errors != 0) text += ", completion errors " + with_commas(source.failed.errors);
    if (statistics.output_drops != 0) text += ", output " + with_commas(statistics.output_drops);
    return text;
}

std::string to_json(const Statistics& statistics) {
    const capture::FeedCounts& feed = statistics.feed;
    const auto& recorder = statistics.recorder;
    Json json{{"schema", 1},
              {"host", host_name()},
              {"seconds", statistics.seconds},
              {"received", feed.received},
              {"written", statistics.written},
              {"dropped", feed.source.ring ? Json(statistics.known_drops()) : Json()},
              {"dropped_is_upper_bound", is_upper_bound(feed.source)},
              {"drops", places(feed)},
              {"port_discards", or_null(statistics.port_discards)},
              {"filtered", feed.filtered},
              {"omitted", statistics.omitted()},
              {"triggers", recorder ? recorder->triggers : 0},
              {"windows", recorder ? recorder->windows : 0},
              {"files", statistics.files},
              {"interfaces", Json::array()},
              {"error", statistics.failure.empty() ? Json() : Json(statistics.failure)}};
    json["drops"]["output"] = statistics.output_drops;
    for (const auto& [name, counts, by_queue] : statistics.interfaces) {
        json["interfaces"].push_back(
            {{"name", name}, {"received", counts.received}, {"drops", places(counts)}});
        if (!by_queue.empty()) json["interfaces"].back()["queues"] = by_queue;
    }
    return json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace rdmascope::extcap
