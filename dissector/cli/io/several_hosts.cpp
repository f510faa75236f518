#include "dissector/cli/io/several_hosts.hpp"

#include "dissector/cli/io/frame_reader.hpp"

namespace rdmascope::cli {
namespace {

/// The one host that sends or gets each of the file's first packets, if it has several peers.
std::optional<wire::Address> find_own_host(const InputFile& file, const wire::Parser& parser) {
    constexpr std::size_t enough_packets = 10'000;
    if (!file.size) return std::nullopt;
    FrameReader reader({&file, 1}, parser, 1, "Looking for the host");
    std::vector<wire::Address> hosts;
    std::size_t packets = 0;
    while (packets < enough_packets && reader.next()) {
        for (const analysis::Frame& frame : reader.parse()) {
            const wire::Packet& packet = frame.packet;
            if (packet.content != wire::Content::transport) continue;
            if (packets++ == 0) hosts = {packet.source, packet.destination};
            std::erase_if(hosts, [&](const wire::Address& host) {
                return host != packet.source && host != packet.destination;
            });
            if (hosts.empty()) return std::nullopt;
        }
    }
    return hosts.size() == 1 ? std::optional(hosts.front()) : std::nullopt;
}

/// Rotated files follow each other in time, and name one host.
bool cannot_follow(const FileSummary& earlier, const FileSummary& later) {
    if (!earlier.host.empty() && !later.host.empty()) return earlier.host != later.host;
    return earlier.first_time && later.first_time &&
           analysis::elapsed(*later.first_time, earlier.last_time) >
               analysis::elapsed(*earlier.first_time, earlier.last_time) / 4;
}

}  // namespace

bool are_of_several_hosts(std::span<const InputFile> files, const CaptureSummary& capture,
                          const wire::Parser& parser) {
    if (files.size() < 2) return false;
    if (std::ranges::adjacent_find(capture.files, cannot_follow) != capture.files.end()) return true;
    if (std::ranges::none_of(capture.files, &std::string::empty, &FileSummary::host)) return false;
    // Clocks that disagree can hide the overlap. A mirror's file may show one host by chance, but not all
    // of its files do, each with another.
    std::vector<wire::Address> hosts;
    for (const InputFile& file : files) {
        const std::optional<wire::Address> host = find_own_host(file, parser);
        if (!host || std::ranges::count(hosts, *host) != 0) return false;
        hosts.push_back(*host);
    }
    return true;
}

}  // namespace rdmascope::cli
