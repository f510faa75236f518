// The kinds of finding. Their names are public: they stand in the JSON and in recordings.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace rdmascope::analysis {

enum class FindingKind : std::uint8_t {
    network_loss,
    timeout,
    no_response,
    mtu_black_hole,
    receiver_not_ready,
    sender_stall,
    remote_error,
    corruption,
    reordering,
    duplication,
    protocol_violation,
    congestion,
    pause,
    connect_failure,
    capture_loss,
    one_sided_capture,
    path_error,
    settings_mismatch,
    psn_mismatch,
    never_resent,
    no_progress,
    ignored_answers,
    no_reply,
    shared_path,
    slow_server,
    command_error,
    straggler,
    slow_path,
};

/// In the order of FindingKind.
inline constexpr std::array<std::string_view, 28> finding_kind_names{"network_loss",
                                                                     "timeout",
                                                                     "no_response",
                                                                     "mtu_black_hole",
                                                                     "receiver_not_ready",
                                                                     "sender_stall",
                                                                     "remote_error",
                                                                     "corruption",
                                                                     "reordering",
                                                                     "duplication",
                                                                     "protocol_violation",
                                                                     "congestion",
                                                                     "pause",
                                                                     "connect_failure",
                                                                     "capture_loss",
                                                                     "one_sided_capture",
                                                                     "path_error",
                                                                     "settings_mismatch",
                                                                     "psn_mismatch",
                                                                     "never_resent",
                                                                     "no_progress",
                                                                     "ignored_answers",
                                                                     "no_reply",
                                                                     "shared_path",
                                                                     "slow_server",
                                                                     "command_error",
                                                                     "straggler",
                                                                     "slow_path"};

constexpr std::string_view name(FindingKind kind) {
    return finding_kind_names.at(static_cast<std::size_t>(kind));
}

inline std::optional<FindingKind> find_finding_kind(std::string_view text) {
    const auto* found = std::ranges::find(finding_kind_names, text);
    if (found == finding_kind_names.end()) return std::nullopt;
    return static_cast<FindingKind>(found - finding_kind_names.begin());
}

}  // namespace rdmascope::analysis
