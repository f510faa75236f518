// rdmadump's command line, for people and for Wireshark.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "capture/format/reader.hpp"
#include "capture/output/rotation.hpp"
#include "capture/verbs/sniffer.hpp"
#include "extcap/anonymize/options.hpp"
#include "extcap/print/packet_line.hpp"
#include "extcap/select/cut_options.hpp"
#include "extcap/select/trigger.hpp"

namespace rdmascope::extcap {

inline constexpr int exit_failed = 1;
inline constexpr int exit_usage = 2;

inline constexpr std::size_t default_buffer_kib = 512 << 10;
/// Wireshark takes about three seconds to read this much. More would only put it further behind.
inline constexpr std::size_t default_extcap_buffer_kib = 32 << 10;
/// With no file to write, only a burst has to fit.
inline constexpr std::size_t default_fileless_buffer_kib = 64 << 10;
/// For each queue.
inline constexpr std::size_t smallest_buffer_kib = 1024;
inline constexpr const char* replay_interface = "rdma-replay";

enum class Action : std::uint8_t {
    capture,
    list_ports,
    doctor,
    self_test,
    extcap_interfaces,
    extcap_dlts,
    extcap_config,
    extcap_check_filter,
};

struct Options {
    Action action = Action::capture;
    std::vector<std::string> interfaces;
    /// Empty for a live capture.
    std::string input;
    std::string output;
    capture::FileFormat format = capture::FileFormat::pcapng;
    capture::RotationOptions rotation;
    std::string stats_path;
    std::string events_path;
    std::string metrics_path;
    LineStyle line_style;
    AnonymizeOptions anonymize;

    CutOptions cut;
    std::vector<std::uint32_t> qpns;
    TriggerOptions trigger;

    std::optional<std::uint64_t> count;
    std::optional<std::chrono::nanoseconds> duration;
    /// For each interface.
    std::size_t buffer_bytes = 0;
    bool memory_first = false;
    bool promiscuous = true;
    /// For each interface.
    std::uint32_t queues = 1;
    bool direct = true;
    bool mirror = false;
    /// For the polling threads, in the order of the interfaces and their queues.
    std::vector<int> cpus;
    bool quiet = false;

    /// Wireshark started us: `output` is its pipe.
    bool extcap = false;
    std::string control_in;
    std::string control_out;
    /// In Wireshark's dialog, what is wrong with a setting can be told only once the pipe is open.
    std::string refusal;

    bool is_live() const { return input.empty(); }
    bool watches() const { return !events_path.empty() || !metrics_path.empty(); }
    bool prints() const { return output.empty() && !watches(); }
    /// Whether every packet is analysed before it is written.
    bool analyses() const { return trigger.enabled || watches(); }
    capture::verbs::SnifferOptions sniffer() const {
        return {{cut.bytes_needed(), promiscuous}, queues, direct, mirror, !cpus.empty()};
    }
    /// For the analysis. A live capture has the ICRC of data packets only with -s 0.
    wire::Parser trigger_parser() const {
        return cut.parser(!input.empty() || trigger.flags.has(analysis::Flag::bad_icrc) ||
                          ((trigger.faults || watches() || prints()) && cut.snap_length == 0U));
    }
};

/// An exit status instead, once it has printed the help, the version or what is wrong.
std::variant<Options, int> parse_options(int argc, const char* const* argv);

/// Throws if the options need an adapter's queues, which a network interface lacks.
void require_one_queue(const std::string& netdev, const Options& options);

std::string host_name();

}  // namespace rdmascope::extcap
