// The READs and atomics that are outstanding. A responder has room for only so many.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "dissector/analysis/sequence/psn.hpp"

namespace rdmascope::analysis {

class Fetches {
public:
    /// For a new one, whose responses take the PSNs up to `end`.
    void add(Psn psn, Psn end, Psn acknowledged) {
        // CM counts them in eight bits. With more, their answers are out of view.
        constexpr std::size_t most_outstanding = 256;
        const auto is_open = [&](const Fetch& one) { return one.end > acknowledged; };
        if (!open_) open_ = std::make_unique<std::vector<Fetch>>();
        open_->erase(open_->begin(), std::ranges::find_if(*open_, is_open));
        if (open_->size() < most_outstanding)
            open_->push_back({psn, end, static_cast<std::uint32_t>(open_->size() + 1)});
    }

    /// How many were outstanding when this one was sent, itself included. 0 if it is not among them.
    std::uint32_t depth_at(Psn psn) const {
        if (!open_) return 0;
        const auto found = std::ranges::find(*open_, psn, &Fetch::psn);
        return found != open_->end() ? found->depth : 0;
    }

private:
    struct Fetch {
        Psn psn;
        Psn end;
        std::uint32_t depth;
    };

    /// Null for the many flows that send none.
    std::unique_ptr<std::vector<Fetch>> open_;
};

}  // namespace rdmascope::analysis
