// --stats FILE, and the names of all files that are written beside the capture.
#pragma once

#include "extcap/options.hpp"
#include "extcap/session/statistics.hpp"

namespace rdmascope::extcap {

class StatsFile {
public:
    /// Throws now, not after a night's capture, if the file cannot be written. So it does if --stats,
    /// --events or --metrics would overwrite a capture, or each other.
    explicit StatsFile(const Options& options);

    void write(const Statistics& statistics) const;

private:
    std::string path_;
};

}  // namespace rdmascope::extcap
