// The command's messages, status line and summary, on standard error.
#pragma once

#include "extcap/options.hpp"
#include "extcap/session/front_end.hpp"

namespace rdmascope::extcap {

/// "rdmadump: LINE" on standard error.
void complain(std::string_view line);

class Console final : public FrontEnd {
public:
    explicit Console(const Options& options);

    void note(std::string_view line) override;
    void warn(std::string_view line) override;
    void show_progress(const Statistics& statistics) override;
    void show_summary(const Statistics& statistics) override;

private:
    void clear_status();

    bool quiet_;
    /// Whether a status line can stand there. It would get between the lines on standard output.
    bool terminal_;
    /// What the output does with packets, or empty.
    std::string_view output_verb_;
    bool status_shown_ = false;
    std::uint64_t last_received_ = 0;
    double last_seconds_ = 0;
};

}  // namespace rdmascope::extcap
