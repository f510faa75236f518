#include "tests/simnic/objects.hpp"

#include <sys/eventfd.h>

#include "tests/simnic/common/clock.hpp"

namespace rdmascope::simnic {

void Context::raise(const ibv_async_event& event) {
    events.push_back(event);
    eventfd_write(context.async_fd, 1);
}

void Context::forget_events_of(const void* queue) {
    const auto concerns_queue = [queue](const ibv_async_event& event) {
        return (event.event_type == IBV_EVENT_CQ_ERR && event.element.cq == queue) ||
               (event.event_type == IBV_EVENT_QP_FATAL && event.element.qp == queue);
    };
    eventfd_t one = 0;
    for (auto count = std::erase_if(events, concerns_queue); count != 0; --count)
        eventfd_read(context.async_fd, &one);
}

void Cq::notify() {
    armed = false;
    static_cast<Channel*>(channel)->events.push_back(this);
}

void Cq::fail() {
    if (broken) return;
    broken = true;
    Context::of(context).raise({{.cq = ibv_cq_ex_to_cq(this)}, IBV_EVENT_CQ_ERR});
}

void Qp::flush() {
    true_state = IBV_QPS_ERR;
    for (; filled != posted; ++filled)
        cq().push({receive(filled).wr_id, now(), this, 0, IBV_WC_WR_FLUSH_ERR});
}

}  // namespace rdmascope::simnic
