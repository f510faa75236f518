// The analysis of one open capture.
#pragma once

#include <cstdint>
#include <optional>

#include "dissector/analysis/engine.hpp"
#include "dissector/analysis/reading.hpp"
#include "dissector/analysis/recorder_marks.hpp"
#include "dissector/plugin/command_store.hpp"
#include "dissector/plugin/frame_numbers.hpp"
#include "dissector/plugin/frame_store.hpp"
#include "dissector/plugin/recording.hpp"
#include "dissector/wire/parser.hpp"
#include "dissector/wire/switch_clock.hpp"

namespace rdmascope::plugin {

struct Diagnosis {
    analysis::Report report;
    analysis::Reading reading;
    std::vector<std::string> warnings;
    /// What the capturing host says of its link and its counters.
    std::vector<std::string> host_remarks;
};

class Session {
public:
    Session(analysis::Options options, bool check_icrc);
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

    /// The ICRC is checked on the first visit only: the result is kept with the frame's flags.
    wire::Parser& parser(bool first_visit) { return first_visit ? first_parser_ : later_parser_; }

    /// Once for each frame, in order. Returns false for the frame at which memory runs out; the
    /// frames after it are left out.
    bool analyse(analysis::Frame& frame) noexcept;
    /// The same for any other frame. It has no result.
    bool observe(analysis::Frame& frame) noexcept;
    /// Starts to load what analyse() will need.
    void prefetch(const analysis::Frame& frame) const {
        if (failed_) return;
        frames_.prefetch(numbers_.last_arrival() + 1);
        engine_.prefetch(frame);
    }
    /// For the comments of a frame, before it is analysed.
    void read_comment(std::string_view comment) { marks_.read(comment); }
    /// The capture goes on, but Wireshark numbers its frames from 1 again.
    void restart_numbers();
    bool has_frames() const { return seen_.count != 0; }
    void add_reported_drops(std::uint64_t drops);

    /// For each later visit to a frame.
    void revisit(std::uint32_t frame) { numbers_.revisit(frame); }
    /// It changes whenever diagnose() may.
    std::uint64_t state() const { return numbered_before_ + numbers_.last_arrival(); }

    // These take and give Wireshark's frame numbers.
    bool is_flagged(std::uint32_t frame) const { return frames_.is_flagged(numbers_.arrival_of(frame)); }
    std::optional<FrameAnalysis> analysis_of(std::uint32_t frame) const;
    std::optional<CommandFacts> command_of(std::uint32_t frame) const {
        const CommandFacts* const found = commands_.find(numbers_.arrival_of(frame));
        if (found == nullptr) return std::nullopt;
        CommandFacts facts = *found;
        facts.partner = numbers_.number_of(facts.partner);
        return facts;
    }
    std::optional<std::uint32_t> stream_of_frame(std::uint32_t frame) const;

    /// One more than the highest stream.
    std::uint32_t stream_count() const;
    std::optional<std::uint32_t> stream_of(analysis::FlowId flow) const;
    std::optional<std::uint32_t> source_qp_of(analysis::FlowId flow) const;
    Diagnosis diagnose() const;

private:
    analysis::Options with_callback(analysis::Options options);
    void count(const analysis::Frame& frame);
    analysis::Result pass_to_engine(analysis::Frame& frame);
    /// From the engine's number to the arrival. 0 for a frame from before restart_numbers().
    std::uint32_t arrival_of(analysis::FrameNumber frame) const {
        return frame > numbered_before_ ? static_cast<std::uint32_t>(frame - numbered_before_) : 0;
    }
    std::vector<std::string> unused_settings_;
    wire::Parser first_parser_;
    wire::Parser later_parser_;
    analysis::Engine engine_;
    analysis::RecorderMarks marks_;
    wire::SwitchClock switch_clock_;
    std::optional<std::uint64_t> reported_drops_;
    SeenFrames seen_;
    /// The engine's numbers never restart.
    analysis::FrameNumber numbered_before_ = 0;
    FrameNumbers numbers_;
    FrameStore frames_;
    CommandStore commands_;
    analysis::FlowId highest_flow_ = 0;
    bool failed_ = false;
};

/// Empty while no capture is open.
inline std::optional<Session> session;

}  // namespace rdmascope::plugin
