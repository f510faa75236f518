// Verbs on completion queues and their channels.
#include <sys/timerfd.h>
#include <unistd.h>

#include <bit>

#include "tests/simnic/host.hpp"
#include "tests/simnic/verbs.hpp"

using namespace rdmascope::simnic;

namespace {

constexpr std::size_t cqe_size = 64;

Cq& own(ibv_cq_ex* handle) { return *static_cast<Cq*>(handle); }

bool is_empty(const Cq& cq) { return cq.consumed == cq.produced.load(std::memory_order_acquire); }

bool refill(Cq& cq) {
    const std::lock_guard lock(cq.owner->mutex);
    if (is_empty(cq)) cq.first_entry = cq.consumed;
    cq.owner->refill(cq);
    return !is_empty(cq);
}

/// Makes the next completion the current one.
inline bool take(Cq& cq) {
    if (is_empty(cq) && !refill(cq)) return false;
    cq.current = cq.entry(cq.consumed++);
    cq.status = cq.current.status;
    cq.wr_id = cq.current.wr_id;
    auto& retired = cq.current.qp->retired;
    retired.store(retired.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    return true;
}

int start_poll(ibv_cq_ex* handle, ibv_poll_cq_attr* attributes) {
    Cq& cq = own(handle);
    if (cq.polling) misuse("ibv_start_poll before the last poll has ended");
    if (attributes->comp_mask != 0) return EINVAL;
    cq.ever_polled.store(true, std::memory_order_relaxed);
    // The provider gives up when it finds the kernel updating the page that converts ticks to time.
    const bool converts = cq.read_completion_wallclock_ns != nullptr && !cq.owner->settings.real_time_only;
    if (converts && ++cq.polls % 1000 == 0) return EBUSY;
    cq.polling = take(cq);
    return cq.polling ? 0 : ENOENT;
}

int next_poll(ibv_cq_ex* handle) {
    if (!own(handle).polling) misuse("ibv_next_poll without a successful ibv_start_poll");
    return take(own(handle)) ? 0 : ENOENT;
}

void end_poll(ibv_cq_ex* handle) {
    Cq& cq = own(handle);
    if (!cq.polling) misuse("ibv_end_poll without a successful ibv_start_poll");
    cq.polling = false;
    cq.released.store(cq.consumed, std::memory_order_release);
}

/// As in the provider, a field that was not asked for has no function to read it.
void install_readers(Cq& cq, std::uint64_t fields) {
    cq.start_poll = start_poll;
    cq.next_poll = next_poll;
    cq.end_poll = end_poll;
    cq.read_opcode = [](ibv_cq_ex*) { return IBV_WC_RECV; };
    cq.read_vendor_err = [](ibv_cq_ex*) { return 0U; };
    cq.read_wc_flags = [](ibv_cq_ex*) { return 0U; };
    if ((fields & IBV_WC_EX_WITH_BYTE_LEN) != 0) {
        cq.read_byte_len = [](ibv_cq_ex* self) { return own(self).current.length; };
    }
    if ((fields & IBV_WC_EX_WITH_QP_NUM) != 0) {
        cq.read_qp_num = [](ibv_cq_ex* self) { return own(self).current.qp->qp_num; };
    }
    if ((fields & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP) != 0) {
        cq.read_completion_ts = [](ibv_cq_ex* self) {
            return own(self).owner->clock.ticks(own(self).current.time);
        };
    }
    if ((fields & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK) != 0) {
        cq.read_completion_wallclock_ns = [](ibv_cq_ex* self) {
            const Device& device = *own(self).owner;
            const std::int64_t time = own(self).current.time;
            return device.settings.real_time_only ? device.clock.real_time(time)
                                                  : device.clock.wallclock(time);
        };
    }
}

Cq* create(ibv_context* context, std::int64_t depth, void* cq_context, ibv_comp_channel* channel,
           std::int64_t vector) {
    if (const int error = Host::get().fault("create_cq")) return refuse(error);
    if (depth < 1 || depth > max_cqe || vector < 0 || vector >= context->num_comp_vectors)
        return refuse(EINVAL);
    const std::size_t size = std::bit_ceil<std::size_t>(depth + 1);
    if (const int error = Host::get().pin(size * cqe_size)) return refuse(error);
    auto* cq = new Cq{};
    cq->context = context;
    cq->cq_context = cq_context;
    cq->channel = channel;
    cq->cqe = static_cast<int>(size - 1);
    cq->owner = &Device::of(context);
    cq->entries.resize(size);
    if (channel != nullptr) ++channel->refcnt;
    return cq;
}

}  // namespace

ibv_cq* ibv_create_cq(ibv_context* context, int depth, void* cq_context, ibv_comp_channel* channel,
                      int vector) {
    return ibv_cq_ex_to_cq(create(context, depth, cq_context, channel, vector));
}

ibv_cq_ex* rdmascope::simnic::create_cq_ex(ibv_context* context, ibv_cq_init_attr_ex* attributes) {
    if (const int error = Host::get().fault("create_cq_ex")) return refuse(error);
    if ((attributes->comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS) != 0) return refuse(EINVAL);
    std::uint64_t supported =
        static_cast<std::uint64_t>(IBV_WC_STANDARD_FLAGS) | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
    if (Device::of(context).settings.profile.wallclock)
        supported |= IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;
    if ((attributes->wc_flags & ~supported) != 0) return refuse(EOPNOTSUPP);
    Cq* cq = create(context, attributes->cqe, attributes->cq_context, attributes->channel,
                    attributes->comp_vector);
    if (cq != nullptr) install_readers(*cq, attributes->wc_flags);
    return cq;
}

int ibv_destroy_cq(ibv_cq* handle) {
    Cq* cq = &Cq::of(handle);
    const std::lock_guard lock(cq->owner->mutex);
    if (cq->users != 0) return EBUSY;
    if (cq->unacknowledged != 0) misuse("ibv_destroy_cq would wait for ever: an event is not acknowledged");
    if (auto* channel = static_cast<Channel*>(cq->channel)) {
        --channel->refcnt;
        std::erase(channel->events, cq);
        cq->owner->schedule(*channel);
    }
    Context::of(cq->context).forget_events_of(handle);
    Host::get().unpin(cq->entries.size() * cqe_size);
    delete cq;
    return 0;
}

int rdmascope::simnic::poll_cq(ibv_cq* handle, int count, ibv_wc* completions) {
    Cq& cq = Cq::of(handle);
    cq.ever_polled.store(true, std::memory_order_relaxed);
    int taken = 0;
    for (; taken < count && take(cq); ++taken) {
        completions[taken] = {.wr_id = cq.wr_id,
                              .status = cq.status,
                              .opcode = IBV_WC_RECV,
                              .byte_len = cq.current.length,
                              .qp_num = cq.current.qp->qp_num};
    }
    cq.released.store(cq.consumed, std::memory_order_release);
    return taken;
}

int rdmascope::simnic::req_notify_cq(ibv_cq* handle, int solicited_only) {
    Cq& cq = Cq::of(handle);
    // No sniffed frame is solicited.
    if (cq.channel == nullptr || solicited_only != 0) return 0;
    const std::lock_guard lock(cq.owner->mutex);
    // Only a completion that comes after this call raises the event.
    cq.owner->settle();
    cq.armed = true;
    cq.owner->schedule_all();
    return 0;
}

ibv_comp_channel* ibv_create_comp_channel(ibv_context* context) {
    if (const int error = Host::get().fault("create_comp_channel")) return refuse(error);
    return new Channel{{context, timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), 0}};
}

