// One pass of the engine over a capture, by the fastest way that gives what the caller needs.
#pragma once

#include "dissector/cli/io/frame_reader.hpp"
#include "dissector/cli/options.hpp"
#include "dissector/records/plain_packet.hpp"

namespace rdmascope::cli {

class EnginePass {
public:
    /// `files` and `options` must outlast it. `label` names the work on the progress bar.
    EnginePass(std::span<const InputFile> files, const Options& options, std::string label)
        : options_(options),
          parser_(options.parser),
          reader_(files, options.parser, options.threads, std::move(label)),
          engine_(options.engine),
          skimmer_(engine_, options.parser) {}

    /// Analyses the next batch; false at the end.
    bool next() {
        return next_with(
            [&](const capture::Record& record, analysis::FrameNumber number, bool is_icrc_good)
                __attribute__((always_inline)) {
                    return skimmer_.take(record.data, number, record.time, is_icrc_good);
                },
            [](const analysis::Frame&, const analysis::Result&) {});
    }
    /// The same, and tells of each frame in turn: by plain(packet, record, number, result) if
    /// the skimmer took it, else by other(frame, result). The packet is from records::read_plain().
    template <class Plain, class Other>
    bool next(Plain&& plain, Other&& other) {
        return next_with(
            [&](const capture::Record& record, analysis::FrameNumber number, bool is_icrc_good)
                __attribute__((always_inline)) {
                    analysis::Result result;
                    const std::uint8_t* const ip = wire::find_plain_ipv4(parser_, record.data);
                    if (wire::rarely(ip == nullptr) ||
                        !skimmer_.take_found(record.data, ip, number, record.time, is_icrc_good, &result))
                        return false;
                    plain(records::read_plain(record.data, ip), record, number, result);
                    return true;
                },
            other);
    }

    /// What --since and --until have come to, once a packet has been read.
    std::optional<analysis::Interval> period() const { return period_; }
    const FrameReader& reader() const { return reader_; }
    /// Ends the pass.
    analysis::Summary finish() {
        // A job that hangs sends nothing, so only the file can say how long its silence was watched.
        const CaptureSummary& capture = reader_.summary();
        if (!capture.files.empty() && !capture.has_switch_times)
            engine_.watch_until(capture.files.back().stop_time.value_or(0));
        return std::move(engine_).finish();
    }

private:
    template <class Take, class Other>
    bool next_with(Take&& take, Other&& other) {
        if (!reader_.next()) return false;
        if (options_.selection.has_period && !period_) limit_to_period();
        if (skimmer_.suits()) {
            reader_.skim(take,
                         [&](const analysis::Frame& frame) { other(frame, skimmer_.result_of(frame)); });
        } else {
            const std::span<const analysis::Frame> frames = reader_.parse();
            engine_.analyse(frames, results_);
            for (std::size_t i = 0; i < frames.size(); ++i) other(frames[i], results_[i]);
        }
        return true;
    }

    void limit_to_period() {
        const std::optional<analysis::Nanoseconds> start = reader_.summary().first_time();
        if (!start) return;
        const analysis::Interval period{
            options_.since ? options_.since->in_capture_from(*start) : 0,
            options_.until ? options_.until->in_capture_from(*start) : analysis::latest_time};
        if (period.to < period.from) throw std::runtime_error("--until is before --since");
        engine_.limit_to(period_.emplace(period));
    }

    const Options& options_;
    const wire::Parser& parser_;
    std::optional<analysis::Interval> period_;
    FrameReader reader_;
    analysis::Engine engine_;
    analysis::Skimmer skimmer_;
    std::vector<analysis::Result> results_{capture::max_batch_records};
};

}  // namespace rdmascope::cli
