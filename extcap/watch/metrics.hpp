// The metrics of --metrics. Their names and labels are public.
#pragma once

#include "dissector/analysis/summaries/meters.hpp"
#include "extcap/session/statistics.hpp"
#include "extcap/watch/exposition.hpp"

namespace rdmascope::extcap {

/// What the control thread has counted itself.
struct WatchCounts {
    struct OfKind {
        std::uint64_t count = 0;
        analysis::Nanoseconds last_time = 0;
    };
    struct Link {
        std::string port;
        bool is_up = true;
        std::uint64_t downs = 0;
    };

    std::map<analysis::FindingKind, OfKind> faults;
    /// By interface. Empty for a file.
    std::vector<Link> links;
    std::uint64_t lost_events = 0;
    analysis::Nanoseconds start_time = 0;
    bool is_running = true;
};

void add_metrics(Exposition& out, const analysis::Meters& meters, const WatchCounts& counts,
                 const Statistics& statistics);

}  // namespace rdmascope::extcap
