// Analyses every packet for --events and --metrics, and passes all of them on. It stands where the flight
// recorder would.
#pragma once

#include "extcap/select/outlet.hpp"
#include "extcap/select/trigger_watch.hpp"

namespace rdmascope::extcap {

class Monitor final : public capture::Sink {
public:
    /// It does the cutting that the feed has deferred. If the queues are watched, their threads analyse, and
    /// this stage only gives the records back their interface.
    Monitor(const TriggerOptions& options, const capture::Feed& feed, const wire::Parser& parser,
            bool are_queues_watched, Sink& next);

    void write(std::span<const capture::Record> records) override;
    capture::Uptake offer(const capture::Backlog& backlog) override;
    void idle(std::int64_t time) override;
    void finish() override;
    bool satisfied() const override { return outlet_.next().satisfied(); }

private:
    const capture::Feed& feed_;
    /// Null if the queues are watched.
    std::unique_ptr<TriggerWatch> own_watch_;
    Outlet outlet_;
};

}  // namespace rdmascope::extcap
