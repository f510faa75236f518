// The three jobs of mkcapture.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/frames.hpp"
#include "tests/support/pcap_file.hpp"

namespace rdmascope::testing {

struct Traffic {
    std::uint64_t packets = 1'000'000;
    std::uint64_t connections = 64;
    std::uint64_t hosts = 16;
    std::uint64_t mtu = 1024;
    /// Packets in a message.
    std::uint64_t message = 4;
    /// Messages after which a connection gives way to a new one; 0 for never.
    std::uint64_t lifetime = 0;
    /// How many different first PSNs and UDP source ports the connections choose from.
    std::uint64_t psns = 1 << 24;
    std::uint64_t ports = 1 << 14;
    std::uint64_t snap = 128;
    std::uint64_t seed = 1;
    double loss = 0;
};

/// Writes Ethernet frames back to back at 100 Gb/s.
class Link {
public:
    Link(const std::string& path, std::uint32_t snap) : file_(path, 1), snap_(snap == 0 ? ~0U : snap) {}

    void send(const Draft& draft) { send(frame_, encode(draft, frame_, snap_)); }
    void send(const Bytes& frame, std::uint32_t wire_length) {
        file_.write(time_, frame, wire_length);
        time_ += (wire_length + 24) * 8 / 100;
        ++packets_;
    }
    void shift_clock(std::int64_t nanoseconds) { time_ += nanoseconds; }
    std::uint64_t packets() const { return packets_; }
    void close() { file_.close(); }

private:
    PcapFile file_;
    Bytes frame_;
    std::uint32_t snap_;
    std::int64_t time_ = 1'700'000'000'000'000'000;
    std::uint64_t packets_ = 0;
};

/// Returns what the capture holds, as JSON.
std::string generate(const Traffic& traffic, const std::string& path);

std::vector<std::string> hostile_kinds();
void generate_hostile(const std::string& kind, const Traffic& traffic, const std::string& path);

std::vector<std::string> rewrite_forms();
void rewrite(const std::vector<std::string>& forms, const std::string& input, const std::string& output);

/// Reads and writes in turn, with a quarter as many commands as packets. The 21st takes 0.8 s, and two writes
/// fail. All user data is 0xdd.
void generate_storage(const std::string& name, const Traffic& traffic, const std::string& path);

}  // namespace rdmascope::testing
