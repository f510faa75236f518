// Says what happens while it happens: on standard error, in --events and in --metrics. For the control
// thread.
#pragma once

#include "extcap/session/inputs.hpp"
#include "extcap/watch/event_file.hpp"
#include "extcap/watch/event_gate.hpp"
#include "extcap/watch/event_line.hpp"
#include "extcap/watch/metrics.hpp"

namespace rdmascope::extcap {

class Announcer {
public:
    /// The file that has the packets of that time, or empty.
    using FileAt = std::function<std::string(std::int64_t time)>;

    /// Throws now if --events or --metrics cannot be written. The arguments outlast it.
    Announcer(const Options& options, Inputs& inputs, FrontEnd& front_end, FileAt file_at);

    /// Call it many times a second.
    void attend(const Statistics& statistics);
    void tell_of_link(const capture::SourceEvent& event, bool is_up);
    /// Call it as often. It speaks at most once a second, and only of triggers that are no faults.
    void tell_of_triggers(const FlightRecorder& recorder);
    /// After the last packet. Returns what could not be written, or nothing.
    std::string finish(const Statistics& statistics);

    /// The reader of --events has gone.
    bool has_reader_left() const { return has_reader_left_; }

private:
    using Clock = EventGate::Clock;

    void collect_faults();
    void tell_faults(Clock::time_point now);
    EventLine line_for(const FaultEvent& event) const;
    void flush_events(int wait_ms);
    void publish_metrics(const Statistics& statistics);
    /// `problem` is empty once it has passed. Each is warned of when it begins.
    void note_problem(std::string& known, std::string problem);

    const Options& options_;
    Inputs& inputs_;
    FrontEnd& front_end_;
    FileAt file_at_;
    std::string interface_;
    EventGate gate_;
    WatchCounts counts_;
    std::optional<EventFile> events_;
    std::optional<Exposition> metrics_;
    std::string events_problem_;
    std::string metrics_problem_;
    bool has_reader_left_ = false;
    Clock::time_point next_metrics_;
    std::uint64_t told_triggers_ = 0;
    std::optional<Clock::time_point> triggers_due_;
};

}  // namespace rdmascope::extcap
