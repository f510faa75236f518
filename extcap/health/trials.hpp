// The short trials of --self-test on mlx5, of the ways to receive that a capture does not take by default.
#pragma once

#include "extcap/health/checklist.hpp"
#include "extcap/health/observation.hpp"

namespace rdmascope::extcap::health {

// Each opens a sniffer of its own, so the calling thread must still have its privileges.

void try_queues(const capture::verbs::Port& port, capture::verbs::SnifferOptions options,
                const wire::Parser& parser, std::chrono::duration<double> duration, Checklist& list);
/// Throws SourceError.
Observation try_verbs(const capture::verbs::Port& port, capture::verbs::SnifferOptions options,
                      const wire::Parser& parser, std::chrono::duration<double> duration);

/// They saw different packets, so only what must hold for any traffic is compared.
void compare_paths(const Observation& direct, const Observation& verbs, Checklist& list);

}  // namespace rdmascope::extcap::health
