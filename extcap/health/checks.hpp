// The parts of --doctor.
#pragma once

#include <optional>
#include <string>

#include "capture/verbs/devices.hpp"
#include "extcap/health/checklist.hpp"
#include "extcap/options.hpp"

namespace rdmascope::extcap::health {

/// What one -i stands for.
struct Interface {
    std::string name;
    std::optional<capture::verbs::Port> port;
    /// -i named the network interface, and not the RDMA port that may run on it.
    bool by_netdev = false;

    bool is_sniffed() const { return port && !by_netdev && port->method == capture::verbs::Method::sniffer; }
};

/// A full packet at the RDMA MTU of 1,024. Rates are judged for a link that is full of these.
inline constexpr std::uint32_t typical_frame = 1082;

constexpr double packets_per_second(std::uint64_t bits_per_second) {
    constexpr std::uint32_t fcs_preamble_and_gap = 24;
    return static_cast<double>(bits_per_second) / (8.0 * (typical_frame + fcs_preamble_and_gap));
}

/// Capabilities, locked memory, memory, huge pages and CPUs. `interfaces` are captured at once.
void check_host(const Options& options, const std::vector<Interface>& interfaces, Checklist& list);
/// Link layer, link, MTU, bond, NUMA, and a trial capture. Returns whether that worked.
bool check_interface(const Options& options, const Interface& interface, Checklist& list);
/// Writes a nameless file beside -w, for about a second. `bits_per_second` is 0 if it is unknown.
void check_output(const Options& options, std::uint64_t bits_per_second, Checklist& list);

}  // namespace rdmascope::extcap::health
