// The rules that turn summaries into findings.
#pragma once

#include "dissector/analysis/findings/case.hpp"

namespace rdmascope::analysis {

/// path.cpp: packets lost, damaged, reordered or copied on the way.
void examine_path(const Direction& direction, Case& found);
/// For a host none of whose packets had a right ICRC.
Conclusion all_icrcs_wrong(const HostSummary& host);

/// silence.cpp: timeouts, and retries that nothing answers.
void examine_silence(const Direction& direction, Case& found);
/// Whether the recorder or the limit on flows has cut off what became of the retries.
bool is_left_out(const event::Unanswered& last);
/// The exponent of the QP timeout that the waits fit.
std::optional<std::uint8_t> implied_timeout(const EvenWaits& waits);

/// black_hole.cpp: large packets that fail where small ones pass.
void examine_black_hole(const Direction& direction, Case& found);

/// progress.cpp: connections that get nowhere, although the path is not silent.
void examine_progress(const Direction& direction, Case& found);

/// storage.cpp: commands that were slow, or have failed.
void examine_storage(const Direction& direction, Case& found);
/// Who held up a slow command, now that the whole connection is known.
Delay settle_delay(Delay cause, const ConnectionSummary& connection);

/// untracked.cpp: iWARP, and connections that only sFlow samples show.
void examine_untracked(const Direction& direction, Case& found);

/// causes.cpp: files a connection's knock-on effects under their causes.
void find_causes(Case& found);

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
/// Fewer connections can have one port by chance, or have little to gain from several paths.
inline constexpr std::uint32_t fewest_for_shared_port = 4;
/// For connections between two hosts that all have this UDP source port.
std::optional<Conclusion> examine_shared_port(const std::vector<const ConnectionSummary*>& connections,
                                              std::uint16_t port);

/// coverage.cpp: how far the capture can be trusted.
void examine_coverage(const Direction& direction, Case& found);
/// The evidence for what holds of a connection as a whole.
Tally first_and_last(const ConnectionSummary& connection);
/// Faults that a trigger's comment tells of, and that no other rule has found. Comes last.
void examine_triggers(const Direction& direction, Case& found);
/// The same for faults of no known connection.
void examine_unplaced_triggers(const Troubles& recorded_faults, std::vector<Conclusion>& conclusions);
std::optional<Conclusion> examine_capture_loss(const facts::CaptureLoss& loss, const Tally& shown_by,
                                               std::uint64_t doubtful_packets);

}  // namespace rdmascope::analysis
