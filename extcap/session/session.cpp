#include "extcap/session/session.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <pthread.h>

#include <future>
#include <utility>

#include "capture/system/memory.hpp"
#include "capture/system/time.hpp"
#include "dissector/analysis/recorder_marks.hpp"
#include "dissector/analysis/wording/units.hpp"
#include "extcap/anonymize/anonymizer.hpp"
#include "extcap/print/printer.hpp"
#include "extcap/select/monitor.hpp"
#include "extcap/select/qp_selector.hpp"
#include "extcap/session/counter_watch.hpp"
#include "extcap/session/inputs.hpp"
#include "extcap/session/output.hpp"
#include "extcap/session/port_discards.hpp"
#include "extcap/session/signals.hpp"
#include "extcap/session/stats_file.hpp"
#include "extcap/watch/announcer.hpp"

namespace rdmascope::extcap {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// At most -B, and no more than the packets of --before can need: a smaller ring stays in the cache.
std::size_t memory_for_past(const Options& options) {
    const Extent& before = options.trigger.before;
    const std::uint32_t longest = options.cut.bytes_needed();
    if (before.unit != Extent::Unit::packets || longest == 0) return options.buffer_bytes;
    const std::size_t each = capture::RecordRing::footprint(longest);
    constexpr std::size_t slack = 1 << 20;
    return std::min(std::min<std::size_t>(before.amount, options.buffer_bytes / each) * each + slack,
                    options.buffer_bytes);
}

class Session {
public:
    Session(const Options& options, FrontEnd& front_end, int output_fd)
        : options_(options),
          front_end_(front_end),
          inputs_(open_inputs(options, front_end)),
          feed_(*inputs_.feed),
          counters_(inputs_.targets, options.trigger.counters),
          port_discards_(inputs_.targets),
          stats_file_(options),
          announcer_(options, inputs_, front_end,
                     [this](std::int64_t time) { return writer_ != nullptr ? writer_->file_at(time) : ""; }) {
        open_output(output_fd);
        Bell* const button = front_end.listen();
        if (options.analyses() || options.prints()) feed_.defer_cutting();
        if (options.trigger.enabled) {
            add_recorder(button);
        } else if (options.watches()) {
            head_ = &monitor_.emplace(inputs_.trigger, feed_, options.trigger_parser(),
                                      !inputs_.watches.empty(), *head_);
        }
        if (writer_ != nullptr && (recorder_ || !feed_.is_live())) {
            const capture::Summariser summariser = std::bind_front(&Session::summarise, this);
            writer_->summarise_with(anonymizer_ ? anonymizer_->guard(summariser) : summariser);
        }
        if (!options.qpns.empty())
            head_ = &selector_.emplace(options.qpns, feed_, options.cut.parser(false), *head_);
    }

    Statistics run() {
        announcer_.attend(statistics());
        announce();
        if (writer_ != nullptr) warn_of_rotation(options_, feed_.start_time(), front_end_);
        std::future<void> recording = std::async(std::launch::async, [this] { record(); });
        try {
            auto next_progress = start_ + 500ms;
            while (recording.wait_until(next_check()) != std::future_status::ready) {
                supervise();
                if (Clock::now() < next_progress) continue;
                next_progress = Clock::now() + 500ms;
                front_end_.show_progress(statistics());
            }
            recording.get();
        } catch (const std::exception& error) {
            fail(error.what());
        }
        stop();
        if (recording.valid()) recording.wait();
        return conclude();
    }

private:
    void open_output(int output_fd) {
        const std::uint64_t limit = options_.count.value_or(capture::Output::no_limit);
        if (options_.prints()) {
            output_ = std::make_unique<Printer>(feed_, options_.trigger_parser(), options_.line_style, limit);
        } else if (options_.output.empty()) {
            output_ = std::make_unique<capture::NoOutput>(limit);
        } else {
            capture::WriterOptions settings = writer_options(options_, inputs_, output_fd);
            if (options_.anonymize.enabled)
                anonymizer_.emplace(options_.anonymize, feed_, options_.cut.parser(true)).guard(settings);
            auto writer = std::make_unique<capture::CaptureWriter>(std::move(settings), feed_);
            writer_ = writer.get();
            output_ = std::move(writer);
        }
        head_ = output_.get();
        if (anonymizer_) anonymizer_->pass_to(*std::exchange(head_, &*anonymizer_));
    }

