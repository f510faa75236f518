// Wireshark as the front end: its interface toolbar, and standard error, which it shows when the capture
// ends.
#pragma once

#include "capture/system/descriptor.hpp"
#include "extcap/options.hpp"
#include "extcap/session/front_end.hpp"
#include "extcap/wireshark/control.hpp"
#include "extcap/wireshark/control_listener.hpp"

namespace rdmascope::extcap {

/// The lines of --extcap-interfaces that declare it.
std::string toolbar_declaration();

class Toolbar final : public FrontEnd {
public:
    /// tshark passes no control pipes; then only warnings are shown.
    explicit Toolbar(const Options& options);

    void note(std::string_view line) override;
    void warn(std::string_view line) override;
    void show_progress(const Statistics& statistics) override;
    void show_summary(const Statistics& statistics) override;
    Bell* listen() override;

    /// Wireshark hangs in opening a control pipe whose extcap has already ended.
    void wait_for_wireshark();

private:
    void send_held();
    void send(std::uint8_t control, ControlCommand command, std::string_view payload = {});

    bool has_triggers_;
    ControlListener in_;
    capture::Descriptor out_;
    /// Held until Wireshark has set the toolbar up.
    std::vector<ControlMessage> unsent_;
    bool warned_of_overflow_ = false;
};

}  // namespace rdmascope::extcap
