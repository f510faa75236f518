// Pairs an NCCL receiver's clear-to-sends with the sender's WRITEs, to tell who of the two was waiting.
#pragma once

#include "dissector/analysis/sequence/step.hpp"
#include "dissector/wire/nccl.hpp"

namespace rdmascope::analysis {

class Clearances {
public:
    void take(const wire::ClearToSend& clearance, Nanoseconds now) {
        if (open_.size() == most_open) open_.erase(open_.begin());
        open_.push_back({clearance, now});
    }

    /// For the first packet of a WRITE. The sender's request before it was at `since`.
    void take_data(Nanoseconds since, Step& step) {
        const std::uint64_t address = step.packet.remote.virtual_address;
        const auto found = std::ranges::find_if(open_, [&](const Open& one) {
            return address - one.clearance.address < std::max(one.clearance.size, 1U);
        });
        if (found == open_.end()) return;
        is_sure_ = true;
        step.tell(event::ClearedData{found->clearance.tag, elapsed(since, std::min(found->time, step.now))});
        // The sender takes them in order.
        open_.erase(open_.begin(), found + 1);
    }

    /// Whether a WRITE has gone where a clear-to-send said. Other traffic does not do that by chance.
    bool is_sure() const { return is_sure_; }

private:
    /// NCCL's ring has this many slots.
    static constexpr std::size_t most_open = 256;

    struct Open {
        wire::ClearToSend clearance;
        Nanoseconds time;
    };

    std::vector<Open> open_;
    bool is_sure_ = false;
};

}  // namespace rdmascope::analysis
