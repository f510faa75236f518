// Scripted runs, for the rules about faults that the simulated adapters and links never commit.
// Each rule has a story with its fault, and a look-alike without it. The seed varies both.
#pragma once

#include <span>

#include "dissector/analysis/report.hpp"
#include "tests/model/stories/stage.hpp"

namespace rdmascope::model {

enum class Version : std::uint8_t { faulty, look_alike };

/// What the report must be.
struct Expected {
    /// These four are about the first entry of the verdict, for the faulty version.
    analysis::FindingKind kind{};
    std::optional<analysis::Blame::Part> part;
    std::vector<std::string> hosts;
    std::vector<std::string> phrases;
    /// For a look-alike that has another fault. Otherwise it must raise no alarm.
    bool has_other_fault = false;
    std::optional<std::size_t> connections;
};

struct Story {
    std::string_view name;
    /// Words that only this rule says.
    std::string_view signature;
    Expected (*play)(Stage& stage, Version version);
    /// The rule also has a say in other runs, and rightly.
    bool is_common = false;
};

inline Expected other_fault() { return {.has_other_fault = true}; }

std::span<const Story> header_stories();
std::span<const Story> setup_stories();
std::span<const Story> progress_stories();
std::span<const Story> other_traffic_stories();

}  // namespace rdmascope::model
