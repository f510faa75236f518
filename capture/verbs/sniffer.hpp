// The source that takes a copy of all of a port's packets through an ibverbs sniffer flow.
#pragma once

#include <memory>

#include "capture/source.hpp"
#include "capture/verbs/port_counters.hpp"

namespace rdmascope::capture::verbs {

struct SnifferOptions : SourceOptions {
    /// With more than one, the adapter spreads the pairs of hosts over them.
    std::uint32_t queues = 1;
    /// On mlx5, go past the verbs to the adapter's rings if that is possible.
    bool direct = true;
    /// The port hears a switch's mirror. Ordinary flow rules then take all that it receives, in place of the
    /// sniffer, and its netdev gets nothing.
    bool mirror = false;
    /// Each polling thread has a CPU that nothing else needs.
    bool has_own_cpus = false;
};

/// What the adapter turned out to offer.
struct SnifferFeatures {
    /// Of each queue.
    std::uint32_t ring_depth = 0;
    bool hardware_timestamps = false;
    /// The adapter's clock cannot be read, and follows from a LeastDelayClock.
    bool estimated_clock = false;
    /// The bytes past the snap length never cross PCIe.
    bool null_memory_region = false;
    /// The ring is in reserved huge pages.
    bool huge_pages = false;
    /// The drop counter is ours alone.
    bool private_counter = false;
    /// Completions are read in place, and not through the verbs.
    bool direct = false;
};

class Sniffer : public Source {
public:
    virtual const SnifferFeatures& features() const = 0;
    /// Null without a private counter. It may outlast the sniffer.
    virtual std::shared_ptr<OthersDrops> others_drops() const = 0;
};

/// Makes the queue and posts its buffers; start() attaches the flow. Either throws SourceError, with
/// EOPNOTSUPP if the port has no sniffer.
std::unique_ptr<Sniffer> open_sniffer(const Port& port, const SnifferOptions& options);

}  // namespace rdmascope::capture::verbs
