// How much data a host has put on its link, and how fast that link has shown itself to be.
#pragma once

#include "dissector/analysis/time.hpp"

namespace rdmascope::analysis {

struct WireLoad {
    /// Ethernet's header, FCS, preamble and gap.
    static constexpr std::uint32_t framing = 38;

    Nanoseconds last_packet = 0;
    std::uint64_t bytes = 0;
    /// An adapter sends the packets of one message as fast as it can: a train. These are the sums over
    /// trains.
    Nanoseconds train_time = 0;
    std::uint64_t train_bytes = 0;

    [[gnu::always_inline]] void note(Nanoseconds now, std::uint32_t network_length) {
        last_packet = now;
        bytes += network_length + framing;
    }
    /// Once the speed is well known, a sample of the trains is enough.
    bool wants_train() const {
        constexpr std::uint64_t enough = 4 << 20;
        return train_bytes < enough;
    }
    /// Before note(). A stamp may be of a packet's start, so a short last packet counts with the
    /// `full_length`.
    void note_train(Nanoseconds now, std::uint32_t full_length) {
        train_time = add_time(train_time, elapsed(last_packet, now));
        train_bytes += full_length + framing;
    }
    void break_train(Nanoseconds now) { last_packet = now; }
    /// How long the link needs for so many bytes. 0 while that is unknown.
    Nanoseconds time_for(std::uint64_t count) const {
        if (train_bytes == 0) return 0;
        const double time =
            static_cast<double>(count) / static_cast<double>(train_bytes) * static_cast<double>(train_time);
        return time < static_cast<double>(latest_time) ? static_cast<Nanoseconds>(time) : latest_time;
    }
};

}  // namespace rdmascope::analysis
