// The rules that turn evidence into findings. Counter names are those of the mlx5 and rxe drivers.
#pragma once

#include "dissector/analysis/connections/handshakes.hpp"
#include "dissector/analysis/connections/pauses.hpp"
#include "dissector/analysis/findings/case.hpp"

namespace rdmascope::analysis {

/// path.cpp: packets lost, damaged, reordered or copied on the way.
void examine_path(const Direction& direction, Case& found);
/// For a host none of whose packets had a right ICRC.
Draft all_icrcs_wrong(const wire::Address& address, const Host& host);

/// silence.cpp: timeouts, retries that nothing answers, and MTU black holes.
void examine_silence(const Direction& direction, Case& found);

/// endpoints.cpp: what a host did or failed to do.
void examine_endpoints(const Direction& direction, Case& found);
std::optional<Draft> examine_handshake(const Handshake& handshake);

/// congestion.cpp. Comes after examine_path(), as loss makes congestion worse.
void examine_congestion(const Direction& direction, Case& found);
/// Adds a finding for each port that asked for pauses, and files the waits that they cover under it.
void examine_pauses(const Pauses& pauses, Nanoseconds capture_length, std::vector<Draft>& drafts);

/// coverage.cpp: how far the capture can be trusted. Comes after examine_silence().
void examine_sides(const Direction& direction, Case& found);
struct Coverage {
    std::uint64_t packets = 0;
    std::uint64_t missed_packets = 0;
    std::optional<std::uint64_t> reported_drops;
    /// The responses that show packets to be missing.
    Tally shown_by;
};
std::optional<Draft> examine_coverage(const Coverage& coverage);

}  // namespace rdmascope::analysis
