// READ responses whose requests are not in view, as in a capture of one direction.
#pragma once

#include "dissector/analysis/sequence/response_gaps.hpp"
#include "dissector/analysis/sequence/step.hpp"

namespace rdmascope::analysis {

class UnpairedResponses {
public:
    explicit UnpairedResponses(std::uint32_t first_psn) : first_(first_psn), next_(first_psn) {}

    void take(Step& step) {
        const wire::Packet& packet = step.packet;
        const Psn psn = unwrap(packet.psn, next_);
        if (next_ - psn > farthest_jump)
            *this = UnpairedResponses(packet.psn);
        else if (psn < next_)
            return take_old(step, psn);
        else if (psn > next_)
            skip_to(step, psn);
        step.result.new_bytes = packet.payload_length;
        next_ = unwrap(packet.psn, next_) + 1;
        within_read_ = !packet.info.ends_message();
    }

private:
    void skip_to(Step& step, Psn psn) {
        gaps_.add({next_, psn, step.now, step.frame});
        // Between two READs, other requests may have used any number of PSNs.
        if (within_read_ || !step.packet.info.starts_message()) step.flag(Flag::psn_gap);
        if (within_read_) step.result.expected_psn = static_cast<std::int32_t>(wrap(next_));
    }

    /// Without IDs, the fill of a gap may be late or may answer a request that is not in view.
    void take_old(Step& step, Psn psn) {
        const bool is_new = psn < first_ || gaps_.fill(psn);
        if (is_new) step.result.new_bytes = step.packet.payload_length;
        if (step.id_order == IdOrder::older) {
            step.flag(is_new ? Flag::out_of_order : Flag::duplicate);
        } else if (step.id_order == IdOrder::newer || !is_new) {
            step.flag(Flag::replayed_response);
        }
        if (step.result.flags.has(Flag::out_of_order)) step.tell(event::Reordering{});
    }

    ResponseGaps gaps_;
    Psn first_;
    Psn next_;
    bool within_read_ = false;
};

}  // namespace rdmascope::analysis
