// Triggers that come from outside the packets: a signal, the toolbar, a counter, a silence.
#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "extcap/select/bell.hpp"

namespace rdmascope::extcap {

/// Each waits until the packets have reached its time. All but listen_to() is for any thread.
class TriggerRequests {
public:
    struct Request {
        std::string cause;
        std::int64_t time = 0;
    };

    /// A file's packets have another clock, so there a request is due at once.
    explicit TriggerRequests(bool live) : live_(live) {}

    /// Makes each ring of `bell` a request. Call it before the first packet. The bell outlasts this.
    void listen_to(Bell& bell, std::string cause) { bells_.emplace_back(&bell, std::move(cause)); }

    void add(std::string cause, std::int64_t time);
    /// next_time() does so too, but the recorder does not call that while its output blocks.
    void answer_bells();
    /// Of the earliest request; the end of time if there is none.
    std::int64_t next_time();
    /// The earliest, if its time has come.
    std::optional<Request> take_due(std::int64_t now);

private:
    /// The caller holds the mutex.
    void enqueue(std::string cause, std::int64_t time);

    bool live_;
    std::vector<std::pair<Bell*, std::string>> bells_;
    std::mutex mutex_;
    /// In order of time.
    std::deque<Request> requests_;
    std::atomic<bool> has_requests_ = false;
};

}  // namespace rdmascope::extcap
