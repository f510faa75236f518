// The analysis of one open capture.
#pragma once

#include <cstdint>
#include <optional>

#include "dissector/analysis/engine.hpp"
#include "dissector/plugin/frame_store.hpp"
#include "dissector/wire/parser.hpp"

namespace rdmascope::plugin {

class Session {
public:
    Session(analysis::Options options, bool check_icrc);
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

    /// The ICRC is checked on the first visit only: the result is kept with the frame's flags.
    wire::Parser& parser(bool first_visit) { return first_visit ? first_parser_ : later_parser_; }

    /// Once for each frame, in order. Returns false for the frame at which memory runs out; the
    /// frames after it are left out.
    bool analyse(const analysis::Frame& frame) noexcept;
    void add_reported_drops(std::uint64_t drops);

    const FrameStore& frames() const { return frames_; }
    std::optional<std::uint32_t> stream_of(analysis::FlowId flow) const;
    std::optional<std::uint32_t> source_qp_of(analysis::FlowId flow) const;
    analysis::Report report() const { return engine_.report(facts_); }

private:
    analysis::Options with_callback(analysis::Options options);

    wire::Parser first_parser_;
    wire::Parser later_parser_;
    analysis::Engine engine_;
    analysis::CaptureFacts facts_;
    FrameStore frames_;
    bool failed_ = false;
};

/// Empty while no capture is open.
inline std::optional<Session> session;

}  // namespace rdmascope::plugin
