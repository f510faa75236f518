// Events of one kind, folded into a fixed size.
#pragma once

#include <boost/container/static_vector.hpp>

#include "dissector/analysis/frame.hpp"

namespace rdmascope::analysis {

struct Tally {
    static constexpr std::size_t most_frames = 8;
    using NeverThrows = boost::container::static_vector_options_t<boost::container::throw_on_overflow<false>>;

    std::uint64_t count = 0;
    Nanoseconds time_lost = 0;
    Interval longest_wait;
    /// From the first event, or the start of its wait, to the last.
    std::optional<Interval> when;
    /// The first few frames that show them. Add one with cite(), which checks for room.
    boost::container::static_vector<FrameNumber, most_frames, NeverThrows> frames;

    void add(Nanoseconds time, FrameNumber frame, FrameNumber context = 0) {
        ++count;
        cover({time, time});
        cite(context);
        cite(frame);
    }
    /// Passes over 0, which is no frame.
    void cite(FrameNumber frame) {
        if (frame != 0 && frames.size() < most_frames && std::ranges::count(frames, frame) == 0)
            frames.push_back(frame);
    }
    void lose(Interval wait) {
        if (wait.length() == 0) return;
        time_lost = add_time(time_lost, wait.length());
        if (wait.length() > longest_wait.length()) longest_wait = wait;
        cover(wait);
    }
    /// Undoes one add() and its lose(), but for the times that they covered.
    void take_back(Interval wait, FrameNumber frame, FrameNumber context) {
        if (count <= 1) {
            *this = {};
            return;
        }
        --count;
        time_lost = elapsed(wait.length(), time_lost);
        if (longest_wait == wait) longest_wait = {};
        const auto was_cited = [&](FrameNumber cited) { return cited == frame || cited == context; };
        frames.erase(std::remove_if(frames.begin(), frames.end(), was_cited), frames.end());
    }
    void cover(Interval time) {
        when = when ? Interval{std::min(when->from, time.from), std::max(when->to, time.to)} : time;
    }
    /// Takes in the other's frames and times, but neither its count nor its cost.
    void cite(const Tally& other) {
        for (const FrameNumber frame : other.frames) cite(frame);
        if (other.when) cover(*other.when);
    }
    void merge(const Tally& other) {
        count += other.count;
        time_lost = add_time(time_lost, other.time_lost);
        if (other.longest_wait.length() > longest_wait.length()) longest_wait = other.longest_wait;
        cite(other);
    }
    bool operator==(const Tally&) const = default;
};

}  // namespace rdmascope::analysis