    void add_recorder(Bell* button) {
        FlightRecorder& recorder = recorder_.emplace(inputs_.trigger, memory_for_past(options_), feed_,
                                                     options_.trigger_parser(), inputs_.watches, *head_);
        recorder.requests().listen_to(user_signal(), "SIGUSR1");
        if (button != nullptr) recorder.requests().listen_to(*button, "the toolbar's button");
        if (writer_ == nullptr) recorder.expect_no_summary();
        head_ = &recorder;
    }

    std::vector<capture::format::Buffer> summarise(const capture::ClosingFile& file) {
        if (recorder_) return recorder_->summarise(file);
        // A copy of a recording keeps its summary if it has every packet.
        if (!file.is_last || file.packets != feed_.totals().received) return {};
        return feed_.summary_parts();
    }

    void record() {
        pthread_setname_np(pthread_self(), "record");
        feed_.run(*head_);
    }

    void announce() {
        const auto& snap_length = options_.cut.snap_length;
        const std::string kept = options_.cut.keeps_commands ? "headers and commands"
                                 : !snap_length              ? "headers only"
                                 : *snap_length == 0         ? "whole packets"
                                                             : fmt::format("{} bytes a packet", *snap_length);
        for (std::uint32_t id = 0; feed_.is_live() && id < feed_.interface_count(); ++id) {
            const capture::format::InterfaceDescription& described = feed_.description(id);
            const std::string summary =
                described.description.empty() ? "" : " (" + described.description + ")";
            front_end_.note(fmt::format("listening on {}{}, {}", described.name, summary, kept));
        }
    }

    Clock::time_point deadline() const {
        if (!options_.duration || stopped_at_) return Clock::time_point::max();
        return start_ + *options_.duration;
    }

    Clock::time_point next_check() const { return std::min(Clock::now() + 50ms, deadline()); }

    void supervise() {
        if (Clock::now() >= deadline()) {
            stop();
            backlog_note_ = "the time is up; writing what is in the buffer.";
        }
        if (head_->satisfied() || announcer_.has_reader_left()) stop();
        if (stop_signals() > 0) obey_stop_signals();
        tell_of_backlog();
        report(feed_.supervise());
        if (!stopped_at_) report(port_discards_.events(false));
        if (recorder_) {
            look_for_triggers(*recorder_);
        } else {
            user_signal().answer([this](std::int64_t) { show_counts(); });
        }
        announcer_.attend(statistics());
    }

    /// Only if the user has to wait. Packets may lie in the buffer on purpose, and those are gone at once.
    void tell_of_backlog() {
        constexpr double noticeable_backlog = 0.05;
        constexpr auto noticeable_wait = 300ms;
        if (backlog_note_.empty() || !stopped_at_ || Clock::now() < *stopped_at_ + noticeable_wait) return;
        if (feed_.backlog() > noticeable_backlog) front_end_.note(backlog_note_);
        backlog_note_ = {};
    }

    void obey_stop_signals() {
        // Wireshark kills an extcap that takes long to stop, and the file would lack its statistics.
        constexpr auto extcap_patience = 5s;
        stop();
        if (!signalled_at_) {
            signalled_at_ = Clock::now();
            backlog_note_ = "writing what is in the buffer; interrupt again to drop it.";
        }
        const bool out_of_time = options_.extcap && Clock::now() > *signalled_at_ + extcap_patience;
        if ((stop_signals() > 1 || out_of_time) && !std::exchange(gave_up_, true)) {
            output_->give_up();
            front_end_.note("dropping what is in the buffer.");
        }
    }

    void look_for_triggers(FlightRecorder& recorder) {
        recorder.requests().answer_bells();
        for (const CounterWatch::Rise& rise : counters_.risen())
            recorder.requests().add(rise.text(), capture::system_time());
        if (feed_.is_live()) announcer_.tell_of_triggers(recorder);
    }

    void show_counts() {
        const Statistics now = statistics();
        front_end_.warn(fmt::format("received {}, written {}, dropped {}", with_commas(now.feed.received),
                                    with_commas(now.written), dropped_text(now)));
    }

    void report(const std::vector<capture::SourceEvent>& events) {
        for (const capture::SourceEvent& event : events) {
            event.fatal ? fail(event.message) : front_end_.warn(event.message);
            if (event.is_link_up) announcer_.tell_of_link(event, *event.is_link_up);
            remark(fmt::format("{:%F %T} UTC: {}", fmt::gmtime(std::time(nullptr)), event.message));
        }
    }

