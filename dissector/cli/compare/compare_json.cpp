#include "dissector/analysis/report.hpp"
#include "dissector/cli/compare/compare_report.hpp"
#include "dissector/cli/report/json.hpp"

namespace rdmascope::cli {
namespace {

const char* point_name(Point point) { return point == 0 ? "a" : "b"; }

Json point_json(const CapturePoint& point) {
    return {{"name", point.capture.files.front().name},
            {"packets", point.capture.packets},
            {"reported_drops", or_null(point.capture.reported_drops)},
            {"missed_packets", point.missed},
            {"outside_packets", point.outside},
            {"elsewhere_packets", point.elsewhere},
            {"beyond_window_packets", point.beyond_window},
            {"warnings", point.capture.warnings()}};
}

Json direction_json(const Direction& direction) {
    const auto& delay = direction.delay;
    return {{"from", to_string(direction.from)},
            {"to", to_string(direction.to)},
            {"upstream",
             direction.basis == Basis::assumed ? Json(nullptr) : Json(point_name(direction.upstream))},
            {"matched", direction.matched},
            {"lost", direction.lost},
            {"delay_ns",
             delay ? Json{{"min", delay->min}, {"p50", delay->p50}, {"p99", delay->p99}} : Json(nullptr)}};
}

Json packet_json(const ListedPacket& packet, Fate fate, const Direction& direction) {
    Json json;
    json["from"] = to_string(direction.from);
    json["to"] = to_string(direction.to);
    json["qpn"] = packet.qpn;
    json["psn"] = packet.psn;
    json["frame"] = packet.frame != 0 ? Json(packet.frame) : Json(nullptr);
    json["upstream"] = point_name(direction.upstream);
    json["opcode"] = packet.opcode;
    if (packet.downstream_frame != 0) json["downstream_frame"] = packet.downstream_frame;
    if (fate == Fate::lost) json["confidence"] = packet.is_proven ? "proven" : "likely";
    if (fate == Fate::remarked) {
        json["dscp"] = {packet.traffic_class >> 2, packet.downstream_traffic_class >> 2};
        json["ecn"] = {packet.traffic_class & 3, packet.downstream_traffic_class & 3};
    }
    return json;
}

}  // namespace

void write_json(const Comparison& comparison, Output& out) {
    Json totals{{"matched", comparison.matched}};
    for (const Fate fate : fates) totals[std::string(name(fate))] = comparison.list(fate).count;
    if (comparison.icrc_checked == 0) totals["corrupted"] = nullptr;
    const Json clock{{"offset_ns", comparison.clock_offset},
                     {"offset_includes_delay", comparison.offset_includes_delay},
                     {"drift_ppm", or_null(comparison.drift_ppm)},
                     {"tick_ns", or_null(comparison.clock_tick)}};
    using analysis::Outcome;
    const Outcome outcome = comparison.severity()    ? Outcome::problems
                            : comparison.is_judged() ? Outcome::healthy
                                                     : Outcome::not_judged;
    const Json window{{"packets", window_size}, {"exceeded", comparison.window_exceeded()}};
    out.write("{\"schema\":" + std::to_string(json_schema) + ",\n\"outcome\":" +
              dump(analysis::name(outcome)) + ",\n\"a\":" + dump(point_json(comparison.points[0])) +
              ",\n\"b\":" + dump(point_json(comparison.points[1])) + ",\n\"clock\":" + dump(clock) +
              ",\n\"window\":" + dump(window) + ",\n\"totals\":" + dump(totals));
    write_array(out, "directions", comparison.directions,
                [](const Direction& one) { return dump(direction_json(one)); });
    for (const Fate fate : fates) {
        write_array(out, std::string(name(fate)), comparison.list(fate).packets,
                    [&](const ListedPacket& packet) {
                        return dump(packet_json(packet, fate, comparison.directions[packet.direction]));
                    });
    }
    out.write("}\n");
}

}  // namespace rdmascope::cli
