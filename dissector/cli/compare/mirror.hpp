// A mirror of two switch ports shows each packet twice. This is the one rule for such copies in `compare`.
#pragma once

#include <cstddef>

#include "dissector/analysis/frame.hpp"

namespace rdmascope::cli {

/// Follows the identical packets of one capture.
class MirrorCopies {
public:
    /// Whether this one comes close behind another that has had no copy yet. Call it for each, in order.
    bool is_copy(analysis::FrameNumber frame) {
        const bool follows = original_ != 0 && frame - original_ <= distance;
        original_ = follows ? 0 : frame;
        return follows;
    }

    /// Whether a mirror makes the copies, given how many of so many packets have one. A fault on the path
    /// copies few packets; a mirror copies all, but the capture may miss some.
    static bool come_from_mirror(std::size_t doubled, std::size_t packets) {
        return doubled >= fewest_doubled && doubled * 100 >= packets * least_percent;
    }

private:
    /// In frames: the switch's queue may put other packets between the two.
    static constexpr analysis::FrameNumber distance = 32;
    static constexpr std::size_t fewest_doubled = 4;
    static constexpr std::size_t least_percent = 80;

    analysis::FrameNumber original_ = 0;
};

}  // namespace rdmascope::cli
