#include "tests/model/labels.hpp"

#include <algorithm>
#include <tuple>

namespace rdmascope::model {
namespace {

using analysis::Flag;

/// The packets of one kind in one PSN space, as the capture has them so far.
struct Sequence {
    std::optional<Position> first;
    Position frontier = 0;
    Position previous_end = 0;
    std::uint32_t previous_ordinal = 0;
    std::set<Position> seen;
    /// Passed the capture point and is not in the capture.
    std::set<Position> unseen;

    /// The sender is going over old PSNs again, and the packet that it sent before this one is not here.
    bool skips_within_pass(const Packet& packet) const {
        return packet.ordinal != previous_ordinal + 1 && packet.position != previous_end;
    }
    void add(const Packet& packet) {
        if (!first) first = packet.position;
        previous_end = packet.position + packet.span;
        previous_ordinal = packet.ordinal;
        frontier = std::max(frontier, previous_end);
        for (Position position = packet.position; position < previous_end; ++position) seen.insert(position);
    }
};

struct Space {
    Sequence requests;
    Sequence data;
    Position acknowledged = 0;
    std::uint32_t timer_round = 0;
    /// The serial of the latest response to have been sent, of those in the capture so far.
    std::size_t latest_response = 0;
    bool lacks_requests = false;
    std::optional<Position> refused;
};

class Labeller {
public:
    Labeller(const Scenario& scenario, const History& history)
        : scenario_(scenario),
          history_(history),
          spaces_(scenario.connections.size()),
          in_capture_(history.sent.size()),
          frames_of_(scenario.connections.size()) {}

    void label(Labelled& frame) {
        const Transmission& sent = history_.sent[frame.serial];
        const Packet& packet = sent.packet;
        Space& space = spaces_[sent.connection][sent.requester()];
        if (frame.capture != Capture::kept) {
            if (packet.role == Role::request) space.requests.unseen.insert(packet.position);
            if (packet.role == Role::data) space.data.unseen.insert(packet.position);
            return;
        }
        if (packet.role == Role::pause) {
            (in_capture_[frame.serial] ? frame.excused : frame.due).set(Flag::pause);
            in_capture_[frame.serial] = true;
            return;
        }
        const bool damaged = sent.fault == Fault::corrupted && sent.before_tap && !scenario_.tap.headers_only;
        if (is_unannounced(sent)) excuse_confusion(frame);
        if (in_capture_[frame.serial]) {
            label_copy(packet, damaged, frame);
            return;
        }
        in_capture_[frame.serial] = true;
        if ((packet.draft.traffic_class & 3) == 3) frame.due.set(Flag::ecn_ce);
        if (packet.role == Role::cnp) frame.due.set(Flag::cnp);
        label_restart(sent, frame);
        const std::optional<Space> before = damaged ? std::optional(space) : std::nullopt;
        if (packet.misdeed != Misdeed::none) label_misdeed(sent, space, frame);
        if (packet.role == Role::request) {
            label_request(sent, space, frame);
        } else if (packet.role < Role::cnp && packet.misdeed == Misdeed::none) {
            label_response(sent, space, frame);
        }
        if (before) {
            // The headers of a damaged packet need not be believed, and its receiver sees a gap.
            space = *before;
            frame.excused = frame.due;
            frame.due = {Flag::bad_icrc};
        }
    }

private:
    const Work& work_of(const Transmission& sent) const {
        return scenario_.connections[sent.connection].work[sent.requester()];
    }

    static void label_copy(const Packet& packet, bool damaged, Labelled& frame) {
        const bool atomic = (packet.draft.opcode & 0x1f) == testing::op::atomic_acknowledge;
        if (damaged) frame.excused.set(Flag::bad_icrc);
        if (packet.role == Role::cnp) frame.excused.set(Flag::cnp);
        if (packet.role != Role::request && (packet.draft.traffic_class & 3) == 3)
            frame.excused.set(Flag::ecn_ce);
        if (packet.misdeed == Misdeed::unexpected_ack) frame.excused.set(Flag::unexpected_ack);
        if (packet.role == Role::ack) return;
        (damaged || atomic || packet.role >= Role::cnp ? frame.excused : frame.due).set(Flag::duplicate);
    }

