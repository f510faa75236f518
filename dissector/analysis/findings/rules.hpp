// The rules that turn summaries into findings.
#pragma once

#include "dissector/analysis/findings/case.hpp"

namespace rdmascope::analysis {

/// path.cpp: packets lost, damaged, reordered or copied on the way.
void examine_path(const Direction& direction, Case& found);
/// For a host none of whose packets had a right ICRC.
Conclusion all_icrcs_wrong(const HostSummary& host);

/// silence.cpp: timeouts, retries that nothing answers, and MTU black holes.
void examine_silence(const Direction& direction, Case& found);

/// endpoints.cpp: what a host did or failed to do.
void examine_endpoints(const Direction& direction, Case& found);
Conclusion examine_handshake(const HandshakeSummary& handshake);
/// A reject that only sends the caller elsewhere.
bool is_redirect(std::optional<std::uint16_t> reject_reason);

/// congestion.cpp. Comes after examine_path(), as loss makes congestion worse.
void examine_congestion(const Direction& direction, Case& found);
bool is_harmful_congestion(std::uint64_t signals, std::uint64_t packets, bool beside_loss);
/// Adds a finding for each port that asked for pauses, and files the waits that they cover under it.
void examine_pauses(const Summary& summary, std::vector<Conclusion>& conclusions);
bool is_harmful_pause(Nanoseconds silent, Nanoseconds capture_length);

/// coverage.cpp: how far the capture can be trusted.
void examine_coverage(const Direction& direction, Case& found);
/// Faults that a trigger's comment tells of, and that no other rule has found. Comes last.
void examine_triggers(const Direction& direction, Case& found);
/// The same for faults of no known connection.
void examine_unplaced_triggers(const Troubles& recorded_faults, std::vector<Conclusion>& conclusions);
std::optional<Conclusion> examine_capture_loss(const facts::CaptureLoss& loss, const Tally& shown_by,
                                               std::uint64_t doubtful_packets);

}  // namespace rdmascope::analysis
