// The user's side of a capture: a terminal, or Wireshark.
#pragma once

#include <string_view>

#include "extcap/session/statistics.hpp"

namespace rdmascope::extcap {

/// For the control thread. No call may block for long.
class FrontEnd {
public:
    FrontEnd() = default;
    FrontEnd(const FrontEnd&) = delete;
    FrontEnd& operator=(const FrontEnd&) = delete;
    virtual ~FrontEnd() = default;

    /// What a healthy capture says.
    virtual void note(std::string_view line) = 0;
    virtual void warn(std::string_view line) = 0;
    /// Twice a second.
    virtual void show_progress(const Statistics& statistics) = 0;
    virtual void show_summary(const Statistics& statistics) = 0;
    /// Whether the user has asked for a trigger since the last call.
    virtual bool take_trigger() { return false; }
};

}  // namespace rdmascope::extcap
