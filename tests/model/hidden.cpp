#include "tests/model/hidden.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace rdmascope::model {
namespace {

using analysis::FindingKind;
using analysis::Flag;

/// The capture point does not know how far away the sender is. A round that comes within this many true round
/// trips of the last packet may answer a NAK that is stamped late, or a response that was lost further on.
constexpr Nanoseconds reaction_round_trips = 8;
/// Before any answer there is no round trip to go by, only the sender's own pauses.
constexpr Nanoseconds unmeasured_pauses = 64;

/// A mirror port can take this long for its copy of a jumbo frame.
constexpr Nanoseconds slowest_mirror = 82'000;

/// What has passed the capture point in one PSN space.
struct Seen {
    Nanoseconds last_time = 0;
    Nanoseconds last_request_time = 0;
    Nanoseconds longest_pause = 0;
    bool has_requests = false;
    /// An answer has named a request that was sent once, and so has measured the round trip.
    bool is_measured = false;
    /// A NAK has passed since the last round began.
    bool has_open_nak = false;
    Role last_nak = Role::ack;
    Position last_nak_position = -1;
    /// How often the sender has gone back, and when last for another cause than a sequence NAK.
    std::uint32_t rounds = 0;
    std::uint32_t last_odd_round = 0;
    Position last_position = -1;
    Position highest = -1;
    /// The count of rounds when each PSN, or a later one, was first seen.
    std::map<Position, std::uint32_t> rounds_at;
    std::set<Position> sent_once;
};

class Hider {
public:
    Hider(const Scenario& scenario, const History& history)
        : scenario_(scenario), history_(history), spaces_(scenario.connections.size()) {}

    void take(Labelled& frame) {
        const Transmission& sent = history_.sent[frame.serial];
        if (frame.capture != Capture::kept || sent.packet.role >= Role::cnp) return;
        Seen& seen = spaces_[sent.connection][sent.requester()];
        const auto hide_if = [&](Flag flag, bool condition) {
            if (condition && frame.due.has(flag)) frame.hidden.set(flag);
        };
        hide_if(Flag::timeout, !shows_timeout(seen, sent, frame.time));
        for (const Flag side : {Flag::lost_before_capture, Flag::lost_after_capture})
            hide_if(side, !shows_side(seen, sent));
        // Without IDs, two rounds can put the same packet on the wire twice in a row.
        hide_if(Flag::duplicate, !has_ids() && !scenario_.tap.mirrors_twice &&
                                     (sent.packet.resent || seen.has_open_nak || !seen.is_measured));
        // Without IDs, an original that comes after the NAK for it looks like the retransmission.
        hide_if(Flag::out_of_order, !has_ids() && sent.packet.role == Role::request && seen.has_open_nak &&
                                        seen.last_nak_position == sent.packet.position);
        // It was overtaken, and nothing in the capture says that it had been sent before.
        if (is_overtaken(sent) && sent.packet.resent && !seen_.contains(key_of(sent)))
            frame.excused.set(Flag::out_of_order);
        note(seen, sent, frame.time);
    }

private:
    using Key = std::tuple<std::size_t, int, Role, Position>;

    static Key key_of(const Transmission& sent) {
        return {sent.connection, sent.host, sent.packet.role, sent.packet.position};
    }
    bool has_ids() const { return scenario_.adapter.ip_ids != IpIds::zero; }
    bool is_overtaken(const Transmission& sent) const {
        return sent.packet.serial < newest_serial_[sent.host];
    }

    bool shows_timeout(const Seen& seen, const Transmission& sent, Nanoseconds now) const {
        const Nanoseconds silence = now - seen.last_time;
        // An RNR timer is the least that the sender waits, so no wait after an RNR NAK is too long for it.
        if (seen.has_open_nak && seen.last_nak == Role::rnr_nak) return false;
        if (!seen.is_measured)
            return silence >=
                   std::max(unmeasured_pauses * std::max(seen.longest_pause, scenario_.link.round_trip / 4),
                            has_ids() ? 0 : slowest_mirror);
        // A NAK that was lost beyond the capture point looks like one that was obeyed slowly.
        const bool has_rival = seen.has_open_nak || sent.packet.position < seen.highest;
        return !has_rival ||
               silence >= reaction_round_trips * scenario_.link.round_trip * (seen.has_open_nak ? 8 : 1);
    }

    /// Whether it is plain which connection the NAK is for, and which of the sender's rounds it speaks of.
    bool shows_side(const Seen& seen, const Transmission& nak) const {
        if (shares_psn(nak)) return false;
        const auto first = seen.rounds_at.lower_bound(nak.packet.position);
        if (first == seen.rounds_at.end() || first->second == seen.rounds) return true;
        return scenario_.adapter.recovery == Recovery::go_back_n && scenario_.link.delay == 0 &&
               seen.last_odd_round <= first->second;
    }

    /// Another connection between the two hosts uses the same PSNs, and neither CM nor a port tells them
    /// apart.
    bool shares_psn(const Transmission& nak) const {
        const auto& all = scenario_.connections;
        const Work& own = all[nak.connection].work[nak.requester()];
        return !all[nak.connection].uses_cm && std::ranges::any_of(all, [&](const Connection& other) {
            const Work& work = other.work[nak.requester()];
            const bool port_tells =
                own.sender.port != work.sender.port && scenario_.fabric <= testing::Fabric::ipv6;
            const Position position = (own.first_psn + nak.packet.position - work.first_psn) & 0xffffff;
            return &work != &own && !port_tells && position < work.end();
        });
    }

