// A bounded choice of storage commands for the plot of their latency.
#pragma once

#include <bit>
#include <map>
#include <tuple>
#include <utility>

#include "dissector/analysis/events/event.hpp"

namespace rdmascope::cli {

/// Keeps one command for each cell of a grid of time and latency, so a rare slow one is never crowded out.
class CommandSamples {
public:
    void add(const analysis::Event& event) {
        using Reply = analysis::event::Command::Reply;
        const auto* command = event.as<analysis::event::Command>();
        if (command == nullptr || (command->reply != Reply::seen && command->reply != Reply::never)) return;
        cells_.try_emplace(cell_of(event), event);
        // Past this, the flows share their cells, and then the cells grow longer in time.
        constexpr std::size_t most_cells = 3000;
        constexpr int longest_shift = 62;
        while (cells_.size() > most_cells && time_shift_ < longest_shift) {
            if (!std::exchange(keeps_flows_apart_, false)) ++time_shift_;
            for (const auto& [cell, kept] : std::exchange(cells_, {}))
                cells_.try_emplace(cell_of(kept), kept);
        }
    }

    /// In the order of time. Each is an event::Command.
    std::vector<analysis::Event> events() const {
        std::vector<analysis::Event> all;
        all.reserve(cells_.size());
        for (const auto& entry : cells_) all.push_back(entry.second);
        return all;
    }

private:
    using Cell = std::tuple<analysis::Nanoseconds, int, bool, analysis::FlowId>;

    Cell cell_of(const analysis::Event& event) const {
        const auto& command = std::get<analysis::event::Command>(event.what);
        // Four rows to an octave.
        const auto latency = static_cast<std::uint64_t>(command.time.length()) | 4;
        const int shift = static_cast<int>(std::bit_width(latency)) - 3;
        return {command.time.from >> time_shift_, shift * 4 + static_cast<int>(latency >> shift),
                command.status.value_or(0) != 0, keeps_flows_apart_ ? event.flow : 0};
    }

    std::map<Cell, analysis::Event> cells_;
    int time_shift_ = 0;
    bool keeps_flows_apart_ = true;
};

}  // namespace rdmascope::cli
