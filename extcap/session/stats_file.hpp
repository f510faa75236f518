// --stats FILE.
#pragma once

#include "extcap/options.hpp"
#include "extcap/session/statistics.hpp"

namespace rdmascope::extcap {

class StatsFile {
public:
    /// Throws now, not after a night's capture, if the file cannot be written.
    explicit StatsFile(const Options& options);

    void write(const Statistics& statistics) const;

private:
    std::string path_;
};

}  // namespace rdmascope::extcap
