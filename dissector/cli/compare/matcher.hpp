// The second pass: finds each packet of one capture in the other, within a window that slides over both.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "dissector/cli/compare/mirror.hpp"
#include "dissector/cli/compare/sighting.hpp"

namespace rdmascope::cli {

class Matcher {
public:
    /// Follows each path's lag in `paths`, which may grow.
    explicit Matcher(std::vector<Path>& paths) : paths_(paths) {}

    /// Sightings come by time, those of each point in their file's order.
    void push(const Sighting& sighting);
    std::size_t size() const { return window_.size(); }
    /// Decides on the oldest sighting, and removes it. Until the last push(), call it only above window_size.
    Outcome pop();

private:
    struct Entry {
        Outcome outcome;
        /// The next undecided sighting with its identity at its point.
        Place next = 0;
        /// Its neighbours in its flow at its point.
        Place earlier = 0;
        Place later = 0;
        Place partner = 0;
        bool is_decided = false;
    };
    /// The undecided sightings with one identity at one point, oldest first.
    struct Queue {
        Place head = 0;
        Place tail = 0;
        /// Those that are not outside.
        std::uint32_t count = 0;
        MirrorCopies copies;
    };
    using Queues = std::array<Queue, 2>;
    /// A flow that has sightings in the window.
    struct Flow {
        /// At each point: the newest sighting, and the partner in the latest pair.
        std::array<Place, 2> newest{};
        std::array<Place, 2> paired{};
    };

    Entry& at(Place place) { return window_[place - first_place_]; }
    void link_into_flow(Entry& entry);
    void decide_oldest();
    Entry& dequeue(Queue& queue);
    void leave_head_alone(Queue& queue, bool has_candidate);
    void pair_heads(Queues& queues);
    bool head_is_surplus(Point point, const Queues& queues);
    double timing_favours_pair(Point point, const Queues& queues);
    double order_favours_pair(Point point, const Queues& queues);
    std::pair<Place, Place> possible_partners(const Entry& entry);
    /// The earliest and the latest time at which its partner can be.
    std::pair<Time, Time> due(const Sighting& sighting) const;

    std::vector<Path>& paths_;
    std::deque<Entry> window_;
    Place first_place_ = 1;
    boost::unordered_flat_map<std::uint64_t, Queues> undecided_;
    boost::unordered_flat_map<std::uint64_t, Flow> flows_;
    /// The time of the latest sighting that had to make room.
    std::optional<Time> evicted_until_;
    /// The two lags before the latest, by path.
    std::vector<std::optional<std::array<Time, 2>>> earlier_lags_;
};

}  // namespace rdmascope::cli
