// Wireshark's frame numbers, which are not unique: under a read filter, a rejected frame's number goes to the
// next frame. The analysis sees both frames, so it counts "arrivals", and its links are translated when
// shown.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace rdmascope::plugin {

class FrameNumbers {
public:
    /// Once for each frame, in order. Returns its arrival.
    std::uint32_t arrive(std::uint32_t number) {
        if (number == last_number_) {
            if (gaps_.empty() || gaps_.back().next_number != number) gaps_.push_back({number, rejected_});
            gaps_.back().rejected = ++rejected_;
        }
        last_number_ = number;
        is_last_kept_ = rejected_ == 0;
        return last_arrival();
    }
    /// A frame that is visited again has passed the filter.
    void revisit(std::uint32_t number) { is_last_kept_ |= number == last_number_; }

    std::uint32_t last_arrival() const { return last_number_ + rejected_; }
    bool has_gaps() const { return rejected_ != 0; }

    std::uint32_t arrival_of(std::uint32_t number) const {
        if (!has_gaps()) return number;
        return number + rejected_before(std::ranges::upper_bound(gaps_, number, {}, &Gap::next_number));
    }
    /// 0 for a frame that was rejected, and for the last one while nothing tells whether it was.
    std::uint32_t number_of(std::uint32_t arrival) const {
        if (!has_gaps()) return arrival;
        if (arrival == last_arrival() && !is_last_kept_) return 0;
        const auto next = std::ranges::upper_bound(
            gaps_, arrival, {}, [](const Gap& gap) { return gap.next_number + gap.rejected; });
        const std::uint32_t number = arrival - rejected_before(next);
        return next != gaps_.end() && number >= next->next_number ? 0 : number;
    }

private:
    /// A run of rejected frames.
    struct Gap {
        /// Of the frame that follows it.
        std::uint32_t next_number;
        /// In it and in all earlier ones.
        std::uint32_t rejected;
    };

    std::uint32_t rejected_before(std::vector<Gap>::const_iterator gap) const {
        return gap == gaps_.begin() ? 0 : std::prev(gap)->rejected;
    }

    std::vector<Gap> gaps_;
    std::uint32_t last_number_ = 0;
    std::uint32_t rejected_ = 0;
    bool is_last_kept_ = true;
};

}  // namespace rdmascope::plugin
