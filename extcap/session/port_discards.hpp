// Packets that an adapter's port discards before a sniffer or the kernel can see them. To a host's own
// traffic that is loss in the network, but on a mirror port only the capture lacks them. Nothing tells which
// it is, so they are kept apart from the drops.
#pragma once

#include <chrono>
#include <set>

#include "capture/source.hpp"
#include "extcap/session/counter_watch.hpp"

namespace rdmascope::extcap {

class PortDiscards {
public:
    explicit PortDiscards(const std::vector<Target>& targets);

    /// A warning for each counter that has begun to rise. Asks the adapters only every few seconds, unless
    /// this is the `last` call.
    std::vector<capture::SourceEvent> events(bool last);
    /// Nothing if no adapter counts them.
    std::optional<std::uint64_t> count() const { return counters_.sum(); }

private:
    CounterWatch counters_;
    std::set<std::pair<const Target*, std::string>> told_;
    std::chrono::steady_clock::time_point next_reading_;
};

}  // namespace rdmascope::extcap
