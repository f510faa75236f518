// --trigger counter:NAME.
#pragma once

#include <string>
#include <vector>

#include "capture/verbs/devices.hpp"

namespace rdmascope::extcap {

class CounterWatch {
public:
    /// Throws if none of the ports has one of the counters.
    CounterWatch(const std::vector<capture::verbs::Port>& ports, const std::vector<std::string>& names);

    /// "packet_seq_err on mlx5_0:1 rose by 3" for each that has risen since the last call.
    std::vector<std::string> risen();

private:
    struct Counter {
        capture::verbs::Port port;
        std::string name;
        std::uint64_t value = 0;
    };
    std::vector<Counter> counters_;
};

}  // namespace rdmascope::extcap
