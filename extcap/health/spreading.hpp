// The part of --self-test that tells whether the adapter spreads its packets over several queues.
#pragma once

#include <bitset>
#include <map>

#include "capture/verbs/sniffer.hpp"
#include "dissector/wire/parser.hpp"
#include "extcap/health/checklist.hpp"

namespace rdmascope::extcap::health {

inline constexpr std::uint32_t trial_queues = 4;

/// For each pair of hosts, the lower address first: the queues that its RoCEv2 packets came through.
using Spreading = std::map<std::pair<wire::Address, wire::Address>, std::bitset<trial_queues>>;

/// Reads a started sniffer with `trial_queues` queues on the calling thread, and stops it.
Spreading observe_spreading(capture::verbs::Sniffer& sniffer, const wire::Parser& parser,
                            std::chrono::duration<double> duration);

/// A capture needs only one queue, so no outcome fails the self-test.
void judge_spreading(const Spreading& seen, const capture::verbs::Port& port,
                     const capture::verbs::SnifferOptions& options, Checklist& list);

}  // namespace rdmascope::extcap::health
