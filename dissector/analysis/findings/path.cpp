// Findings about the way between the hosts: network_loss, corruption, reordering and duplication.
#include "dissector/analysis/findings/rules.hpp"

namespace rdmascope::analysis {
namespace {

using enum Trouble;
using Part = Blame::Part;

/// NAKs on a flow that was not paired at the time reach no requester, and so are in no event but their flag.
Tally unplaced_naks(const Direction& direction) {
    const Tally placed = direction.troubles().sum(
        {request_lost_before, request_lost_after, request_lost_somewhere, reordering_nak});
    const bool explained = placed.count > 0 || direction.receiver.troubles[Flag::nak_rnr].count > 0;
    return explained ? Tally{} : direction.receiver.troubles[Flag::nak_seq];
}

/// A packet that is held up draws the same NAK as one that is lost. Only the answers to its retransmission,
/// on a path that shows no reordering, tell them apart.
Confidence confidence_in_loss(const Direction& direction, std::uint64_t shown) {
    const Troubles& troubles = direction.troubles();
    // Where most NAKs are known to be for late packets, the rest may well be.
    if (troubles[reordering_nak].count >= shown) return Confidence::possible;
    const bool in_order =
        direction.out.reorderings + direction.back.reorderings + troubles[unexplained_round].count == 0;
    // Beyond the capture point, one packet can be held up until its retransmission is there too.
    const std::uint64_t fewest_confirmed = troubles[request_lost_before].count == shown ? 1 : 3;
    return troubles[confirmed_loss].count >= fewest_confirmed && in_order ? Confidence::proven
                                                                          : Confidence::likely;
}

void examine_loss(const Direction& direction, Case& found) {
    const Troubles& troubles = direction.troubles();
    const Tally unplaced = unplaced_naks(direction);
    facts::Loss loss{
        .requests = {troubles[request_lost_before].count, troubles[request_lost_after].count,
                     troubles[request_lost_somewhere].count + unplaced.count},
        .responses = {troubles[response_lost_after].count, troubles[response_lost_before].count,
                      troubles[response_lost_somewhere].count},
        .unexplained_rounds = direction.has_only_timer_to_go_back() ? 0 : troubles[unexplained_round].count,
        .resent_packets = troubles[Flag::retransmission].count,
        .request_packets = direction.sender.request_packets};
    const std::uint64_t shown = loss.requests.all() + loss.responses.all();
    // Rounds without a visible cause go with whatever else made this sender go back.
    const bool other_cause = troubles[reordering_nak].count + troubles[Flag::timeout].count +
                                 direction.receiver.troubles[Flag::nak_rnr].count >
                             0;
    if (shown == 0 && (loss.unexplained_rounds == 0 || other_cause)) return;

    Tally all = troubles.sum({request_lost_before, response_lost_after, request_lost_after,
                              response_lost_before, request_lost_somewhere, response_lost_somewhere});
    if (loss.unexplained_rounds != 0) all.merge(troubles[unexplained_round]);
    all.merge(unplaced);
    loss.time_lost = all.time_lost;
    Place place = Place::whole_path;
    if (shown > 0 && loss.requests.near_sender + loss.responses.near_sender == shown)
        place = Place::senders_side;
    if (shown > 0 && loss.requests.near_receiver + loss.responses.near_receiver == shown)
        place = Place::receivers_side;
    found.add(direction.conclude(FindingKind::network_loss, Severity::warning,
                                 confidence_in_loss(direction, shown), all, Part::path, place, loss));
}

/// UC has no ACKs, so nothing tells the network's loss from the capture's.
void examine_unreliable_loss(const Direction& direction, Case& found) {
    const std::uint64_t skipped = direction.troubles()[unfilled_psns].count;
    if (direction.connection.transport != wire::Transport::uc || skipped == 0) return;
    found.add(direction.conclude(FindingKind::network_loss, Severity::info, Confidence::possible,
                                 direction.troubles()[Flag::psn_gap], Part::path, Place::senders_side,
                                 facts::UnreliableLoss{direction.troubles()[Flag::psn_gap].count, skipped}));
}

/// A capture can spoil every ICRC. But if the other host accepts none of these packets, they really are
/// wrong.
void examine_unheard(const Direction& direction, const Tally& wrong, Case& found) {
    constexpr std::uint32_t fewest_retries = 2;
    const std::optional<event::Unanswered>& last = direction.troubles().details().unanswered;
    const bool retries_in_vain =
        last && last->answers == event::Unanswered::Answers::never && last->timeouts >= fewest_retries;
    const bool answers_in_vain =
        direction.receiver.troubles.details().answered_retries.retries.count >= fewest_retries;
    if (direction.out.is_heard || direction.back.wrong_icrcs != nullptr ||
        (!retries_in_vain && !answers_in_vain))
        return;
    const bool peer_is_sound = direction.back.requests != 0;
    found.add(direction.conclude(FindingKind::corruption, Severity::error,
                                 peer_is_sound ? Confidence::likely : Confidence::possible, wrong,
                                 Part::adapter, Place::senders_side,
                                 facts::Corruption{wrong.count, true, true, peer_is_sound}));
}

void examine_corruption(const Direction& direction, Case& found) {
    const Tally& damaged = direction.troubles()[Flag::bad_icrc];
    if (direction.out.wrong_icrcs != nullptr)
        return examine_unheard(direction, *direction.out.wrong_icrcs, found);
    if (damaged.count == 0) return;
    found.add(direction.conclude(FindingKind::corruption, Severity::warning, Confidence::proven, damaged,
                                 Part::path, Place::senders_side, facts::Corruption{damaged.count}));
}

void examine_reordering(const Direction& direction, Case& found) {
    const std::uint64_t late = direction.troubles()[late_packet].count,
                        naks = direction.troubles()[reordering_nak].count;
    if (late + naks == 0) return;
    Tally all = direction.troubles().sum({late_packet, reordering_nak});
    all.count = std::max<std::uint64_t>(late, 1);
    constexpr std::uint64_t late_beyond_doubt = 4;
    // A flag stays when its event is taken back.
    const std::uint64_t flagged = std::min(late, direction.troubles()[Flag::out_of_order].count);
    // A late packet alone may be late only in the capture, and a NAK alone shows no late packet.
    found.add(
        direction.conclude(FindingKind::reordering, naks > 0 ? Severity::warning : Severity::info,
                           naks > 0 && flagged >= late_beyond_doubt ? Confidence::proven : Confidence::likely,
                           all, Part::path, Place::whole_path, facts::Reordering{all.count, naks}));
}

void examine_duplication(const Direction& direction, Case& found) {
    // No sender repeats so many packets just once each, and all at once.
    constexpr std::uint64_t copies_beyond_doubt = 8;
    const Tally& copies = direction.troubles()[Flag::duplicate];
    if (copies.count == 0) return;
    // Copies of plain ACKs are not flagged, so a flow of responses says little of the share.
    const bool mirrored =
        copies.count > 1 && copies.count * 2 > direction.sender.packets - direction.sender.responses;
    const bool certain =
        mirrored && copies.count >= copies_beyond_doubt && copies.count * 2 > direction.sender.packets;
    found.add(direction.conclude(FindingKind::duplication, Severity::info,
                                 certain ? Confidence::proven : Confidence::likely, copies,
                                 mirrored ? Part::capture : Part::path, Place::senders_side,
                                 facts::Duplication{copies.count, mirrored}));
}

}  // namespace

void examine_path(const Direction& direction, Case& found) {
    examine_loss(direction, found);
    examine_unreliable_loss(direction, found);
    examine_corruption(direction, found);
    examine_reordering(direction, found);
    examine_duplication(direction, found);
}

Conclusion all_icrcs_wrong(const HostSummary& host) {
    return {.kind = FindingKind::corruption,
            .blames = {Part::capture},
            .evidence = host.unproven_icrcs,
            .observations = {{.sender = {host.address},
                              .facts = facts::Corruption{host.unproven_icrcs.count, true}}},
            .sharing = {Sharing::Scope::capture}};
}

}  // namespace rdmascope::analysis