int ibv_destroy_comp_channel(ibv_comp_channel* channel) {
    if (channel->refcnt != 0) return EBUSY;
    close(channel->fd);
    delete static_cast<Channel*>(channel);
    return 0;
}

int ibv_get_cq_event(ibv_comp_channel* handle, ibv_cq** cq, void** cq_context) {
    auto& channel = *static_cast<Channel*>(handle);
    Device& device = Device::of(channel.context);
    for (Cq* ready = nullptr;;) {
        std::uint64_t expirations = 0;
        if (read(channel.fd, &expirations, sizeof expirations) < 0) return -1;
        const std::lock_guard lock(device.mutex);
        channel.timer = Traffic::ended;
        device.settle();
        if (!channel.events.empty()) {
            ready = channel.events.front();
            channel.events.pop_front();
        }
        device.schedule_all();
        if (ready == nullptr) continue;
        ++ready->unacknowledged;
        *cq = ibv_cq_ex_to_cq(ready);
        *cq_context = ready->cq_context;
        return 0;
    }
}

void ibv_ack_cq_events(ibv_cq* cq, unsigned count) { Cq::of(cq).unacknowledged -= count; }

const char* ibv_wc_status_str(ibv_wc_status status) {
    switch (status) {
        case IBV_WC_SUCCESS: return "success";
        case IBV_WC_LOC_LEN_ERR: return "local length error";
        case IBV_WC_LOC_PROT_ERR: return "local protection error";
        case IBV_WC_WR_FLUSH_ERR: return "Work Request Flushed Error";
        default: return "unknown";
    }
}
