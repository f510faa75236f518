// The frames that arrive at a port.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>

#include "tests/simnic/common/frame_template.hpp"
#include "tests/simnic/common/settings.hpp"

namespace rdmascope::simnic {

/// One scatter entry. Under the null key `data` is null, and its bytes are discarded.
struct Segment {
    std::uint8_t* data;
    std::uint32_t length;
};

/// Generated requests that follow each other. They have one length, and nothing about them is special.
struct RequestRun {
    struct Request {
        const FrameTemplate* frame;
        std::uint32_t psn;
        std::uint32_t path;
    };

    std::span<const Request> requests;
    /// The first one's due time, and the time between two.
    double due;
    double interval;
    const IcrcChange* psn_change;
};

/// A cursor over frames in order of arrival.
class Traffic {
public:
    static constexpr std::int64_t ended = std::numeric_limits<std::int64_t>::max();
    static constexpr std::uint32_t unique_path = std::numeric_limits<std::uint32_t>::max();

    virtual ~Traffic() = default;

    /// When the current frame arrives, in nanoseconds after the first; `ended` after the last.
    [[nodiscard]] std::int64_t due() const { return due_; }
    [[nodiscard]] std::uint32_t length() const { return length_; }
    [[nodiscard]] bool is_injected_nak() const { return is_injected_nak_; }
    /// The start of the frame, at least as far as its UDP or TCP ports.
    [[nodiscard]] std::span<const std::uint8_t> headers() const { return headers_; }
    /// A small number that frames with the same addresses and ports share, or `unique_path`.
    [[nodiscard]] std::uint32_t path() const { return path_; }

    /// Writes the current frame into segments that have room for it.
    virtual void write(std::span<const Segment> segments) = 0;
    virtual void next() = 0;
    /// May pass over at most `most` of the frames that follow the current one and are due by `time`, and
    /// returns how many. It keeps a long run of drops from costing more time than it stands for.
    virtual std::uint64_t skip(std::int64_t /*time*/, std::uint64_t /*most*/) { return 0; }
    /// Shows the first few of the frames that `skip` would pass over, for a caller that writes them itself.
    /// That costs far less than `write` and `next`. Valid until the next call.
    virtual RequestRun look_ahead(std::int64_t /*time*/, std::uint64_t /*most*/) { return {}; }

protected:
    std::int64_t due_ = ended;
    std::uint32_t length_ = 0;
    bool is_injected_nak_ = false;
    std::span<const std::uint8_t> headers_;
    std::uint32_t path_ = unique_path;
};

/// Copies `bytes` to `offset` of the buffer that the segments make up.
inline void scatter(std::span<const Segment> segments, std::uint32_t offset,
                    std::span<const std::uint8_t> bytes) {
    for (const Segment& segment : segments) {
        if (offset >= segment.length) {
            offset -= segment.length;
            continue;
        }
        const std::size_t count = std::min<std::size_t>(bytes.size(), segment.length - offset);
        if (segment.data != nullptr) std::memcpy(segment.data + offset, bytes.data(), count);
        bytes = bytes.subspan(count);
        if (bytes.empty()) return;
        offset = 0;
    }
}

/// Each `device` index gets hosts of its own.
std::unique_ptr<Traffic> generated_traffic(const TrafficSettings& settings, unsigned device);
std::unique_ptr<Traffic> replayed_traffic(const TrafficSettings& settings);

}  // namespace rdmascope::simnic
