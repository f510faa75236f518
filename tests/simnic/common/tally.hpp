// What became of the frames that arrived.
#pragma once

#include <cstdint>

namespace rdmascope::simnic {

/// offered = delivered + out_of_buffer + oversize + failed.
struct Tally {
    std::uint64_t offered = 0;
    std::uint64_t delivered = 0;
    std::uint64_t out_of_buffer = 0;
    std::uint64_t oversize = 0;
    /// Met a bad key or a full CQ.
    std::uint64_t failed = 0;
    std::uint64_t naks = 0;
    std::uint64_t naks_delivered = 0;
    bool finished = false;

    Tally& operator+=(const Tally& other) {
        offered += other.offered;
        delivered += other.delivered;
        out_of_buffer += other.out_of_buffer;
        oversize += other.oversize;
        failed += other.failed;
        naks += other.naks;
        naks_delivered += other.naks_delivered;
        finished = finished && other.finished;
        return *this;
    }
};

}  // namespace rdmascope::simnic
