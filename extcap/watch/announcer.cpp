#include "extcap/watch/announcer.hpp"

#include <fmt/format.h>

#include "dissector/analysis/wording/fault.hpp"
#include "dissector/analysis/wording/units.hpp"

namespace rdmascope::extcap {
namespace {

using namespace std::chrono_literals;

constexpr auto metrics_period = 2s;
constexpr auto triggers_period = 800ms;
/// For the reader of --events to take a line.
constexpr int longest_wait_ms = 2000;

std::string summarise(const FaultEvent& event) {
    std::string first = describe(event.fault);
    if (event.count == 1) return first;
    const std::size_t connections = event.connections.size();
    return fmt::format("{} in {}{}. The first: {}", analysis::format_count(event.count, "such fault"),
                       analysis::format_duration(analysis::elapsed(event.fault.event.time, event.last_time)),
                       connections > 1 ? fmt::format(", on {} or more connections", connections) : "", first);
}

}  // namespace

Announcer::Announcer(const Options& options, Inputs& inputs, FrontEnd& front_end, FileAt file_at)
    : options_(options),
      inputs_(inputs),
      front_end_(front_end),
      file_at_(std::move(file_at)),
      interface_(options.input),
      counts_{.start_time = capture::system_time()} {
    for (const Target& target : inputs.targets) {
        interface_ += (interface_.empty() ? "" : ",") + target.name();
        counts_.links.push_back({target.name()});
    }
    // A series that begins at 1 would show no increase.
    for (const analysis::FindingKind kind : analysis::FaultWatch::kinds) counts_.faults[kind] = {};
    if (!options.metrics_path.empty()) metrics_.emplace(options.metrics_path, interface_);
    if (!options.events_path.empty()) events_.emplace(options.events_path);
}

void Announcer::attend(const Statistics& statistics) {
    const Clock::time_point now = Clock::now();
    collect_faults();
    tell_faults(now);
    flush_events(0);
    if (now < next_metrics_) return;
    next_metrics_ = now + metrics_period;
    publish_metrics(statistics);
}

void Announcer::collect_faults() {
    if (!inputs_.board) return;
    for (const PostedFault& posted : inputs_.board->take()) {
        WatchCounts::OfKind& kind = counts_.faults[posted.fault.kind];
        kind = {kind.count + posted.count, std::max(kind.last_time, posted.last_time)};
        const std::optional<analysis::Ends>& ends = posted.fault.ends;
        if (!gate_.add(posted, Clock::now()) || !inputs_.host || !ends) continue;
        inputs_.host->look_up(ends->sender);
        inputs_.host->look_up(ends->receiver);
    }
}

void Announcer::tell_faults(Clock::time_point now) {
    for (const FaultEvent& event : gate_.take_due(now)) {
        const EventLine line = line_for(event);
        front_end_.note(line.readable());
        // A file can wait for a slow reader. A live capture cannot.
        if (events_) events_->add(line.json(), options_.is_live() ? 0 : longest_wait_ms);
    }
}

EventLine Announcer::line_for(const FaultEvent& event) const {
    const analysis::Fault& fault = event.fault;
    const analysis::Nanoseconds time = fault.event.time;
    EventLine line{.time = {time, event.last_time},
                   .kind = name(fault.kind),
                   .severity = fault.severity,
                   .summary = summarise(event),
                   .interface = interface_,
                   .file = event.is_trigger || !options_.trigger.enabled ? file_at_(time) : "",
                   .count = event.count};
    const auto end = [&](const analysis::Party& party) {
        return EventLine::End{party, inputs_.host ? inputs_.host->owner_of(party, time) : nullptr};
    };
    if (fault.ends) {
        line.a = end(fault.ends->sender);
        line.b = end(fault.ends->receiver);
    }
    return line;
}

void Announcer::tell_of_link(const capture::SourceEvent& event, bool is_up) {
    WatchCounts::Link& link = counts_.links.at(event.interface_id);
    link.is_up = is_up;
    link.downs += is_up ? 0 : 1;
    if (inputs_.host) inputs_.host->note_link(event.interface_id, is_up);
    if (!events_) return;
    const analysis::Nanoseconds now = capture::system_time();
    events_->add(EventLine{.time = {now, now},
                           .kind = is_up ? "link_up" : "link_down",
                           .severity = is_up ? analysis::Severity::info : analysis::Severity::error,
                           .summary = event.message,
                           .interface = link.port,
                           .file = file_at_(now)}
                     .json());
}

void Announcer::tell_of_triggers(const FlightRecorder& recorder) {
    const std::uint64_t triggers = recorder.counts().triggers;
    if (triggers == told_triggers_) return;
    if (!triggers_due_) triggers_due_ = Clock::now() + triggers_period;
    if (Clock::now() < *triggers_due_) return;
    triggers_due_.reset();
    const std::uint64_t fresh = triggers - std::exchange(told_triggers_, triggers);
    const auto [cause, time] = recorder.latest_trigger();
    if (cause.starts_with(analysis::fault_cause_prefix)) return;
    const std::string file = file_at_(time);
    front_end_.note(fmt::format("{} {}: {}{}", analysis::format_time(time),
                                fresh == 1 ? "trigger" : with_commas(fresh) + " triggers, the last", cause,
                                file.empty() ? "" : ". See " + file));
}

void Announcer::flush_events(int wait_ms) {
    if (!events_) return;
    const int error = events_->flush(wait_ms);
    counts_.lost_events = events_->lost_lines();
    has_reader_left_ = error == EPIPE;
    note_problem(events_problem_, error == 0 || has_reader_left_
                                      ? ""
                                      : fmt::format("cannot write {}: {}", options_.events_path,
                                                    std::generic_category().message(error)));
}

void Announcer::publish_metrics(const Statistics& statistics) {
    if (!metrics_) return;
    analysis::Meters meters = inputs_.board->meters();
    for (QueueWatch& watch : inputs_.watches) meters.merge(watch.meters());
    add_metrics(*metrics_, meters, counts_, statistics);
    try {
        metrics_->publish();
        note_problem(metrics_problem_, "");
    } catch (const std::system_error& error) {
        note_problem(metrics_problem_, error.what());
    }
}

void Announcer::note_problem(std::string& known, std::string problem) {
    if (!problem.empty() && problem != known) front_end_.warn(problem + ". It will be tried again.");
    known = std::move(problem);
}

std::string Announcer::finish(const Statistics& statistics) {
    collect_faults();
    if (inputs_.host) inputs_.host->look_once_more();
    tell_faults(Clock::time_point::max());
    flush_events(events_ && events_->has_waiting_lines() ? longest_wait_ms : 0);
    counts_.is_running = false;
    publish_metrics(statistics);
    if (events_ && !has_reader_left_ && (events_->has_waiting_lines() || counts_.lost_events != 0))
        return fmt::format("some events could not be written to {}.", options_.events_path);
    return metrics_problem_.empty() ? "" : "the last metrics could not be written.";
}

}  // namespace rdmascope::extcap
