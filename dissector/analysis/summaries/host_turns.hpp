// How one host takes turns with others: its gaps between requests, and the input that came in them.
// These are lengths and sums on one clock, so hosts can be compared although their clocks do not agree.
#pragma once

#include <vector>

#include "dissector/analysis/frame.hpp"

namespace rdmascope::analysis {

/// The time from one of a host's requests to its next, on any connection. Input is other hosts' requests, and
/// READ data. The last burst of input begins after a silence that is longer than all of the gap before it.
///
///     request ...... input . input ........ request
///             | lead |            | tail   |
///                    | hold                |
struct Gap {
    Interval time;
    /// When the last burst of input began, and when it ended. With no input, both are the start of the gap.
    Interval input;
    /// In the whole gap, and in that burst.
    std::uint64_t bytes = 0;
    std::uint64_t burst_bytes = 0;
    /// Of the request that ends it. For a gap that is still open, of the one that began it.
    FrameNumber frame = 0;

    Nanoseconds lead() const { return elapsed(time.from, input.from); }
    Nanoseconds hold() const { return elapsed(input.from, time.to); }
    Nanoseconds tail() const { return elapsed(input.to, time.to); }
    bool operator==(const Gap&) const = default;
};

/// How long input lay unused.
struct Hold {
    Nanoseconds time = 0;
    /// The sum of each byte's own time.
    double byte_time = 0;
    /// The part of `time` after the last input.
    Nanoseconds tail = 0;

    double mean_bytes() const { return time != 0 ? byte_time / static_cast<double>(time) : 0; }
    Hold& operator+=(const Hold& other) {
        time = add_time(time, other.time);
        byte_time += other.byte_time;
        tail = add_time(tail, other.tail);
        return *this;
    }
    bool operator==(const Hold&) const = default;
};

/// Sums over gaps. The products give means in which each gap counts by its time.
struct GapSums {
    std::uint64_t count = 0;
    /// Those with both a long lead and a long tail.
    std::uint64_t split_count = 0;
    Nanoseconds length = 0;
    Nanoseconds tail = 0;
    /// The same, but a clear-to-send is no input for another. So a peer that is early hides no computing.
    Nanoseconds data_tail = 0;
    double bytes = 0;
    double tail_times_tail = 0;
    double tail_times_bytes = 0;
    /// Of the gaps with a long lead; and of the others, if their last burst came from one host.
    Hold after_lead;
    Hold without_lead;

    GapSums& operator+=(const GapSums& other) {
        count += other.count;
        split_count += other.split_count;
        length = add_time(length, other.length);
        tail = add_time(tail, other.tail);
        data_tail = add_time(data_tail, other.data_tail);
        bytes += other.bytes;
        tail_times_tail += other.tail_times_tail;
        tail_times_bytes += other.tail_times_bytes;
        after_lead += other.after_lead;
        without_lead += other.without_lead;
        return *this;
    }
    bool operator==(const GapSums&) const = default;
};

struct HostTurns {
    static constexpr std::size_t most_recent = 64, octave_count = 64;
    /// Something must happen this often to be a habit.
    static constexpr std::uint64_t fewest_rounds = 5;

    wire::Address address;
    /// From its first request to its last.
    Interval active;
    /// Payload, READ data included.
    std::uint64_t sent_bytes = 0;
    std::uint64_t received_bytes = 0;
    /// The messages that it sent, and how many of them had the size of NCCL's clear-to-send.
    std::uint64_t messages = 0;
    std::uint64_t clearances = 0;
    /// The gaps by their length: entry i has those with `first_octave` + i binary digits.
    std::vector<GapSums> octaves;
    std::uint32_t first_octave = 0;
    /// The latest long gaps, oldest first.
    std::vector<Gap> recent;
    /// From its last request to the end of the capture.
    Gap open;
    /// How long the later packets of its messages took to follow, and their size. This shows its link's
    /// speed.
    Nanoseconds train_time = 0;
    std::uint64_t train_bytes = 0;
    /// Only in a job, and only where two captures share a packet: how far its clock is ahead of the others.
    std::optional<Nanoseconds> clock_offset;

    GapSums& edit_octave(std::uint32_t octave);
    void merge(const HostTurns& later);
    bool operator==(const HostTurns&) const = default;
};

}  // namespace rdmascope::analysis
