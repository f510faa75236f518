// READ responses whose requests are not in view, as in a capture of one direction.
#pragma once

#include "dissector/analysis/sequence/requester.hpp"

namespace rdmascope::analysis {

class UnpairedResponses {
public:
    void lose_track() { started_ = false; }

    void read_response(Step& step) {
        const wire::Packet& packet = step.packet;
        const std::int32_t ahead = distance24(next_, packet.psn);
        if (started_ && ahead < 0 && ahead > -Requester::far) {
            const bool in_gap = distance24(gap_from_, packet.psn) >= 0 && distance24(packet.psn, gap_to_) > 0;
            const bool late =
                step.id_order == IdOrder::older || (in_gap && step.id_order == IdOrder::unknown);
            step.result.flags.set(late ? Flag::out_of_order : Flag::replayed_response);
            if (in_gap) step.result.new_bytes = packet.payload_length;
            return;
        }
        // Between two READs, other requests may have used any number of PSNs.
        if (started_ && ahead > 0 && (within_ || !packet.info.starts_message())) {
            step.result.flags.set(Flag::psn_gap);
            if (within_) step.result.expected_psn = static_cast<std::int32_t>(next_);
        }
        if (started_ && ahead > 0) {
            gap_from_ = next_;
            gap_to_ = packet.psn;
        }
        step.result.new_bytes = packet.payload_length;
        next_ = wrap(packet.psn + 1);
        within_ = !packet.info.ends_message();
        started_ = true;
    }

private:
    std::uint32_t next_ = 0;
    std::uint32_t gap_from_ = 0;
    std::uint32_t gap_to_ = 0;
    bool started_ = false;
    bool within_ = false;
};

}  // namespace rdmascope::analysis