    static bool has_msn(const Packet& packet) {
        return packet.role != Role::request && packet.role < Role::cnp &&
               (packet.draft.opcode & 0x1f) != testing::op::response_middle;
    }

    /// It belongs to a new connection, and comes before the response that shows this.
    bool is_unannounced(const Transmission& sent) const {
        return scenario_.connections[sent.connection].may_look_old && !announced_.contains(sent.connection) &&
               !has_msn(sent.packet);
    }

    /// What a new connection's request can look like to one who takes it for the old connection's.
    static void excuse_confusion(Labelled& frame) {
        for (const Flag flag : {Flag::psn_gap, Flag::retransmission, Flag::timeout, Flag::out_of_order,
                                Flag::psn_reuse, Flag::bad_opcode_sequence, Flag::bad_length, Flag::restart})
            frame.excused.set(flag);
    }

    void label_restart(const Transmission& sent, Labelled& frame) {
        const Connection& connection = scenario_.connections[sent.connection];
        const bool is_management = sent.packet.role == Role::management;
        const bool is_first =
            !is_management && sent.packet.role != Role::cnp && frames_of_[sent.connection]++ == 0;
        if (!connection.predecessor || sent.packet.role == Role::cnp) return;
        // The old connection may have shown only some of its four kinds of packet.
        const bool first_of_kind = !is_management &&
                                   (sent.packet.draft.opcode & 0x1f) != testing::op::response_middle &&
                                   reused_kinds_.emplace(sent.connection, sent.host, sent.requester()).second;
        const bool announces = connection.may_look_old
                                   ? has_msn(sent.packet) && announced_.insert(sent.connection).second
                                   : is_first;
        if (announces && frames_of_[*connection.predecessor] > 0 && !connection.uses_cm)
            frame.due.set(Flag::restart);
        if (is_management || first_of_kind) frame.excused.set(Flag::restart);
    }

    /// Due if the capture has the packets that this one contradicts.
    void label_misdeed(const Transmission& sent, const Space& space, Labelled& frame) const {
        const Packet& packet = sent.packet;
        const Sequence& requests = space.requests;
        const auto mark = [&](Flag flag, bool shown) { (shown ? frame.due : frame.excused).set(flag); };
        const auto has_all_from = [&](Position first) {
            return std::distance(requests.seen.lower_bound(first),
                                 requests.seen.lower_bound(packet.position)) == packet.position - first;
        };
        if (packet.misdeed == Misdeed::unexpected_ack) {
            mark(Flag::unexpected_ack, requests.first && space.acknowledged > *requests.first);
        } else if (packet.misdeed == Misdeed::bad_length) {
            mark(Flag::bad_length, has_all_from(work_of(sent).at(packet.position).first));
        } else if (packet.misdeed == Misdeed::bad_opcode) {
            mark(Flag::bad_opcode_sequence, has_all_from(packet.position - 1));
            // A Last packet is never empty.
            if (packet.draft.payload_length == 0) frame.excused.set(Flag::bad_length);
        } else if (requests.seen.contains(packet.position)) {
            frame.due.set(Flag::psn_reuse);
        } else {
            // Without the PSN's first use, it is a repeat or a SEND in the middle of a WRITE.
            frame.excused = {Flag::psn_reuse, Flag::retransmission, Flag::bad_opcode_sequence};
        }
    }

