// Which findings of a connection are only the knock-on effects of another.
#include "dissector/analysis/findings/rules.hpp"

namespace rdmascope::analysis {
namespace {

using enum FindingKind;

std::uint64_t count_events(const Case& found, FindingKind kind) {
    const Conclusion* conclusion = found.find(kind);
    return conclusion != nullptr ? conclusion->evidence.count : 0;
}

/// A responder can take longer over a fatal NAK than the sender's timer runs.
bool ends_in_refusal(const Case& found) {
    const Conclusion* timeouts = found.find(timeout);
    const Conclusion* refusal = found.find(remote_error);
    if (timeouts == nullptr || refusal == nullptr || !timeouts->evidence.when || !refusal->evidence.when)
        return false;
    const Tally& waits = timeouts->evidence;
    return waits.count == 1 && elapsed(waits.when->to, refusal->evidence.when->from) <= waits.time_lost;
}

}  // namespace

void find_causes(Case& found) {
    const auto has = [&](FindingKind kind, const auto& condition) {
        return found.find(kind) != nullptr && condition(*found.find(kind));
    };
    const bool doubtful_loss =
        has(network_loss, [](const Conclusion& one) { return one.confidence == Confidence::possible; });
    const bool harmful_reordering =
        has(reordering, [](const Conclusion& one) { return one.severity != Severity::info; });
    const bool is_unheard =
        has(corruption, [](const Conclusion& one) { return one.severity == Severity::error; });
    const bool has_path_error =
        has(path_error, [](const Conclusion& one) { return one.severity != Severity::info; });

    // These leave a sender without an answer, however often it tries. The best proven comes first.
    found.explain(no_response, remote_error);
    if (ends_in_refusal(found)) found.explain(timeout, remote_error);
    for (const FindingKind effect : {no_response, timeout, ignored_answers}) {
        if (has_path_error) found.explain(effect, path_error);
        found.explain(effect, settings_mismatch);
        found.explain(effect, psn_mismatch);
        if (is_unheard) found.explain(effect, corruption);
    }
    if (has_path_error) found.explain(network_loss, path_error);
    for (const FindingKind effect : {network_loss, timeout, no_response})
        found.subordinate(effect, mtu_black_hole);
    found.explain(timeout, ignored_answers);

    // More timeouts than losses are an outage of their own.
    if (count_events(found, network_loss) >= count_events(found, timeout))
        found.subordinate(timeout, network_loss);
    for (const FindingKind effect : {network_loss, timeout}) {
        if (count_events(found, corruption) >= count_events(found, effect))
            found.subordinate(effect, corruption);
    }
    if (doubtful_loss && harmful_reordering) found.subordinate(network_loss, reordering);
    found.subordinate(remote_error, protocol_violation);
    if (has(slow_server, [](const Conclusion& one) { return one.severity != Severity::info; }))
        found.remove(sender_stall);
}

}  // namespace rdmascope::analysis
