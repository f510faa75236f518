// The second pass: finds each packet of one capture in the other, within a window that slides over both.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "dissector/cli/compare/mirror.hpp"
#include "dissector/cli/compare/window.hpp"

namespace rdmascope::cli {

/// Nearly every identity has one sighting at each point, and the two need only a link to each other. Queues
/// are made only for an identity with more.
class Matcher {
public:
    /// Follows each path's lag in `paths`, which may grow.
    explicit Matcher(std::vector<Path>& paths) : paths_(paths) {}

    /// Some time before the push().
    [[gnu::always_inline]] void prefetch(std::uint64_t identity) const { window_.prefetch(identity); }
    /// Sightings come by time, those of each point in their file's order.
    /// `path` and `is_outside` fill the members of the sighting that have these names.
    void push(const Sighting& sighting, std::uint32_t path, bool is_outside);
    std::size_t size() const { return window_.size(); }
    /// Decides on the oldest sighting, and removes it. Until the last push(), call it only above window_size.
    /// The outcome lasts until the next push().
    Outcome pop();

private:
    using Entry = SightingWindow::Entry;
    /// The undecided sightings with one identity at one point, oldest first.
    struct Queue {
        Place head = 0;
        Place tail = 0;
        /// Those that are not outside.
        std::uint32_t count = 0;
        MirrorCopies copies;
    };
    using Queues = std::array<Queue, 2>;
    struct Flow {
        /// At each point: the newest sighting, and the partner in the latest pair.
        std::array<Place, 2> newest{};
        std::array<Place, 2> paired{};
    };

    Entry& at(Place place) { return window_[place]; }
    Place next_of(Place place) { return follow(place, at(place).next); }
    [[gnu::noinline]] std::optional<Time> twin_time_of(Place place) const;
    Place add_entry(const Sighting& sighting, std::uint32_t path, bool is_outside, Place latest);
    [[gnu::noinline]] void push_into_queue(const Sighting& sighting, std::uint32_t path, bool is_outside,
                                           Place latest);
    void enqueue(Queue& queue, Place place);
    void decide_linked(Place place);
    [[gnu::noinline]] void decide_queued(Place place);
    Place dequeue(Queue& queue);
    void leave_head_alone(Queue& queue, bool has_candidate);
    void pair_heads(Queues& queues);
    void pair(std::array<Place, 2> places);
    bool may_pair(Place one, Place another);
    bool head_is_surplus(Point point, const Queues& queues);
    double timing_favours_pair(Point point, const Queues& queues);
    double order_favours_pair(Point point, const Queues& queues);
    std::pair<Place, Place> possible_partners(Place place);
    /// The earliest and the latest time at which its partner can be.
    std::pair<Time, Time> due(const Sighting& sighting, std::uint32_t path_number) const;

    std::vector<Path>& paths_;
    SightingWindow window_;
    boost::unordered_flat_map<std::uint64_t, Queues> queues_;
    /// Outcome::twin_time, for the queued sightings that have one.
    boost::unordered_flat_map<Place, Time> twin_times_;
    std::vector<Flow> flows_;
    /// The time of the latest sighting that had to make room.
    std::optional<Time> evicted_until_;
    /// The two lags before the latest, by path.
    std::vector<std::optional<std::array<Time, 2>>> earlier_lags_;
};

}  // namespace rdmascope::cli
