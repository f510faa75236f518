// Findings about connections whose PSNs are not followed: iWARP's, and those that only sFlow samples show.
#include "dissector/analysis/findings/rules.hpp"

namespace rdmascope::analysis {
namespace {

void examine_iwarp(const Direction& direction, Case& found) {
    const auto conclude = [&](FindingKind kind, Trouble trouble, const facts::Any& facts) {
        found.add(direction.conclude(kind, Severity::error, Confidence::proven, direction.troubles()[trouble],
                                     Blame::Part::application, Place::receivers_side, facts));
    };
    if (direction.troubles()[Trouble::mpa_reject].count != 0)
        conclude(FindingKind::connect_failure, Trouble::mpa_reject, facts::MpaReject{});
    if (const auto& terminated = direction.troubles().details().terminated) {
        conclude(FindingKind::remote_error, Trouble::terminated, facts::Terminated{*terminated});
    }
}

/// A sample cannot show a gap. But a NAK or a CNP in it is as true as in any capture.
void examine_samples(const Direction& direction, std::uint32_t rate, Case& found) {
    struct Signal {
        Flag flag;
        FindingKind kind;
        Severity severity;
        Blame::Part part;
    };
    using enum FindingKind;
    constexpr std::array signals{
        Signal{Flag::nak_fatal, remote_error, Severity::error, Blame::Part::application},
        Signal{Flag::nak_rnr, receiver_not_ready, Severity::warning, Blame::Part::application},
        Signal{Flag::nak_seq, network_loss, Severity::warning, Blame::Part::path},
        Signal{Flag::cnp, congestion, Severity::info, Blame::Part::path}};
    for (const Signal& signal : signals) {
        const Tally& flagged = direction.troubles()[signal.flag];
        if (flagged.count == 0) continue;
        found.add(direction.conclude(
            signal.kind, signal.severity, Confidence::likely, flagged, signal.part,
            signal.part == Blame::Part::path ? Place::whole_path : Place::senders_side,
            facts::SflowSamples{direction.sender.packets, rate, signal.flag, flagged.count}));
    }
    found.add(direction.conclude(capture_loss, Severity::info, Confidence::proven,
                                 first_and_last(direction.connection), Blame::Part::capture,
                                 Place::whole_path, facts::SflowSamples{direction.sender.packets, rate}));
}

}  // namespace

void examine_untracked(const Direction& direction, Case& found) {
    const std::optional<std::uint32_t>& rate = direction.connection.sflow_rate;
    if (!rate) return examine_iwarp(direction, found);
    if (direction.sender.packets != 0) examine_samples(direction, *rate, found);
}

}  // namespace rdmascope::analysis
