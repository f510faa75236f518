// The packet comments of the flight recorder. They are part of the file format: keep their words.
#pragma once

#include <string>

#include "dissector/analysis/frame.hpp"

namespace rdmascope::analysis {

/// For the first packet with a BTH after an omission: readers inside Wireshark see no other.
std::string omission_comment(std::uint64_t packets);
/// The number of packets left out, if `comment` is such a mark.
std::optional<std::uint64_t> parse_omission_comment(std::string_view comment);

inline constexpr std::string_view fault_cause_prefix = "fault ";

/// "rdmadump trigger: SIGUSR1".
std::string trigger_comment(std::string_view cause);
/// "fault network_loss, nak_seq".
std::string trigger_cause(const RecordedTrigger& trigger);
/// For a fault that came to light at a packet of another connection, or with no packet. Readers do not take
/// it for a fault of the packet that has the comment.
std::string unplaced_fault_cause(FindingKind fault);

/// For the closing statistics. Its count includes the packets after the last window, which have no mark.
std::string closing_remark(std::uint64_t triggers, std::uint64_t left_out);
/// The packets left out, or 0 if `comment` is no such remark.
std::uint64_t parse_closing_remark(std::string_view comment);

/// Notes on the frame what its comment says, if that is one of these. Returns the packets left out.
std::uint64_t read_recorder_mark(std::string_view comment, Frame& frame);

/// Takes each mark to the next frame that the engine heeds it on.
class RecorderMarks {
public:
    void read(std::string_view comment) { omitted_packets_ += read_recorder_mark(comment, waiting_); }
    bool are_waiting() const { return waiting_.after_omission || waiting_.trigger; }
    /// For a frame that has been parsed, after its comments were read.
    void put_on(Frame& frame) {
        frame.after_omission = false;
        frame.trigger.reset();
        if (are_waiting()) [[unlikely]]
            hand_over(frame);
    }
    std::uint64_t omitted_packets() const { return omitted_packets_; }

private:
    void hand_over(Frame& frame);

    Frame waiting_;
    std::uint64_t omitted_packets_ = 0;
};

}  // namespace rdmascope::analysis
