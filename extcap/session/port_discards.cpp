#include "extcap/session/port_discards.hpp"

#include <fmt/format.h>

namespace rdmascope::extcap {
namespace {

using namespace std::chrono_literals;

constexpr const char* no_room = "rx_discards_phy";
constexpr const char* too_long = "rx_oversize_pkts_phy";

}  // namespace

PortDiscards::PortDiscards(const std::vector<Target>& targets)
    : counters_(targets, {no_room, too_long}), next_reading_(std::chrono::steady_clock::now() + 1s) {}

std::vector<capture::SourceEvent> PortDiscards::events(bool last) {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_reading_ && !last) return {};
    next_reading_ = now + 5s;
    std::vector<capture::SourceEvent> events;
    for (const CounterWatch::Rise& rise : counters_.risen()) {
        if (!told_.emplace(rise.target, rise.name).second) continue;
        const std::string remedy =
            rise.name == too_long ? fmt::format("They are longer than the MTU of {}.", rise.target->netdev)
                                  : "The adapter or its PCIe link does not keep up.";
        events.push_back(
            {fmt::format("{}: the port itself discards packets ({}), which no capture can see. {}",
                         rise.target->name(), rise.name, remedy)});
    }
    return events;
}

}  // namespace rdmascope::extcap
