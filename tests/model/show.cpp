// One run, for a person.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "dissector/analysis/wording/units.hpp"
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
        if (!raised.has(flag) && !frame.due.has(flag) && !frame.hidden.has(flag)) continue;
        const char* mark = frame.hidden.has(flag)    ? (raised.has(flag) ? "guessed:" : "hidden:")
                           : !raised.has(flag)       ? "MISSING:"
                           : frame.due.has(flag)     ? ""
                           : frame.excused.has(flag) ? "excused:"
                                                     : "FALSE:";
        text += fmt::format("{}{} ", mark, definition.name);
    }
    return text;
}

/// In a long run: the frames of the capture near a fault, or near a change in the flags of one host's frames.
std::vector<bool> choose_frames(const Trial& trial, Listing listing) {
    constexpr std::size_t long_run = 3000, context = 4;
    const std::vector<Labelled>& frames = trial.truth.frames;
    std::vector<bool> chosen(frames.size(), listing == Listing::all || frames.size() < long_run);
    std::vector<std::size_t> kept;
    for (std::size_t i = 0; i < frames.size(); ++i) {
        if (frames[i].capture == Capture::kept) kept.push_back(i);
    }
    std::array<std::pair<analysis::Flags, analysis::Flags>, 2> previous;
    for (std::size_t n = 0; n < kept.size(); ++n) {
        const Transmission& sent = trial.history.sent[frames[kept[n]].serial];
        const std::pair flags(frames[kept[n]].due, trial.flags[kept[n]]);
        const bool changes = std::exchange(previous[sent.host], flags) != flags;
        if (!changes && sent.fault == Fault::none && kept.size() >= long_run) continue;
        for (std::size_t near = n - std::min(n, context); near < std::min(n + context + 1, kept.size());
             ++near)
            chosen[kept[near]] = true;
    }
    return chosen;
}

void show_packets(const Trial& trial, Listing listing) {
    const std::vector<bool> chosen = choose_frames(trial, listing);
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
        if (!chosen[i]) {
            if (i > 0 && chosen[i - 1] && frame.capture == Capture::kept) fmt::print("{:>6}\n", "...");
            continue;
        }
        fmt::print("{:>6} {:>13.3f} {}{}{}\n", label, frame.time / 1e3, describe(sent[frame.serial]),
                   fate(sent[frame.serial]), compare(frame, trial.flags[i]));
    }
}

void show_tap(const Tap& tap) {
    for (int host = 0; host < 2; ++host) {
        if (tap.lag[host] > 0)
            fmt::print("\nhost {}'s packets are stamped {} late", host + 1,
                       analysis::format_duration(tap.lag[host]));
    }
    if (tap.resolution > 1)
        fmt::print("\nthe capture rounds these times down to {}", analysis::format_duration(tap.resolution));
    if (tap.stride > 1) fmt::print("\nthe capture keeps one packet in {}, in turn", tap.stride);
    if (tap.miss > 0) fmt::print("\nthe capture misses {:.1f}% of the packets, at random", 100 * tap.miss);
}

}  // namespace

void show(const Trial& trial, Listing listing) {
    using analysis::format_duration;
    const Scenario& scenario = trial.scenario;
    fmt::print("seed {}:", scenario.seed);
    for (const std::string& trait : scenario.traits) fmt::print(" {}", trait);
    show_tap(scenario.tap);
    fmt::print(
        "\n{}; round trip {}, timeout {}, MTU {}, tap at {} of the way from host 1\n\n frame  microseconds\n",
        trial.truth.healthy ? "healthy" : "not healthy", format_duration(scenario.link.round_trip),
        format_duration(scenario.adapter.timeout), scenario.connections[0].work[0].sender.mtu,
        scenario.tap.place);
    show_packets(trial, listing);
    for (const analysis::Connection& connection : trial.report.connections) {
        fmt::print("stream {}: {} qp {:#x} with {} qp {:#x}, {}\n", connection.stream,
                   to_string(connection.a.address), connection.a.qpn.value_or(0),
                   to_string(connection.b.address), connection.b.qpn.value_or(0), name(connection.pairing));
    }
    for (const analysis::Finding& finding : trial.report.findings) {
        fmt::print("{}{} ({}, {}): {} Frames: {}\n",
                   (trial.truth.justified | trial.truth.mistakable)[static_cast<std::size_t>(finding.kind)]
                       ? ""
                       : "FALSE:",
                   name(finding.kind), name(finding.severity), name(finding.confidence), finding.summary(),
                   fmt::join(finding.frames, " "));
    }
    for (std::size_t kind = 0; kind < kind_count; ++kind) {
        if ((trial.truth.due[kind] || trial.truth.hidden[kind]) && !trial.found[kind])
            fmt::print("{}:{}\n", trial.truth.hidden[kind] ? "hidden" : "MISSING",
                       name(static_cast<analysis::FindingKind>(kind)));
    }
    for (const auto& [property, what] : trial.violations) {
        fmt::print("VIOLATED: {}: {}\n", property_names[static_cast<std::size_t>(property)], what);
    }
}

}  // namespace rdmascope::model
