// The parts of --doctor.
#pragma once

#include <optional>
#include <string>

#include "extcap/health/checklist.hpp"
#include "extcap/options.hpp"
#include "extcap/target.hpp"

namespace rdmascope::extcap::health {

/// A full packet at the RDMA MTU of 1,024. Rates are judged for a link that is full of these.
inline constexpr std::uint32_t typical_frame = 1082;

constexpr double packets_per_second(std::uint64_t bits_per_second) {
    constexpr std::uint32_t fcs_preamble_and_gap = 24;
    return static_cast<double>(bits_per_second) / (8.0 * (typical_frame + fcs_preamble_and_gap));
}

/// Capabilities, locked memory, memory, huge pages and CPUs. `targets` are captured at once.
void check_host(const Options& options, const std::vector<Target>& targets, Checklist& list);
/// Link layer, link, MTU, bond, NUMA, and a trial capture. Returns whether that worked.
bool check_interface(const Options& options, const Target& target, Checklist& list);
/// Writes a nameless file beside -w, for about a second. `bits_per_second` is 0 if it is unknown.
void check_output(const Options& options, std::uint64_t bits_per_second, Checklist& list);

}  // namespace rdmascope::extcap::health
