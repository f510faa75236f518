// iWARP connections, and how they are refused or ended. Their loss is TCP's, and is not judged.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include <deque>

#include "dissector/analysis/connections/flow_table.hpp"
#include "dissector/wire/iwarp.hpp"

namespace rdmascope::analysis {

class IwarpConnections {
public:
    /// For any TCP segment. Returns whether it is iWARP's. Unless it `counts`, it is only learnt from.
    bool take(const Frame& frame, Nanoseconds now, bool counts, FlowTable& table, Events& events);
    void list(std::vector<ConnectionSummary>& connections) const;
    /// Those that there was no room for.
    std::uint64_t unlisted() const { return unlisted_; }

private:
    static constexpr std::size_t most_connections = 65'536;

    /// What one end has sent.
    struct Side {
        std::optional<std::uint32_t> next_sequence;
        std::uint64_t messages = 0;
        std::optional<wire::Operation> latest_operation;
        FrameNumber latest_frame = 0;
    };

    struct Entry {
        ConnectionSummary summary;
        /// For its `a` and its `b`.
        std::array<Side, 2> sides;
        std::optional<wire::Operation> ready_to_receive;
    };

    Entry* find_or_open(const Frame& frame, const wire::TcpSegment& segment, FlowTable& table);
    static std::optional<Event> read(Entry& entry, std::size_t side, const wire::TcpSegment& segment,
                                     const Frame& frame);

    std::deque<Entry> entries_;
    /// The key has the lower end first, and the two ports in place of the QP number.
    boost::unordered_flat_map<FlowKey, Entry*, KeyHash> open_;
    /// Connections with one segment that looks like DDP. Without MPA's start, it takes a second.
    boost::unordered_flat_set<FlowKey, KeyHash> suspected_;
    std::uint64_t unlisted_ = 0;
};

}  // namespace rdmascope::analysis