    void remark(std::string comment) {
        if (writer_ != nullptr) writer_->remark(std::move(comment));
    }

    void stop() {
        if (stopped_at_) return;
        stopped_at_ = Clock::now();
        feed_.stop();
        report(port_discards_.events(true));
    }

    Statistics statistics() const {
        const capture::OutputCounts output = output_->counts();
        Statistics result{.feed = feed_.totals(),
                          .written = output.written,
                          .output_drops = output.unwritten,
                          .port_discards = port_discards_.count(),
                          .files = writer_ != nullptr ? writer_->files() : 0,
                          .live = feed_.is_live(),
                          .backlog = feed_.backlog()};
        result.feed.received -= output.surplus;
        if (writer_ == nullptr && !options_.prints()) std::swap(result.written, result.only_watched);
        if (selector_) result.feed.filtered += selector_->left_out();
        if (recorder_) result.recorder = recorder_->counts();
        result.seconds = std::chrono::duration<double>(Clock::now() - start_).count();
        return result;
    }

    /// The recording thread has ended, so the stages are this thread's now.
    Statistics conclude() {
        report(feed_.supervise());
        head_->finish();
        if (recorder_) {
            const FlightRecorder::Counts counts = recorder_->counts();
            remark(analysis::closing_remark(counts.triggers, counts.left_out));
            if (counts.short_windows != 0)
                front_end_.warn("the buffer could not hold all that --before asks for: raise -B.");
        }
        if (const std::string problem = announcer_.finish(statistics()); !problem.empty()) fail(problem);
        output_->close();
        if (anonymizer_) conclude_anonymizing(*anonymizer_);
        if (writer_ != nullptr) tell_what_the_files_lack(options_, *writer_, statistics(), front_end_);

        Statistics result = statistics();
        result.seconds = std::chrono::duration<double>(stopped_at_.value_or(start_) - start_).count();
        for (std::uint32_t id = 0; id < feed_.interface_count(); ++id) {
            result.interfaces.push_back(
                {feed_.description(id).name, feed_.counts(id), feed_.received_by_queue(id)});
            result.interfaces.back().counts.received -= output_->surplus(id);
        }
        if (!output_->failure().empty()) fail(output_->failure());
        result.failure = failure_;
        front_end_.show_summary(result);
        stats_file_.write(result);
        return result;
    }

    void conclude_anonymizing(Anonymizer& anonymizer) {
        if (const std::string problem = anonymizer.close(); !problem.empty()) fail(problem);
        if (const std::uint64_t count = anonymizer.comments_left_out(); count != 0) {
            front_end_.note(fmt::format("--anonymize left out {}, which could hold names.",
                                        analysis::format_count(count, "comment")));
        }
    }

    void fail(const std::string& message) {
        front_end_.warn(message);
        if (failure_.empty()) failure_ = message;
    }

    const Options& options_;
    FrontEnd& front_end_;
    Inputs inputs_;
    Clock::time_point start_ = Clock::now();
    capture::Feed& feed_;
    CounterWatch counters_;
    PortDiscards port_discards_;
    StatsFile stats_file_;
    Announcer announcer_;
    /// The output calls it to the last.
    std::optional<Anonymizer> anonymizer_;
    std::unique_ptr<capture::Output> output_;
    /// The output, if it is a file.
    capture::CaptureWriter* writer_ = nullptr;
    std::optional<FlightRecorder> recorder_;
    std::optional<Monitor> monitor_;
    std::optional<QpSelector> selector_;
    capture::Sink* head_ = nullptr;

    std::optional<Clock::time_point> stopped_at_;
    std::optional<Clock::time_point> signalled_at_;
    std::string_view backlog_note_;
    bool gave_up_ = false;
    std::string failure_;
};

}  // namespace

Statistics run_session(const Options& options, FrontEnd& front_end, int output_fd) {
    // Until a file's input has begun there is nothing to save, and a signal may simply end the process.
    if (options.input.empty()) catch_stop_signals();
    if (options.trigger.is_endless) capture::keep_heap_small();
    Session session(options, front_end, output_fd);
    catch_stop_signals();
    return session.run();
}

}  // namespace rdmascope::extcap
