// What the engine said of each frame, in 32 bytes. Wireshark revisits frames in any order.
// Frames are numbered by arrival: see frame_numbers.hpp.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "dissector/analysis/frame.hpp"
#include "dissector/analysis/memory/pages.hpp"

namespace rdmascope::plugin {

struct FrameAnalysis : analysis::Result {
    /// On a request: the response that covered it, if Wireshark has read that far.
    std::uint32_t acked_in = 0;
};

class FrameStore {
public:
    void put(std::uint32_t frame, const analysis::Result& result, bool is_request);
    void prefetch(std::uint32_t frame) const {
        if (has_room(frame)) analysis::prefetch_line(&at(frame));
    }
    void acknowledge(std::uint32_t request, std::uint32_t response);

    std::optional<FrameAnalysis> find(std::uint32_t frame) const;
    bool is_flagged(std::uint32_t frame) const { return has_room(frame) && at(frame).flags.any(); }

private:
    /// Requests and responses have different measures, which share their room.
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
        /// Counted from 1 in `troubles_`; 0 is none.
        std::uint32_t trouble;
    };
    static_assert(sizeof(Record) == 32);

    /// What only gaps, repeats and NAKs have.
    struct Trouble {
        std::uint32_t original_frame;
        std::uint32_t nak_for_frame;
        std::int32_t expected_psn;
    };

    static constexpr std::size_t chunk_bytes = analysis::huge_page;
    static constexpr std::size_t chunk_records = chunk_bytes / sizeof(Record);

    bool has_room(std::uint32_t frame) const { return frame / chunk_records < chunks_.size(); }
    Record& at(std::uint32_t frame) { return chunks_[frame / chunk_records][frame % chunk_records]; }
    const Record& at(std::uint32_t frame) const {
        return chunks_[frame / chunk_records][frame % chunk_records];
    }
    void add_chunk();

    std::vector<analysis::LargeVector<Record>> chunks_;
    std::deque<Trouble> troubles_;
};

}  // namespace rdmascope::plugin
