// What to tell the user when a step of the set-up fails.
#pragma once

#include <cstdint>
#include <string_view>

#include "capture/source.hpp"

namespace rdmascope::capture::verbs {

enum class Step : std::uint8_t {
    open_device,
    allocate_pd,
    register_memory,
    create_channel,
    create_cq,
    create_qp,
    modify_qp,
    post_buffers,
    create_flow,
};

std::string_view remedy(Step step, int error);

class StepError : public SourceError {
public:
    StepError(std::string_view port, Step step, int error);

    Step step() const { return step_; }

private:
    Step step_;
};

}  // namespace rdmascope::capture::verbs
