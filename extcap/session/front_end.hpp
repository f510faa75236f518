// The user's side of a capture: a terminal, or Wireshark.
#pragma once

#include <string_view>

#include "extcap/select/bell.hpp"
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
    /// Starts to take the user's input. Returns the bell of the trigger button, if there is one.
    virtual Bell* listen() { return nullptr; }
};

}  // namespace rdmascope::extcap
