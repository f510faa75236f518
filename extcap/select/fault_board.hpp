// Where the threads that analyse leave their faults for the control thread.
#pragma once

#include <mutex>
#include <utility>

#include "dissector/analysis/findings/fault_watch.hpp"
#include "dissector/analysis/summaries/meters.hpp"

namespace rdmascope::extcap {

struct PostedFault {
    analysis::Fault fault;
    /// The flight recorder writes the packets around it.
    bool is_trigger = false;
    /// It also stands for later ones of its kind, up to that time, for which the board had no room.
    std::uint64_t count = 1;
    analysis::Nanoseconds last_time = 0;
};

/// For any thread. No call holds the lock for more than a moment.
class FaultBoard {
public:
    explicit FaultBoard(bool wants_meters) : wants_meters_(wants_meters) {}

    void post(const analysis::Fault& fault, bool is_trigger) {
        const std::lock_guard lock(mutex_);
        OfKind& kind = kinds_.at(static_cast<std::size_t>(fault.kind));
        if (kind.count == most_of_a_kind) {
            ++faults_[kind.latest].count;
            faults_[kind.latest].last_time = fault.event.time;
            return;
        }
        kind = {kind.count + 1, faults_.size()};
        faults_.push_back({fault, is_trigger, 1, fault.event.time});
    }
    /// Those since the last call.
    std::vector<PostedFault> take() {
        const std::lock_guard lock(mutex_);
        kinds_ = {};
        return std::exchange(faults_, {});
    }

    // For an analysis on the recording thread. That thread may block, so it cannot be asked.

    bool wants_meters() const { return wants_meters_; }
    void put_meters(analysis::Meters meters) {
        const std::lock_guard lock(mutex_);
        meters_ = std::move(meters);
    }
    analysis::Meters meters() {
        const std::lock_guard lock(mutex_);
        return meters_;
    }

private:
    static constexpr std::size_t most_of_a_kind = 256;

    struct OfKind {
        std::size_t count = 0;
        /// Its index.
        std::size_t latest = 0;
    };

    bool wants_meters_;
    std::mutex mutex_;
    std::vector<PostedFault> faults_;
    std::array<OfKind, analysis::finding_kind_names.size()> kinds_{};
    analysis::Meters meters_;
};

}  // namespace rdmascope::extcap
