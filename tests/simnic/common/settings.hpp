// What the environment asks of the software adapter. README.md describes each variable.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rdmascope::simnic {

inline constexpr std::uint64_t never = std::numeric_limits<std::uint64_t>::max();

inline constexpr std::uint32_t most_host_pairs = 1024;

enum class Sniffer { none, shared, exclusive, undefined };

/// Hosts that differ from the usual one. README.md describes each.
enum class HostKind { usual, container, large_pages, switchdev, bond, without_flows };

/// What one family of adapters can do.
struct Profile {
    std::string_view name;
    std::string_view device_prefix;
    std::string_view driver;
    std::uint32_t vendor_id;
    std::uint32_t part_id;
    bool infiniband;
    Sniffer sniffer;
    bool null_mr;
    bool wallclock;
    /// 0 where the provider has no extended CQ.
    std::uint32_t clock_khz;
    std::uint64_t timestamp_mask;
    std::uint32_t max_qp_wr;
    bool has_out_of_buffer;
    bool length_error_is_fatal;
    /// Neither the transport nor the link layer is specified.
    bool own_transport;
};

struct TrafficSettings {
    std::string replay;
    double gbps;
    std::uint32_t frame;
    std::uint64_t packets;
    std::uint32_t connections;
    /// Pairs of hosts.
    std::uint32_t hosts;
    /// In messages. 0 is for ever.
    std::uint64_t lifetime;
    std::uint32_t qp_numbers;
    std::uint64_t nak_every;
    std::uint64_t oversize_every;
    bool infiniband;
};

/// What only the model in tests/mlx5 honours.
struct ModelSettings {
    bool backpressure;
    bool sniffer_rss;
    /// -1 for any.
    int cpu;
    std::uint64_t error_every;
    std::uint8_t error_syndrome;
    std::uint64_t stall_at;
    std::uint64_t stall_frames;
};

struct Settings {
    Profile profile;
    std::vector<std::string> devices;
    TrafficSettings traffic;
    std::string report;
    std::int64_t delay;

    HostKind host;
    std::string qps;
    std::string netdev;
    std::uint32_t mtu;
    int numa_node;
    std::uint32_t max_wr;
    bool check_privileges;
    bool link_down;

    std::uint64_t flap_at;
    std::int64_t flap_duration;
    std::uint64_t fatal_at;
    std::string fatal;

    std::uint32_t counter_start;
    bool counter_stuck;
    std::vector<std::string> missing_counters;
    std::vector<std::string> rising_counters;
    std::uint64_t rise_every;

    double drift_ppm;
    std::int64_t clock_skew;
    std::uint64_t clock_start;
    bool real_time_only;

    ModelSettings model;
};

/// Reads the environment, and ends the process on a value that makes no sense.
Settings read_settings();

/// The failures that SIMNIC_FAIL asks for.
class Faults {
public:
    Faults();
    /// The errno with which this call of `verb` must fail, or 0.
    int take(std::string_view verb);

private:
    struct Fault {
        std::string verb;
        int error;
        std::uint64_t times;
    };
    std::vector<Fault> faults_;
};

/// For what would hang, crash or corrupt memory on a real adapter: says so and aborts.
[[noreturn]] void misuse(std::string_view what);

}  // namespace rdmascope::simnic