    void note(Seen& seen, const Transmission& sent, Nanoseconds now) {
        const Packet& packet = sent.packet;
        seen_.insert(key_of(sent));
        newest_serial_[sent.host] = std::max(newest_serial_[sent.host], packet.serial);
        seen.last_time = now;
        if (packet.role != Role::request) {
            seen.is_measured |= packet.role <= Role::ack && seen.sent_once.contains(packet.position);
            seen.has_open_nak |= packet.role > Role::ack;
            if (packet.role > Role::ack)
                std::tie(seen.last_nak, seen.last_nak_position) = std::pair(packet.role, packet.position);
            return;
        }
        if (packet.resent && packet.position <= seen.last_position) {
            ++seen.rounds;
            if (!seen.has_open_nak || seen.last_nak != Role::sequence_nak || packet.timer_round != 0)
                seen.last_odd_round = seen.rounds;
            seen.has_open_nak = false;
        }
        if (packet.position > seen.highest) {
            if (seen.has_requests)
                seen.longest_pause = std::max(seen.longest_pause, now - seen.last_request_time);
            seen.rounds_at[seen.highest = packet.position] = seen.rounds;
        }
        if (packet.resent) {
            seen.sent_once.erase(packet.position);
        } else {
            seen.sent_once.insert(packet.position);
        }
        seen.has_requests = true;
        seen.last_position = packet.position;
        seen.last_request_time = now;
    }

    const Scenario& scenario_;
    const History& history_;
    std::vector<std::array<Seen, 2>> spaces_;
    std::set<Key> seen_;
    std::array<std::size_t, 2> newest_serial_{};
};

std::size_t bit(FindingKind kind) { return static_cast<std::size_t>(kind); }

/// An outage stops all packets alike. A black hole shows only where the packets that fail are too large for
/// some link, and an answer passes after the retries have begun.
bool shows_black_hole(const History& history, const Truth& truth) {
    constexpr std::uint32_t least_link_mtu = 1280;
    std::array<std::optional<Nanoseconds>, 2> first_retry;
    std::set<std::pair<std::size_t, int>> failing;
    for (const Transmission& sent : history.sent) {
        if (sent.fault == Fault::too_large && sent.packet.draft.payload_length > least_link_mtu)
            failing.emplace(sent.connection, sent.requester());
    }
    for (const Labelled& frame : truth.frames) {
        const Transmission& sent = history.sent[frame.serial];
        if (frame.capture != Capture::kept || sent.packet.role >= Role::cnp) continue;
        const bool is_shown_retry = frame.due.has(Flag::timeout) && !frame.hidden.has(Flag::timeout);
        if (is_shown_retry && failing.contains({sent.connection, sent.requester()}))
            first_retry[sent.requester()] = frame.time;
        if (sent.packet.role != Role::request && first_retry[sent.requester()]) return true;
    }
    return false;
}

void hide_findings(const Scenario& scenario, const History& history, Truth& truth) {
    std::map<std::pair<std::size_t, int>, int> shown_timeouts, unanswered;
    bool shows_copy = false, shows_late_packet = false;
    for (const Labelled& frame : truth.frames) {
        const Transmission& sent = history.sent[frame.serial];
        if (frame.due.has(Flag::timeout) && !frame.hidden.has(Flag::timeout)) {
            ++shown_timeouts[{sent.connection, sent.requester()}];
            ++unanswered[{sent.connection, sent.requester()}];
        }
        if (frame.capture == Capture::kept && sent.packet.role != Role::request &&
            sent.packet.role < Role::cnp)
            unanswered[{sent.connection, sent.requester()}] = 0;
        shows_late_packet |= frame.due.has(Flag::out_of_order) && !frame.hidden.has(Flag::out_of_order);
        shows_copy |= frame.due.has(Flag::duplicate) && !frame.hidden.has(Flag::duplicate);
    }
    const auto hide_if = [&](FindingKind kind, bool condition) {
        truth.hidden[bit(kind)] = truth.due[bit(kind)] && condition;
    };
    hide_if(FindingKind::timeout, shown_timeouts.empty());
    // One retry may simply not have been answered yet, and an answer that passed here may have arrived.
    hide_if(FindingKind::no_response,
            std::ranges::none_of(unanswered, [](const auto& space) { return space.second >= 2; }));
    hide_if(FindingKind::mtu_black_hole, !shows_black_hole(history, truth));
    hide_if(FindingKind::duplication, !shows_copy);
    hide_if(FindingKind::reordering, !shows_late_packet);

    // A packet that is held up out of view draws the same NAK, or the same repeated READ, as one that is
    // lost.
    const bool sees_all = !scenario.tap.one_sided() && !scenario.tap.misses();
    truth.mistakable[bit(FindingKind::network_loss)] =
        std::ranges::any_of(history.sent, [&](const Transmission& sent) {
            return sent.fault == Fault::delayed && (!sent.before_tap || !sees_all);
        });
    // A packet that is too large to reach the tap, however often it is sent, looks as if it were never sent.
    truth.mistakable[bit(FindingKind::psn_mismatch)] = truth.mistakable[bit(FindingKind::never_resent)] =
        std::ranges::any_of(history.sent, [](const Transmission& sent) {
            return sent.fault == Fault::too_large && sent.before_tap;
        });
}

}  // namespace

void hide(const Scenario& scenario, const History& history, Truth& truth) {
    Hider hider(scenario, history);
    for (Labelled& frame : truth.frames) hider.take(frame);
    hide_findings(scenario, history, truth);
}

}  // namespace rdmascope::model
