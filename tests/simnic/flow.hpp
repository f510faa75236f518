// A sniffer flow: moves the frames that have fallen due into a queue pair's buffers.
//
// No thread produces them. Each buffer remembers when it was posted, so the outcome for a frame is the
// same whenever it is worked out: it gets the next buffer if that was posted in time, else it is dropped.
#pragma once

#include <memory>

#include "tests/simnic/common/tally.hpp"
#include "tests/simnic/objects.hpp"

namespace rdmascope::simnic {

class Flow : public ibv_flow {
public:
    Flow(Qp& qp, std::unique_ptr<Traffic> traffic, const Settings& settings);

    /// Settles the frames due by `time`, but stops after `limit` completions.
    void advance(std::int64_t time, std::uint64_t limit);
    /// When a frame can next cause a completion.
    [[nodiscard]] std::int64_t next_completion() const;
    [[nodiscard]] std::int64_t next_arrival() const;

    [[nodiscard]] Qp& qp() const { return qp_; }
    [[nodiscard]] const Tally& tally() const { return tally_; }

private:
    void deliver(std::int64_t time);
    /// Drops the current frame, and perhaps more that are due by `time`.
    void drop_until(std::int64_t time);
    /// Starts the flap or the fatal event that is set for this frame.
    void disturb();

    Qp& qp_;
    const Settings& settings_;
    std::unique_ptr<Traffic> traffic_;
    std::int64_t start_;
    std::uint64_t flap_at_;
    bool flapping_ = false;
    Tally tally_;
};

}  // namespace rdmascope::simnic
