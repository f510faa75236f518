// From faults to events: a few are told one by one, and a storm once a second.
#pragma once

#include <chrono>
#include <list>
#include <set>

#include "extcap/select/fault_board.hpp"

namespace rdmascope::extcap {

/// One fault, or the first of several of its kind.
struct FaultEvent : PostedFault {
    /// The receiving QPs of the faults, as far as they are known and few.
    std::set<std::pair<wire::Address, std::uint32_t>> connections;
    std::chrono::steady_clock::time_point due;
};

class EventGate {
public:
    using Clock = std::chrono::steady_clock;

    /// Returns whether the fault begins an event of its own.
    bool add(const PostedFault& posted, Clock::time_point now);
    std::vector<FaultEvent> take_due(Clock::time_point now);

private:
    static constexpr double most_single_events = 10;

    struct OfKind {
        /// How many more may be told one by one.
        double allowance = most_single_events;
        analysis::Nanoseconds counted_until = 0;
        /// The waiting event that takes in further faults, if there is a storm.
        FaultEvent* storm = nullptr;
    };

    OfKind& state_of(analysis::FindingKind kind) { return kinds_.at(static_cast<std::size_t>(kind)); }

    std::array<OfKind, analysis::finding_kind_names.size()> kinds_{};
    std::list<FaultEvent> waiting_;
};

}  // namespace rdmascope::extcap
