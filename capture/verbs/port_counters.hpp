// A port's counters. They need no privileges.
#pragma once

#include <mutex>

#include "capture/verbs/devices.hpp"
#include "capture/verbs/private_counter.hpp"

namespace rdmascope::capture::verbs {

/// Those in the port's hw_counters and counters that tell of errors or congestion.
format::Counters read_error_counters(const Port& port);
/// Any one of them.
std::optional<std::uint64_t> read_counter(const Port& port, std::string_view name);

/// The port's out_of_buffer without the sniffer's own drops. The kernel adds each private counter to the
/// port's.
class OthersDrops {
public:
    OthersDrops(Port port, PrivateCounter own) : port_(std::move(port)), own_(std::move(own)) {}

    /// For any thread. While the sniffer drops, the two cannot be read at one moment, and the last value
    /// stays.
    std::optional<std::uint64_t> read();

private:
    Port port_;
    PrivateCounter own_;
    std::mutex mutex_;
    std::optional<std::uint64_t> last_;
};

}  // namespace rdmascope::capture::verbs