    void label_request(const Transmission& sent, Space& space, Labelled& frame) {
        const Packet& packet = sent.packet;
        Sequence& requests = space.requests;
        if (requests.first && packet.position > std::max(requests.frontier, space.acknowledged)) {
            frame.due.set(Flag::psn_gap);
        } else if (packet.position > 0 && requests.skips_within_pass(packet) &&
                   (packet.resent || packet.position >= requests.frontier)) {
            frame.excused.set(Flag::psn_gap);
        }
        const bool overtaken =
            packet.misdeed != Misdeed::psn_reuse && requests.first && packet.position < requests.frontier;
        // Resent, but the first of its PSN or beyond to be captured: it looks like any new packet.
        const bool looks_new = !overtaken && packet.position >= space.acknowledged;
        if (packet.resent) {
            (looks_new ? frame.excused : frame.due).set(Flag::retransmission);
        } else if (overtaken && !requests.seen.contains(packet.position)) {
            frame.due.set(Flag::out_of_order);
        } else if (overtaken) {
            // Overtaken by its own retransmission.
            frame.excused.set(Flag::out_of_order);
            frame.excused.set(Flag::retransmission);
        }
        if (packet.timer_round > space.timer_round) {
            (looks_new ? frame.excused : frame.due).set(Flag::timeout);
            space.timer_round = packet.timer_round;
        }
        requests.add(packet);
    }

    void label_response(const Transmission& sent, Space& space, Labelled& frame) {
        const Packet& packet = sent.packet;
        if (packet.role == Role::data) label_data(sent, space, frame);
        if (packet.role == Role::sequence_nak) label_loss(sent, space, frame);
        if (packet.role == Role::fatal_nak) frame.due.set(Flag::nak_fatal);
        if (packet.role == Role::rnr_nak) {
            frame.due.set(Flag::nak_rnr);
            space.refused = packet.position;
        }
        const Position limit = packet.position + (packet.role <= Role::ack ? 1 : 0);
        const Sequence& requests = space.requests;
        for (Position position = space.acknowledged; position < limit; ++position) {
            if (requests.first && position > *requests.first && !requests.seen.contains(position)) {
                frame.due.set(Flag::missed_by_capture);
            }
        }
        // As true, though not what the flag is defined by: the capture lacks another pass, or a response.
        for (const Sequence* sequence : {&space.requests, &space.data}) {
            const bool lacks = !sequence->unseen.empty() && *sequence->unseen.begin() <= packet.position;
            if (lacks && scenario_.tap.misses()) frame.excused.set(Flag::missed_by_capture);
        }
        // ACKs are cumulative, so a later one acknowledges the same requests.
        if (space.lacks_requests) frame.excused.set(Flag::missed_by_capture);
        space.lacks_requests |= frame.due.has(Flag::missed_by_capture);
        space.latest_response = std::max(space.latest_response, packet.serial);
        space.acknowledged = std::max(space.acknowledged, limit);
    }

    void label_data(const Transmission& sent, Space& space, Labelled& frame) {
        const Packet& packet = sent.packet;
        const Work& work = work_of(sent);
        const Message& message = work.at(packet.position);
        Sequence& data = space.data;
        if (packet.replayed && packet.resent) frame.due.set(Flag::replayed_response);
        if (packet.replayed != packet.resent) frame.excused.set(Flag::replayed_response);
        // Due only within or between READs whose requests or earlier responses are in the capture.
        for (Position position = data.frontier; position < packet.position; ++position) {
            const Message& skipped = work.at(position);
            if (!skipped.fetches()) continue;
            const bool known = data.first && (space.requests.seen.contains(position) || &skipped == &message);
            const bool reads = skipped.verb == Verb::read && message.verb == Verb::read;
            (known && reads ? frame.due : frame.excused).set(Flag::psn_gap);
        }
        // Behind the frontier of all data, and still ahead of its own READ's.
        if (packet.position > message.first && !data.seen.contains(packet.position - 1) && data.first &&
            !packet.replayed && packet.position < data.frontier) {
            frame.excused.set(Flag::psn_gap);
        }
        if (data.first && data.skips_within_pass(packet) &&
            (packet.replayed || packet.position >= data.frontier)) {
            frame.excused.set(Flag::psn_gap);
        }
        // The answer to a copied request is the same bytes again.
        if (packet.replayed && history_.sent[packet.provoked_by].fault == Fault::copied)
            frame.excused.set(Flag::duplicate);
        if (!packet.replayed && packet.serial < space.latest_response) frame.excused.set(Flag::out_of_order);
        if (!packet.replayed && data.first && packet.position < data.frontier) {
            const bool fills = !data.seen.contains(packet.position);
            (fills && message.verb == Verb::read ? frame.due : frame.excused).set(Flag::out_of_order);
            if (!fills) frame.excused.set(Flag::replayed_response);
        }
        data.add(packet);
    }

