// One run, for a person.
#include <fmt/format.h>

#include "dissector/analysis/units.hpp"
#include "tests/model/trial.hpp"

namespace rdmascope::model {
namespace {

std::string detail(const Packet& packet) {
    constexpr std::array roles{"", "", "", " (sequence NAK)", " (RNR NAK)", " (fatal NAK)"};
    if (packet.role == Role::management) return fmt::format(" (CM {})", cm_name(packet));
    if (packet.role == Role::request || packet.role == Role::cnp) return "";
    return fmt::format("{} msn {}", roles[static_cast<std::size_t>(packet.role)],
                       packet.draft.message_number);
}

std::string describe(const Transmission& sent) {
    const Packet& packet = sent.packet;
    const char* direction = sent.host == 0 ? "1>2" : "2>1";
    if (packet.role == Role::pause)
        return fmt::format("    {} pause, {:<71}", direction, fmt::format("{} quanta", packet.quanta));
    const testing::Draft& draft = packet.draft;
    const std::string span = packet.span > 1 ? fmt::format("+{}", packet.span) : "";
    return fmt::format("c{:<2} {} id {:>5} qp {:#05x} psn {:>8}{:<3} {:<44}", sent.connection, direction,
                       draft.identification, draft.destination_qp, draft.psn & 0xffffff, span,
                       wire::opcode_name(draft.opcode) + detail(packet));
}

std::string fate(const Transmission& sent) {
    constexpr std::array faults{"", "lost", "too large", "delayed", "copied", "corrupted"};
    constexpr std::array misdeeds{"", "[PSN used again] ", "[far from any request] ", "[wrong length] ",
                                  "[wrong opcode] "};
    if (sent.fault == Fault::none) return misdeeds[static_cast<std::size_t>(sent.packet.misdeed)];
    return fmt::format("[{} {} the tap] ", faults[static_cast<std::size_t>(sent.fault)],
                       sent.before_tap ? "before" : "after");
}

std::string compare(const Labelled& frame, analysis::Flags raised) {
    std::string text;
    for (const auto& definition : analysis::flag_definitions) {
        const analysis::Flag flag = definition.flag;
        if (!raised.has(flag) && !frame.due.has(flag)) continue;
        const char* mark = !raised.has(flag)         ? "MISSING:"
                           : frame.due.has(flag)     ? ""
                           : frame.excused.has(flag) ? "excused:"
                                                     : "FALSE:";
        text += fmt::format("{}{} ", mark, definition.name);
    }
    return text;
}

void show_packets(const Trial& trial) {
    const auto& sent = trial.history.sent;
    std::vector<bool> passed(sent.size());
    for (const Labelled& frame : trial.truth.frames) passed[frame.serial] = true;
    // A packet that never reached the tap is shown before the next one from its host.
    std::array<std::size_t, 2> shown{};
    std::size_t number = 0;
    for (std::size_t i = 0; i < trial.flags.size(); ++i) {
        const Labelled& frame = trial.truth.frames[i];
        const int host = sent[frame.serial].host;
        for (std::size_t& serial = shown[host]; serial < frame.serial; ++serial) {
            if (passed[serial] || sent[serial].host != host) continue;
            fmt::print("{:>6} {:>13} {}{}\n", "-", "", describe(sent[serial]), fate(sent[serial]));
        }
        const std::string label = frame.capture == Capture::kept     ? std::to_string(++number)
                                  : frame.capture == Capture::missed ? "missed"
                                                                     : "-";
        fmt::print("{:>6} {:>13.3f} {}{}{}\n", label, frame.time / 1e3, describe(sent[frame.serial]),
                   fate(sent[frame.serial]), compare(frame, trial.flags[i]));
    }
}

}  // namespace

void show(const Trial& trial) {
    using analysis::format_duration;
    const Scenario& scenario = trial.scenario;
    fmt::print("seed {}:", scenario.seed);
    for (const std::string& trait : scenario.traits) fmt::print(" {}", trait);
    fmt::print(
        "\n{}; round trip {}, timeout {}, MTU {}, tap at {} of the way from host 1\n\n frame  microseconds\n",
        trial.truth.healthy ? "healthy" : "not healthy", format_duration(scenario.link.round_trip),
        format_duration(scenario.adapter.timeout), scenario.connections[0].work[0].sender.mtu,
        scenario.tap.place);
    show_packets(trial);
    for (const analysis::Connection& connection : trial.report.connections) {
        fmt::print("stream {}: {} qp {:#x} with {} qp {:#x}, {}\n", connection.stream,
                   to_string(connection.a.address), connection.a.qpn.value_or(0),
                   to_string(connection.b.address), connection.b.qpn.value_or(0), name(connection.pairing));
    }
    for (const analysis::Finding& finding : trial.report.findings) {
        fmt::print("{}{} ({}, {}): {}\n",
                   trial.truth.justified[static_cast<std::size_t>(finding.kind)] ? "" : "FALSE:",
                   name(finding.kind), name(finding.severity), name(finding.confidence), finding.summary);
    }
    for (std::size_t kind = 0; kind < kind_count; ++kind) {
        if (trial.truth.due[kind] && !trial.found[kind])
            fmt::print("MISSING:{}\n", name(static_cast<analysis::FindingKind>(kind)));
    }
    for (const auto& [property, what] : trial.violations) {
        fmt::print("VIOLATED: {}: {}\n", property_names[static_cast<std::size_t>(property)], what);
    }
}

}  // namespace rdmascope::model
