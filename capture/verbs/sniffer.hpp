// The source that takes a copy of all of a port's packets through an ibverbs sniffer flow.
#pragma once

#include <memory>

#include "capture/source.hpp"
#include "capture/verbs/devices.hpp"

namespace rdmascope::capture::verbs {

/// What the adapter turned out to offer.
struct SnifferFeatures {
    std::uint32_t ring_depth = 0;
    bool hardware_timestamps = false;
    /// The bytes past the snap length never cross PCIe.
    bool null_memory_region = false;
    /// The ring is in reserved huge pages.
    bool huge_pages = false;
    /// The drop counter is ours alone.
    bool private_counter = false;
};

class Sniffer : public Source {
public:
    virtual const SnifferFeatures& features() const = 0;
};

/// Makes the queue and posts its buffers; start() attaches the flow. Either throws SourceError, with
/// EOPNOTSUPP if the port has no sniffer.
std::unique_ptr<Sniffer> open_sniffer(const Port& port, const SourceOptions& options);

}  // namespace rdmascope::capture::verbs
