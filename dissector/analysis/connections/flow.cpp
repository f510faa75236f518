#include "dissector/analysis/connections/flow.hpp"

namespace rdmascope::analysis {

void Background::note(const wire::Packet& packet) {
    using enum wire::Operation;
    const wire::OpcodeInfo& info = packet.info;
    // CNPs, and on some adapters ACKs, have a class of their own.
    const Witness kind = info.is_request()                 ? Witness::request
                         : info.operation == read_response ? Witness::read_response
                         : info.is_response()              ? Witness::ack
                                                           : Witness::other;
    if (kind > witness) {
        witness = kind;
        envelope = Envelope::of(packet);
    }
    if (info.operation == other && !unknown_opcode) unknown_opcode = packet.opcode;
    if (info.is_request() && opening.request == Opening::Request::none) {
        opening.request =
            info.starts_message() ? Opening::Request::starts_message : Opening::Request::within_message;
        opening.request_psn = packet.psn;
    }
    if (info.is_response() && opening.response == Opening::Response::none) {
        const bool is_ack = info.operation == acknowledge && packet.has_extension;
        opening.response = !is_ack                         ? Opening::Response::other
                           : !packet.is_nak()              ? Opening::Response::ack
                           : packet.aeth.is_sequence_nak() ? Opening::Response::sequence_nak
                                                           : Opening::Response::other;
        opening.response_psn = packet.psn;
        opening.was_fresh = is_ack && packet.aeth.msn == 0;
    }
}

Pace::Before Flow::before_turn() const {
    const Nanoseconds own = pace->accounted_to(), answered = timing().last_response();
    if (peer == nullptr || peer->pace == nullptr) return {own, answered, space().all_acknowledged()};
    // The peer's round trip is the way from the capture point to this sender and back.
    const Timing& theirs = peer->timing();
    const Nanoseconds since = peer->pace->accounted_to();
    if (since <= own)
        return {own, answered > own ? add_time(answered, theirs.shortest_round_trip()) : answered,
                space().all_acknowledged()};
    // A reply may overtake the ACK of what it replies to.
    const Nanoseconds arrived =
        peer->space().all_acknowledged() ? theirs.last_response() : add_time(since, theirs.round_trip());
    return {since, std::max(answered, arrived), true};
}

TimeSplit Flow::time_split(PausedTime paused) const {
    if (pace == nullptr) return {};
    // The wait for the last answers is the end's that spoke last.
    const Nanoseconds own = pace->accounted_to();
    const bool spoke_last = peer == nullptr || peer->pace == nullptr || peer->pace->accounted_to() < own;
    return pace->split({own, spoke_last ? timing().last_response() : own, true}, surroundings(paused));
}

}  // namespace rdmascope::analysis
