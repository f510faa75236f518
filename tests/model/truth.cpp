#include "tests/model/truth.hpp"

#include <algorithm>

#include "tests/model/hidden.hpp"
#include "tests/model/labels.hpp"

namespace rdmascope::model {
namespace {

using analysis::FindingKind;
using analysis::Flag;

void allow(Kinds& kinds, FindingKind kind, bool condition = true) {
    if (condition) kinds.set(static_cast<std::size_t>(kind));
}

/// Whether the capture, by chance or by its shortness, has a PSN space's requests or answers and not both.
bool lacks_a_side(const History& history, const Truth& truth) {
    std::map<std::pair<std::size_t, int>, std::set<int>> senders;
    for (const Labelled& frame : truth.frames) {
        const Transmission& sent = history.sent[frame.serial];
        if (frame.capture == Capture::kept && sent.packet.role < Role::cnp)
            senders[{sent.connection, sent.requester()}].insert(sent.host);
    }
    const bool partial = std::ranges::any_of(
        truth.frames, [](const Labelled& frame) { return frame.capture != Capture::kept; });
    return partial &&
           std::ranges::any_of(senders, [](const auto& space) { return space.second.size() == 1; });
}

void find_causes(const Scenario& scenario, const History& history, Truth& truth) {
    Kinds& kinds = truth.justified;
    for (const auto& [packet, connection, host, fault, before_tap] : history.sent) {
        const bool is_nak = packet.role >= Role::sequence_nak && packet.role <= Role::fatal_nak;
        truth.healthy &= fault == Fault::none && !packet.resent && !is_nak && packet.misdeed == Misdeed::none;
        allow(kinds, FindingKind::protocol_violation, packet.misdeed != Misdeed::none);
        allow(kinds, FindingKind::pause, packet.role == Role::pause);
        // A lost REQ is a connect_failure and nothing else.
        if (packet.role == Role::management) continue;
        allow(kinds, FindingKind::network_loss,
              fault == Fault::lost || fault == Fault::too_large || fault == Fault::corrupted);
        allow(kinds, FindingKind::timeout, packet.timer_round != 0);
        allow(kinds, FindingKind::mtu_black_hole, fault == Fault::too_large);
        allow(kinds, FindingKind::receiver_not_ready, packet.role == Role::rnr_nak);
        allow(kinds, FindingKind::remote_error, packet.role == Role::fatal_nak);
        allow(kinds, FindingKind::corruption, fault == Fault::corrupted);
        allow(kinds, FindingKind::reordering, fault == Fault::delayed || scenario.link.sprays);
        allow(kinds, FindingKind::duplication, fault == Fault::copied);
        allow(kinds, FindingKind::congestion, (packet.draft.traffic_class & 3) == 3);
        // A capture that stops during the retries cannot know that they end well.
        allow(kinds, FindingKind::no_response, packet.timer_round != 0 && scenario.tap.skipped_tail > 0);
    }
    for (const Connection& connection : scenario.connections) {
        const bool fails = connection.lost_cm_requests > 0 || connection.cm_answer != CmAnswer::accept;
        truth.healthy &= !fails;
        allow(kinds, FindingKind::connect_failure, fails);
        allow(kinds, FindingKind::sender_stall,
              std::ranges::any_of(connection.work[0].messages, &Message::ends_stall));
    }
    allow(kinds, FindingKind::shared_path, std::ranges::count(scenario.traits, "one-port") > 0);
    allow(kinds, FindingKind::duplication, scenario.tap.mirrors_twice);
    allow(kinds, FindingKind::no_response, history.retries_exceeded);
    // A packet can overtake the first ones in the capture and so pass before it begins.
    const bool reorders = kinds[static_cast<std::size_t>(FindingKind::reordering)];
    allow(kinds, FindingKind::capture_loss,
          scenario.tap.misses() || (reorders && scenario.tap.skipped_head > 0));
    allow(kinds, FindingKind::one_sided_capture, scenario.tap.one_sided() || lacks_a_side(history, truth));
}

/// The capture has a REJ, or two REQs for one connection.
bool shows_connect_failure(const History& history, const Truth& truth) {
    std::map<std::size_t, std::set<std::size_t>> requests;
    for (const Labelled& frame : truth.frames) {
        const Transmission& sent = history.sent[frame.serial];
        if (frame.capture != Capture::kept || sent.packet.role != Role::management) continue;
        if (cm_name(sent.packet) == "REJ") return true;
        if (cm_name(sent.packet) == "REQ") requests[sent.connection].insert(frame.serial);
    }
    return std::ranges::any_of(requests, [](const auto& entry) { return entry.second.size() > 1; });
}

/// The capture has enough messages to call the sender steady, and then the one that ends its silence.
bool shows_stall(const Scenario& scenario, const History& history, const Truth& truth) {
    constexpr std::size_t steady_messages = 10;
    std::map<std::size_t, std::set<Position>> messages;
    for (const Labelled& frame : truth.frames) {
        const Transmission& sent = history.sent[frame.serial];
        if (frame.capture != Capture::kept || sent.packet.role != Role::request || sent.host != 0) continue;
        const Message& message = scenario.connections[sent.connection].work[0].at(sent.packet.position);
        if (message.ends_stall) return messages[sent.connection].size() >= steady_messages;
        messages[sent.connection].insert(message.first);
    }
    return false;
}

void find_evidence(const Scenario& scenario, const History& history, Truth& truth) {
    Kinds& kinds = truth.due;
    const bool black_hole = truth.justified[static_cast<std::size_t>(FindingKind::mtu_black_hole)];
    const bool ends_in_view = history.retries_exceeded && scenario.tap.skipped_tail == 0;
    for (const Labelled& frame : truth.frames) {
        const analysis::Flags due = frame.due;
        allow(kinds, FindingKind::network_loss,
              !black_hole && due.any_of({Flag::lost_before_capture, Flag::lost_after_capture}));
        allow(kinds, FindingKind::timeout, due.has(Flag::timeout) && !history.retries_exceeded);
        allow(kinds, FindingKind::no_response, due.has(Flag::timeout) && ends_in_view && !black_hole);
        allow(kinds, FindingKind::mtu_black_hole, due.has(Flag::timeout) && ends_in_view && black_hole);
        allow(kinds, FindingKind::receiver_not_ready, due.has(Flag::nak_rnr));
        allow(kinds, FindingKind::remote_error, due.has(Flag::nak_fatal));
        allow(kinds, FindingKind::corruption, due.has(Flag::bad_icrc));
        allow(kinds, FindingKind::reordering, due.has(Flag::out_of_order));
        allow(kinds, FindingKind::duplication, due.has(Flag::duplicate));
        allow(kinds, FindingKind::congestion, due.any_of({Flag::cnp, Flag::ecn_ce}));
        allow(
            kinds, FindingKind::protocol_violation,
            due.any_of({Flag::psn_reuse, Flag::unexpected_ack, Flag::bad_length, Flag::bad_opcode_sequence}));
        allow(kinds, FindingKind::pause,
              due.has(Flag::pause) && history.sent[frame.serial].packet.quanta > 0);
        allow(kinds, FindingKind::capture_loss, due.has(Flag::missed_by_capture));
        allow(kinds, FindingKind::one_sided_capture,
              frame.capture == Capture::kept && scenario.tap.one_sided());
    }
    allow(kinds, FindingKind::connect_failure, shows_connect_failure(history, truth));
    if (truth.justified[static_cast<std::size_t>(FindingKind::sender_stall)])
        allow(kinds, FindingKind::sender_stall, shows_stall(scenario, history, truth));
    kinds &= truth.justified;
}

}  // namespace

Truth find_truth(const Scenario& scenario, const History& history) {
    Truth truth{.frames = capture(scenario, history)};
    label(scenario, history, truth.frames);
    find_causes(scenario, history, truth);
    find_evidence(scenario, history, truth);
    hide(scenario, history, truth);
    stamp(scenario.tap, history, truth.frames);
    return truth;
}

}  // namespace rdmascope::model
