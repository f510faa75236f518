#include "tests/model/trial.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dissector/analysis/skimmer.hpp"
#include "tests/support/pcap_file.hpp"

namespace rdmascope::model {
namespace {

using analysis::FindingKind;
using analysis::Flag;

Nanoseconds capture_time(const Trial& trial, const Labelled& frame) {
    constexpr Nanoseconds epoch = 1'700'000'000'000'000'000;
    return epoch + frame.time - frame.time % trial.scenario.tap.resolution;
}

/// Returns the length on the wire.
std::uint32_t capture_bytes(const Trial& trial, const Labelled& frame, testing::Bytes& bytes) {
    const Transmission& sent = trial.history.sent[frame.serial];
    if (sent.packet.role == Role::pause) {
        constexpr unsigned priority = 3;
        bytes = sent.packet.per_priority ? testing::pfc_frame(sent.host + 1, priority, sent.packet.quanta)
                                         : testing::pause_frame(sent.host + 1, sent.packet.quanta);
        return bytes.size();
    }
    const testing::Draft& draft = sent.packet.draft;
    const bool cut = trial.scenario.tap.headers_only && sent.packet.role != Role::management;
    const bool damaged = sent.fault == Fault::corrupted && sent.before_tap;
    return encode(damaged ? draft.corrupted() : draft, bytes, cut ? headers_length(draft) : ~0U);
}

void analyse(Trial& trial) {
    static const wire::Parser parser;
    const auto link_type = static_cast<wire::LinkType>(testing::link_type(trial.scenario.fabric));
    analysis::Engine engine({.has_fast_way = false}), skimmed;
    analysis::Skimmer skimmer(skimmed, parser);
    analysis::Frame frame;
    testing::Bytes bytes;
    for (const Labelled& labelled : trial.truth.frames) {
        analysis::Flags& flags = trial.flags.emplace_back();
        if (labelled.capture != Capture::kept) continue;
        capture_bytes(trial, labelled, bytes);
        parser.parse(link_type, bytes, frame.packet);
        ++frame.number;
        frame.time = capture_time(trial, labelled);
        flags = engine.analyse(frame).flags;
        const bool taken =
            link_type == wire::LinkType::ethernet && skimmer.take(bytes, frame.number, frame.time);
        if (flags != (taken ? analysis::Flags{} : skimmer.analyse(frame)))
            trial.violations.push_back({Property::exact_shortcuts, "frame " + std::to_string(frame.number)});
    }
    trial.report = engine.report();
    if (trial.report != skimmed.report())
        trial.violations.push_back({Property::exact_shortcuts, "the report"});
}

/// A restart is due by the response that shows it. It is as right on an earlier frame of the new connection.
void accept_early_restarts(Trial& trial) {
    std::map<std::size_t, Labelled*> early;
    for (std::size_t i = 0; i < trial.flags.size(); ++i) {
        Labelled& frame = trial.truth.frames[i];
        const std::size_t connection = trial.history.sent[frame.serial].connection;
        if (!trial.scenario.connections[connection].may_look_old) continue;
        if (!frame.due.has(Flag::restart)) {
            if (trial.flags[i].has(Flag::restart)) early.emplace(connection, &frame);
        } else if (early.contains(connection)) {
            // The run is healthy, so nothing else is due on either frame.
            std::swap(frame.due, early[connection]->due);
        }
    }
}

void check_flags(Trial& trial) {
    analysis::FrameNumber number = 0;
    for (std::size_t i = 0; i < trial.flags.size(); ++i) {
        const Labelled& frame = trial.truth.frames[i];
        number += frame.capture == Capture::kept;
        for (const auto& definition : analysis::flag_definitions) {
            const Flag flag = definition.flag;
            if (!trial.flags[i].has(flag) || frame.allows(flag)) continue;
            const std::string what = definition.name + (" on frame " + std::to_string(number));
            const bool places_loss = flag == Flag::lost_before_capture || flag == Flag::lost_after_capture;
            if (trial.truth.healthy) trial.violations.push_back({Property::no_false_alarm, what});
            if (places_loss && trial.scenario.tap.complete())
                trial.violations.push_back({Property::right_side, what});
        }
    }
}

void check_findings(Trial& trial) {
    for (const analysis::Finding& finding : trial.report.findings) {
        const auto kind = static_cast<std::size_t>(finding.kind);
        trial.found.set(kind);
        if (finding.confidence == analysis::Confidence::proven && !trial.truth.justified[kind])
            trial.violations.push_back({Property::proven_is_true, std::string(name(finding.kind))});
        // These can be true, and worth a warning, though every packet arrived.
        const bool needs_no_fault = finding.kind == FindingKind::congestion ||
                                    finding.kind == FindingKind::pause ||
                                    finding.kind == FindingKind::sender_stall;
        const bool is_alarm = finding.severity != analysis::Severity::info && !needs_no_fault;
        if (trial.truth.healthy && (is_alarm || !trial.truth.justified[kind])) {
            trial.violations.push_back({Property::no_false_alarm, std::string(name(finding.kind)) +
                                                                      " as a finding of severity " +
                                                                      std::string(name(finding.severity))});
        }
    }
}

void check_cost(Trial& trial) {
    constexpr double least = 0.8, most = 2.5;
    Nanoseconds time_lost = 0;
    for (const analysis::Finding& finding : trial.report.findings) {
        if (finding.kind == FindingKind::network_loss) time_lost += finding.time_lost.value_or(0);
    }
    const Link& link = trial.scenario.link;
    const double round_trips =
        static_cast<double>(time_lost) / static_cast<double>(link.round_trip * std::ssize(link.doomed));
    if (round_trips < least || round_trips > most) {
        trial.violations.push_back(
            {Property::loss_costs_a_round_trip,
             fmt::format("network_loss costs {:.4f} round trips for each loss", round_trips)});
    }
}

void check_pairs(Trial& trial) {
    const auto& connections = trial.scenario.connections;
    // By the QP number at the first host, which a connection that reuses it shares.
    std::map<std::uint32_t, std::array<bool, 2>> directions;
    for (const Labelled& frame : trial.truth.frames) {
        const Transmission& sent = trial.history.sent[frame.serial];
        const bool connects =
            sent.packet.role != Role::pause && connections[sent.connection].cm_answer == CmAnswer::accept;
        if (frame.capture == Capture::kept && connects)
            directions[connections[sent.connection].work[0].sender.qpn][sent.host] = true;
    }
    std::set<std::uint32_t> right;
    for (const analysis::Connection& reported : trial.report.connections) {
        if (reported.pairing == analysis::Pairing::none || !reported.a.qpn || !reported.b.qpn) continue;
        const auto [first, second] = reported.a.address < reported.b.address
                                         ? std::pair(*reported.a.qpn, *reported.b.qpn)
                                         : std::pair(*reported.b.qpn, *reported.a.qpn);
        const auto connection =
            std::ranges::find(connections, first, [](const Connection& c) { return c.work[0].sender.qpn; });
        if (connection != connections.end() && connection->work[1].sender.qpn == second) {
            right.insert(first);
            continue;
        }
        ++trial.pairs.wrong;
        // A provisional pairing is reported as a guess.
        if (reported.pairing == analysis::Pairing::provisional) continue;
        trial.violations.push_back(
            {Property::right_pairing, "pairing of stream " + std::to_string(reported.stream)});
    }
    for (const auto& [qpn, seen] : directions)
        trial.pairs.visible += (seen[0] && seen[1]) || right.contains(qpn);
    trial.pairs.right = right.size();
}

}  // namespace

Trial::Trial(Scenario chosen, Analyst analyst)
    : scenario(std::move(chosen)), history(simulate(scenario)), truth(find_truth(scenario, history)) {
    if (analyst == Analyst::engine) analyse(*this);
    flags.resize(truth.frames.size());
    accept_early_restarts(*this);
    check_flags(*this);
    check_findings(*this);
    if (prices_loss()) check_cost(*this);
    check_pairs(*this);
}

void Trial::write_pcap(const std::string& path) const {
    testing::PcapFile file(path, testing::link_type(scenario.fabric));
    testing::Bytes bytes;
    for (const Labelled& frame : truth.frames) {
        if (frame.capture != Capture::kept) continue;
        const std::uint32_t length = capture_bytes(*this, frame, bytes);
        file.write(capture_time(*this, frame), bytes, length);
    }
    file.close();
}

}  // namespace rdmascope::model
