// Holds the findings about jobs against what their plans say.
#pragma once

#include <map>

#include "dissector/analysis/report.hpp"
#include "tests/model/slow/job_run.hpp"

namespace rdmascope::model {

class JobScore {
public:
    /// Judges the job from a mirror, from all hosts' summaries, and from two single hosts' captures.
    void add(const JobPlan& plan, bool prints_misses);
    /// Prints the shares, and returns whether no innocent host was named and the floors hold.
    bool print() const;

private:
    struct Share {
        std::uint64_t found = 0;
        std::uint64_t all = 0;
    };
    /// What a report must name.
    struct Due {
        std::string what;
        analysis::FindingKind kind;
        std::uint32_t host;
    };

    void check_innocents(const JobPlan& plan, const analysis::Report& report, std::string_view view);

    std::map<std::string, Share> shares_;
    std::uint64_t runs_ = 0;
    std::uint64_t wrong_ = 0;
};

}  // namespace rdmascope::model
