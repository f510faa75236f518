// What stands behind each verbs handle. The device's mutex guards it all, unless a member is atomic.
#pragma once

#include <infiniband/verbs.h>

#include <atomic>
#include <deque>
#include <vector>

#include "tests/simnic/common/traffic.hpp"

namespace rdmascope::simnic {

class Device;
struct Cq;
struct Qp;

struct Context : verbs_context {
    Device* owner;
    std::deque<ibv_async_event> events;

    static Context& of(ibv_context* context) { return *static_cast<Context*>(verbs_get_ctx(context)); }
    void raise(const ibv_async_event& event);
    /// Withdraws the unread events of a queue that is being destroyed.
    void forget_events_of(const void* queue);
};

struct Mr : ibv_mr {
    bool is_null;
    bool writable;
    std::uint64_t iova;
    std::size_t pinned;
};

struct Pd : ibv_pd {
    std::vector<Mr*> regions;
    std::vector<Qp*> qps;
};

/// Its descriptor is a timerfd, which fires when the next completion falls due.
struct Channel : ibv_comp_channel {
    std::deque<Cq*> events;
    std::int64_t timer = Traffic::ended;
};

struct Completion {
    std::uint64_t wr_id;
    std::int64_t time;
    Qp* qp;
    std::uint32_t length;
    ibv_wc_status status;
};

/// `ibv_cq` is a prefix of `ibv_cq_ex`, so one object serves both.
struct Cq : ibv_cq_ex {
    Device* owner;
    std::vector<Completion> entries;
    /// The completion in entries[0]. It moves on whenever the queue is empty, so that few entries are ever
    /// used.
    std::uint64_t first_entry;
    std::atomic<std::uint64_t> produced;
    std::uint64_t consumed;
    /// `consumed` as the adapter knows it: told only when a poll ends.
    std::atomic<std::uint64_t> released;
    Completion current;
    std::uint64_t polls;
    std::atomic<bool> ever_polled;
    bool polling;
    bool armed;
    bool broken;
    unsigned users;
    std::atomic<unsigned> unacknowledged;

    static Cq& of(ibv_cq* cq) { return *static_cast<Cq*>(reinterpret_cast<ibv_cq_ex*>(cq)); }
    Completion& entry(std::uint64_t index) { return entries[(index - first_entry) & (entries.size() - 1)]; }
    /// False if the queue overruns.
    bool push(const Completion& completion) {
        const std::uint64_t index = produced.load(std::memory_order_relaxed);
        if (index - released.load(std::memory_order_acquire) == entries.size()) fail();
        if (broken) return false;
        entry(index) = completion;
        produced.store(index + 1, std::memory_order_release);
        if (armed) notify();
        return true;
    }
    void notify();
    void fail();
};

struct Receive {
    std::uint64_t wr_id;
    /// When the adapter learnt of it: an earlier frame cannot use it.
    std::int64_t posted_at;
    std::uint32_t capacity;
    std::uint16_t segment_count;
    /// Its keys and bounds are good. An adapter finds out only when a frame arrives.
    bool permitted;
};

struct Qp : ibv_qp {
    Device* owner;
    ibv_qp_cap capacity;
    std::vector<Receive> receives;
    std::vector<Segment> segments;
    std::uint64_t posted;
    std::uint64_t filled;
    /// A slot is free again only when its completion has been polled.
    std::atomic<std::uint64_t> retired;
    /// The adapter's state, which an error changes behind the back of `state`.
    ibv_qp_state true_state;
    unsigned flows;
    std::atomic<unsigned> unacknowledged;

    Receive& receive(std::uint64_t index) { return receives[index & (receives.size() - 1)]; }
    Segment* segments_of(std::uint64_t index) {
        return &segments[(index & (receives.size() - 1)) * capacity.max_recv_sge];
    }
    Cq& cq() { return Cq::of(recv_cq); }
    /// Enters the error state, and completes every posted receive as flushed.
    void flush();
};

}  // namespace rdmascope::simnic