    /// The side follows from what became of the last copy of the PSN that was sent before the packet that
    /// drew the NAK.
    void label_loss(const Transmission& nak, const Space& space, Labelled& frame) const {
        frame.due.set(Flag::nak_seq);
        const Position position = nak.packet.position;
        const auto before = history_.sent.rend() - static_cast<std::ptrdiff_t>(nak.packet.provoked_by);
        const auto is_named = [&](const Transmission& sent) {
            return sent.connection == nak.connection && sent.host != nak.host &&
                   sent.packet.role == Role::request && sent.packet.position == position;
        };
        const auto request = std::find_if(before, history_.sent.rend(), is_named);
        // A later copy that was lost as well makes its side as true.
        for (std::size_t serial = nak.packet.provoked_by; serial < nak.packet.serial; ++serial) {
            const Transmission& later = history_.sent[serial];
            if (is_named(later) && later.fault == Fault::lost)
                frame.excused.set(later.before_tap ? Flag::lost_before_capture : Flag::lost_after_capture);
        }
        // A whole pass that never reached the capture point leaves the pass before as the latest to be seen.
        if (request->before_tap && request->packet.resent &&
            !history_.sent[nak.packet.provoked_by].packet.resent) {
            const auto earlier =
                std::find_if(request + 1, history_.sent.rend(), [&](const Transmission& sent) {
                    return is_named(sent) && !sent.before_tap &&
                           (sent.fault == Fault::lost || sent.fault == Fault::corrupted);
                });
            if (earlier != history_.sent.rend()) frame.excused.set(Flag::lost_after_capture);
        }
        const Fault fault = request->fault;
        if (fault == Fault::lost || fault == Fault::too_large ||
            (fault == Fault::corrupted && !request->before_tap)) {
            // Before the first request in the capture, it may as well have passed before the capture began.
            const bool in_view = space.requests.first && *space.requests.first <= position;
            (in_view ? frame.due : frame.excused)
                .set(request->before_tap ? Flag::lost_before_capture : Flag::lost_after_capture);
        } else if (fault == Fault::corrupted || (fault == Fault::delayed && request->before_tap)) {
            // It passed the capture point, but damaged or late.
            frame.excused.set(Flag::lost_before_capture);
            frame.excused.set(Flag::lost_after_capture);
        } else if (fault == Fault::delayed || space.refused != position) {
            // The receiver discarded it.
            frame.excused.set(Flag::lost_after_capture);
        }
    }

    const Scenario& scenario_;
    const History& history_;
    std::vector<std::array<Space, 2>> spaces_;
    std::vector<bool> in_capture_;
    std::vector<std::size_t> frames_of_;
    /// Connection, sender and requester.
    std::set<std::tuple<std::size_t, int, int>> reused_kinds_;
    /// The connections that may look old, and whose first MSN has been seen.
    std::set<std::size_t> announced_;
};

}  // namespace

void label(const Scenario& scenario, const History& history, std::vector<Labelled>& frames) {
    Labeller labeller(scenario, history);
    for (Labelled& frame : frames) labeller.label(frame);
}

}  // namespace rdmascope::model
