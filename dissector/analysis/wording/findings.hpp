// The sentences of a finding.
#pragma once

#include <string>

#include "dissector/analysis/findings/finding.hpp"

namespace rdmascope::analysis {

struct Words {
    /// What happened.
    std::string summary;
    /// The host or stretch of path to suspect.
    std::string suspect;
    /// What to check. Counter names are those of the mlx5 and rxe drivers.
    std::string advice;
};

Words word(const Conclusion& conclusion);

}  // namespace rdmascope::analysis
