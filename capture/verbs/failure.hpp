// What to tell the user when a step of the set-up fails, or a completion does.
#pragma once

#include <cstdint>
#include <string_view>

#include "capture/verbs/handles.hpp"
#include "capture/verbs/sniffer.hpp"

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
    create_work_queue,
    spread,
    create_mirror_rule,
};

/// `driver` is Port::driver.
std::string_view remedy(Step step, int error, std::string_view driver = {});

class StepError : public SourceError {
public:
    StepError(const Port& port, Step step, int error);

    Step step() const { return step_; }

private:
    Step step_;
};

struct alignas(8) CompletionError {
    ibv_wc_status status = IBV_WC_SUCCESS;
    std::uint32_t vendor_syndrome = 0;
};

/// The cause and the remedy, for an error that is neither a long frame nor a flush.
std::string explain(CompletionError error, const SnifferFeatures& features);

/// Owns what a verb has just made, or throws its errno.
template <typename Object>
Handle<Object> created(Object* object, const Port& port, Step step) {
    const int error = errno;
    if (object == nullptr) throw StepError(port, step, error);
    return Handle<Object>(object);
}

}  // namespace rdmascope::capture::verbs
