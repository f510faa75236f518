// Carries a user's trigger, with its time, straight to the flight recorder. At millions of packets a second
// the past is gone within a millisecond, so the trigger must not wait for the control thread.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace rdmascope::extcap {

/// It takes no lock, so any thread may use it, and a signal handler may ring it.
class Bell {
public:
    /// `time` is in nanoseconds since the Unix epoch.
    void ring(std::int64_t time) {
        for (std::atomic<std::int64_t>& slot : times_) {
            if (std::int64_t expected = unused; slot.compare_exchange_strong(expected, time)) break;
        }
        rung_ = true;
    }

    bool has_rung() const { return rung_; }

    /// Calls visit(time) for each ring since the last call, in any order.
    template <typename Visit>
    void answer(Visit&& visit) {
        if (!rung_.exchange(false)) return;
        for (std::atomic<std::int64_t>& slot : times_) {
            if (const std::int64_t time = slot.exchange(unused); time != unused) visit(time);
        }
    }

private:
    static constexpr std::int64_t unused = 0;
    /// The bell is answered at least 20 times a second. Further rings between two answers are lost.
    static constexpr std::size_t most_unanswered = 16;
    static_assert(std::atomic<std::int64_t>::is_always_lock_free);

    std::array<std::atomic<std::int64_t>, most_unanswered> times_{};
    std::atomic<bool> rung_ = false;
};

}  // namespace rdmascope::extcap
