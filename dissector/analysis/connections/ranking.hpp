// Flows in the order of a 16-bit key, and then of their age.
#pragma once

#include <boost/container/small_vector.hpp>

#include <span>
#include <vector>

#include "dissector/analysis/frame.hpp"

namespace rdmascope::analysis {

struct Flow;

/// It holds a few flows with no allocation. Many lie in short sorted arrays, so that a change moves little
/// and a walk reads no flow.
class Ranking {
public:
    struct Entry {
        /// The key, and the FlowId below it.
        std::uint64_t rank;
        Flow* flow;

        std::uint16_t key() const { return static_cast<std::uint16_t>(rank >> 32); }
    };

    bool empty() const { return first_.empty() && later_.empty(); }
    void insert(std::uint16_t key, FlowId id, Flow& flow);
    /// For a flow that it has.
    void erase(std::uint16_t key, FlowId id);

    /// Starts to load the part that a new flow with this key will join.
    void prefetch_for(std::uint16_t key) const;

    /// Calls visit(entry) from the first flow with this key or a higher one, and then round from the lowest.
    /// It ends when `visit` returns false, or has had each flow once.
    void walk_from(std::uint16_t key, const auto& visit) const {
        const auto [first_part, first] = place_of(rank_of(key, 0));
        const std::size_t parts = later_.size() + 1;
        for (std::size_t step = 0, part = first_part; step <= parts; ++step) {
            const std::span<const Entry> entries = entries_of(part);
            const Entry* const end = entries.data() + (step == parts ? first : entries.size());
            for (const Entry* at = entries.data() + (step == 0 ? first : 0); at != end; ++at) {
                if (!visit(*at)) return;
            }
            if (++part == parts) part = 0;
        }
    }

private:
    static constexpr std::size_t longest_part = 128;

    struct Place {
        std::size_t part;
        std::size_t entry;
    };

    static std::uint64_t rank_of(std::uint16_t key, FlowId id) { return std::uint64_t{key} << 32 | id; }
    /// Where the rank is or belongs. That may be the end of a part.
    Place place_of(std::uint64_t rank) const;
    std::size_t part_of(std::uint64_t rank) const;
    std::span<const Entry> entries_of(std::size_t part) const {
        return part == 0 ? std::span(first_.data(), first_.size()) : std::span(later_[part - 1]);
    }
    void change(std::size_t part, const auto& edit) { part == 0 ? edit(first_) : edit(later_[part - 1]); }

    boost::container::small_vector<Entry, 4> first_;
    /// None is empty.
    std::vector<std::vector<Entry>> later_;
    /// For each later part: a rank above all of the part before, and at or below all its own.
    std::vector<std::uint64_t> bounds_;
};

}  // namespace rdmascope::analysis
