// The sentences of a finding.
#pragma once

#include <string>

#include "dissector/analysis/findings/finding.hpp"

namespace rdmascope::analysis {

/// One thing to check.
struct CheckStep {
    /// An address, or a few words where the capture has none.
    std::string host;
    /// For a shell, with nothing to fill in. It holds no text from a capture but numbers and addresses.
    std::string command;
    std::string look_for;

    bool operator==(const CheckStep&) const = default;
};

struct Words {
    /// What happened, and then the evidence. The first sentence can stand alone.
    std::string summary;
    /// The host or stretch of path to suspect.
    std::string suspect;
    std::vector<CheckStep> steps;
    /// What other connections show: those with the same finding, and the healthy ones.
    std::string others;
};

/// `capture_host` is the name of the host that took the capture, or empty.
Words word(const Conclusion& conclusion, std::string_view capture_host);

}  // namespace rdmascope::analysis
