// Receive side scaling: the adapter hashes each packet's two IP addresses, and so picks its queue.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "capture/verbs/devices.hpp"
#include "capture/verbs/handles.hpp"

namespace rdmascope::capture::verbs {

/// One QP can hash only one of them.
enum class IpVersion : std::uint8_t { v4, v6 };

/// Throws SourceError if the port is known not to allow so many.
void check_queue_count(const Port& port, const ibv_device_attr_ex& device, std::uint32_t queues);

// Both throw StepError.
Handle<ibv_rwq_ind_table> make_indirection_table(const Port& port, const ibv_device_attr_ex& device,
                                                 const std::vector<ibv_wq*>& queues);
Handle<ibv_qp> make_rss_qp(const Port& port, ibv_pd* pd, ibv_rwq_ind_table* table, IpVersion version);

/// What the adapter should compute from a source and a destination address, side by side. It is the same
/// for both directions. With a number of queues that is a power of two, its low bits are the queue.
std::uint32_t rss_hash(std::span<const std::uint8_t> addresses);

}  // namespace rdmascope::capture::verbs
