// READ responses whose requests are not in view, as in a capture of one direction.
#pragma once

#include "dissector/analysis/sequence/requester.hpp"

namespace rdmascope::analysis {

class UnpairedResponses {
public:
    void lose_track() { seen_ = 0; }

    void read_response(Step& step) {
        const wire::Packet& packet = step.packet;
        const std::int32_t ahead = distance24(next_, packet.psn);
        const bool follows = seen_ != 0 && ahead > -Requester::far;
        if (follows && ahead < 0) return behind(step, -ahead - 1);
        // Between two READs, other requests may have used any number of PSNs.
        if (follows && ahead > 0 && (within_ || !packet.info.starts_message())) {
            step.result.flags.set(Flag::psn_gap);
            if (within_) step.result.expected_psn = static_cast<std::int32_t>(next_);
        }
        seen_ = (follows && ahead + 1 < remembered ? seen_ << (ahead + 1) : 0) | 1;
        step.result.new_bytes = packet.payload_length;
        next_ = wrap(packet.psn + 1);
        within_ = !packet.info.ends_message();
    }

private:
    static constexpr std::int32_t remembered = 64;

    void behind(Step& step, std::int32_t distance) {
        const std::uint64_t bit = distance < remembered ? std::uint64_t{1} << distance : 0;
        const bool fills = bit != 0 && (seen_ & bit) == 0;
        seen_ |= bit;
        if (fills) step.result.new_bytes = step.packet.payload_length;
        if (step.id_order == IdOrder::newer || (!fills && !step.mirrored)) {
            step.result.flags.set(Flag::replayed_response);
        } else if (!fills) {
            step.result.flags.set(Flag::duplicate);
        } else if (step.id_order == IdOrder::older) {
            step.result.flags.set(Flag::out_of_order);
        }
        // Without IDs, a fill may be late or may answer a request that is not in view.
    }

    /// Bit n is the PSN n + 1 below `next_`; 0 before the first response.
    std::uint64_t seen_ = 0;
    std::uint32_t next_ = 0;
    bool within_ = false;
};

}  // namespace rdmascope::analysis
