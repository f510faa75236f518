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

}  // namespace rdmascope::analysis
