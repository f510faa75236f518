// The analysis of one open capture, and what it said of each frame. Wireshark revisits frames in any order.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "dissector/analysis/engine.hpp"
#include "dissector/wire/parser.hpp"

namespace rdmascope::plugin {

struct FrameAnalysis : analysis::Result {
    /// On a request: the response that covered it, if Wireshark has read that far.
    std::uint32_t acked_in = 0;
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
    bool analyse(const analysis::Frame& frame) noexcept;
    void add_reported_drops(std::uint64_t drops);

    std::optional<FrameAnalysis> find(std::uint32_t frame_number) const;
    std::optional<std::uint32_t> stream_of(analysis::FlowId flow) const;
    std::optional<std::uint32_t> source_qp_of(analysis::FlowId flow) const;
    analysis::Report report() const { return engine_.report(facts_); }

private:
    /// A Result in 40 bytes. Requests and responses have different measures, which share their room.
    struct Record {
        analysis::Flags flags;
        analysis::FlowId flow;
        std::int64_t relative_psn : 46;
        std::uint64_t new_bytes : 16;
        std::uint64_t is_request : 1;
        std::uint64_t is_present : 1;
        union {
            analysis::Nanoseconds ack_rtt;
            struct {
                std::int32_t packets;
                std::int32_t messages;
            } in_flight;
        };
        /// acked_in on a request, acks_frame on a response.
        std::uint32_t partner_frame;
        std::uint32_t original_frame;
        std::uint32_t nak_for_frame;
        std::int32_t expected_psn;
    };
    static_assert(sizeof(Record) <= 40);

    static Record pack(const analysis::Result& result, bool is_request);
    analysis::Options with_callback(analysis::Options options);

    wire::Parser first_parser_;
    wire::Parser later_parser_;
    analysis::Engine engine_;
    analysis::CaptureFacts facts_;
    /// Indexed by frame number.
    std::deque<Record> records_;
    bool failed_ = false;
};

/// Empty while no capture is open.
inline std::optional<Session> session;

}  // namespace rdmascope::plugin
