#include "dissector/analysis/findings/disagreements.hpp"

#include <span>

namespace rdmascope::analysis {
namespace {

using Setting = facts::SettingsMismatch::Setting;

/// So many PSNs cannot all have been lost just before the capture point.
constexpr std::int32_t far_apart = 1024;

bool is_stuck(const End& end) {
    const std::optional<event::Unanswered>& last = end.troubles.details().unanswered;
    return last && last->rounds >= 2;
}

bool was_never_answered(const End& end) {
    const std::optional<event::Unanswered>& last = end.troubles.details().unanswered;
    return last && last->answers == event::Unanswered::Answers::never;
}

/// Two P_Keys match if they name one partition, and one of them is a full member.
bool p_keys_match(std::uint16_t one, std::uint16_t other) {
    constexpr std::uint16_t full_member = 0x8000, partition = 0x7fff;
    // Stacks that have no partitions leave the field at 0.
    return one == 0 || other == 0 || (((one ^ other) & partition) == 0 && ((one | other) & full_member) != 0);
}

std::optional<facts::SettingsMismatch> compare_settings(const End& sender, const End& other) {
    if (!sender.envelope || !other.envelope) return std::nullopt;
    const Envelope &ours = *sender.envelope, &theirs = *other.envelope;
    const auto mismatch = [&](Setting setting) { return facts::SettingsMismatch{setting, ours, theirs}; };
    if (ours.network != theirs.network) return mismatch(Setting::roce_version);
    if (!p_keys_match(ours.p_key, theirs.p_key)) return mismatch(Setting::p_key);
    // Across a router, which lowers the hop limit, the VLANs may differ.
    if (ours.vlan.value_or(0) != 0 && theirs.vlan.value_or(0) != 0 && ours.vlan != theirs.vlan &&
        ours.hop_limit == theirs.hop_limit)
        return mismatch(Setting::vlan);
    return std::nullopt;
}

std::optional<facts::PsnMismatch> compare_psns(const ConnectionSummary& connection, const End& sender,
                                               const End& answerer) {
    const Opening &sent = sender.opening, &answer = answerer.opening;
    // A gap shows that packets are lost on the way here. With CM, the first packet itself follows one.
    const std::uint64_t harmless_gaps = connection.pairing == Pairing::cm ? 1 : 0;
    if (sent.request != Opening::Request::starts_message ||
        sender.troubles[Flag::psn_gap].count > harmless_gaps)
        return std::nullopt;

    const std::int32_t distance = wire::distance24(sent.request_psn, answer.response_psn);
    const bool is_far = std::abs(distance) > far_apart;
    const std::uint64_t used = sender.request_packets -
                               std::min(sender.request_packets, sender.troubles[Flag::retransmission].count);
    const bool has_reads = sender.operations[static_cast<std::size_t>(wire::Operation::read)] != 0;
    const bool is_ahead =
        distance > 0 && static_cast<std::uint64_t>(distance) > used && (is_far || !has_reads);
    if (answer.response == Opening::Response::ack && is_ahead && answerer.responses > 1)
        return facts::PsnMismatch{sent.request_psn, (answer.response_psn + 1) & 0xffffff, false};
    const bool is_behind = distance < 0 && (is_far || answer.was_fresh);
    if (answer.response == Opening::Response::sequence_nak && sender.largest_delivered == 0 &&
        (is_ahead || is_behind))
        return facts::PsnMismatch{sent.request_psn, answer.response_psn, true, is_behind && !is_far};
    return std::nullopt;
}

/// Whether an end that is not paired can be the one that answers this sender.
bool may_answer(const End& half, const End& sender, bool is_only_candidate) {
    if (half.responses == 0 || half.responses > sender.request_packets || !half.envelope || !sender.envelope)
        return false;
    const bool has_same_port =
        sender.envelope->source_port && half.envelope->source_port == sender.envelope->source_port;
    return has_same_port || (is_only_candidate && half.opening.response == Opening::Response::sequence_nak);
}

}  // namespace

Disagreements::Disagreements(const Summary& summary) {
    constexpr std::size_t most_candidates = 64;
    std::map<std::pair<wire::Address, wire::Address>, std::vector<const End*>> halves;
    const auto for_each_end = [&](const auto& visit) {
        for (const ConnectionSummary& one : summary.connections) {
            visit(one, one.a, one.b);
            visit(one, one.b, one.a);
        }
    };
    std::vector<std::tuple<const ConnectionSummary*, const End*, const End*>> stuck;
    for_each_end([&](const ConnectionSummary& connection, const End& sender, const End& receiver) {
        if (!is_stuck(sender)) return;
        stuck.emplace_back(&connection, &sender, &receiver);
        if (connection.pairing == Pairing::none) halves[{receiver.address, sender.address}];
    });
    if (!halves.empty()) {
        for_each_end([&](const ConnectionSummary& connection, const End& from, const End& to) {
            if (connection.pairing != Pairing::none || !wire::is_reliable(connection.transport) ||
                !connection.is_tracked() || from.packets == 0)
                return;
            const auto found = halves.find({from.address, to.address});
            if (found != halves.end() && found->second.size() < most_candidates)
                found->second.push_back(&from);
        });
    }
    for (const auto& [connection, sender, receiver] : stuck) {
        if (connection->pairing == Pairing::none) {
            compare(*connection, *sender, halves[{receiver->address, sender->address}]);
        } else {
            compare(*connection, *sender, {&receiver, 1});
        }
    }
}

void Disagreements::compare(const ConnectionSummary& connection, const End& sender,
                            std::span<const End* const> others) {
    const bool is_paired = connection.pairing != Pairing::none;
    for (const End* other : others) {
        if (!is_paired && !may_answer(*other, sender, others.size() == 1)) continue;
        if (const auto mismatch = compare_psns(connection, sender, *other)) {
            by_sender_.try_emplace(&sender, Found{*mismatch, other});
            answerers_.insert(other);
            return;
        }
    }
    if (!was_never_answered(sender)) return;
    std::optional<Found> found;
    for (const End* other : others) {
        if (!was_never_answered(*other)) continue;
        const auto mismatch = compare_settings(sender, *other);
        // This one may be the real peer.
        if (!mismatch) return;
        found = {*mismatch, other};
    }
    if (found) by_sender_.try_emplace(&sender, *found);
}

void Disagreements::examine(const Direction& direction, Case& found) const {
    if (answerers_.contains(&direction.receiver) && direction.sender.packets == 0) {
        found.remove(FindingKind::network_loss);
        found.remove(FindingKind::one_sided_capture);
    }
    const auto entry = by_sender_.find(&direction.sender);
    if (entry == by_sender_.end()) return;
    const auto& [shown, other] = entry->second;
    const bool is_about_psns = std::holds_alternative<facts::PsnMismatch>(shown);
    const bool may_be_loss = is_about_psns && std::get<facts::PsnMismatch>(shown).may_be_loss;
    // Large first packets that vanish before the capture point look the same, and explain more.
    if (may_be_loss && found.find(FindingKind::mtu_black_hole) != nullptr) return;
    if (is_about_psns) {
        found.remove(FindingKind::mtu_black_hole);
        found.remove(FindingKind::network_loss);
    }
    Tally evidence{.count = 1};
    evidence.cite(direction.connection.first_frame);
    evidence.cite(other->troubles[is_about_psns ? Flag::nak_seq : Flag::retransmission]);
    evidence.cover({direction.connection.first_time, direction.connection.last_time});
    Conclusion conclusion =
        direction.conclude(is_about_psns ? FindingKind::psn_mismatch : FindingKind::settings_mismatch,
                           Severity::error, may_be_loss ? Confidence::possible : Confidence::likely, evidence,
                           Blame::Part::configuration, Place::whole_path, shown);
    const auto [low, high] = std::minmax(direction.sender.address, direction.receiver.address);
    conclusion.blames.hosts = {low, high};
    found.add(std::move(conclusion));
}

}  // namespace rdmascope::analysis
