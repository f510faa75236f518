// The file that SIMNIC_REPORT names.
#pragma once

#include <string>
#include <vector>

#include "tests/simnic/common/tally.hpp"

namespace rdmascope::simnic {

class Report {
public:
    enum class When { now, once_finished };
    struct Entry {
        std::string device;
        Tally tally;
        /// Further JSON members, each after a comma.
        std::string more;
    };

    explicit Report(std::string path) : path_(std::move(path)) {}

    /// `more` has further members for the sum over the devices. A reader never meets half a file.
    void write(When when, const std::vector<Entry>& entries, const std::string& more = "");

private:
    std::string path_;
    std::string last_text_;
};

}  // namespace rdmascope::simnic
