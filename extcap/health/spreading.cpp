#include "extcap/health/spreading.hpp"

#include <fmt/core.h>

#include <boost/endian/conversion.hpp>

#include <thread>

#include "capture/verbs/flow_rules.hpp"
#include "dissector/analysis/wording/units.hpp"

namespace rdmascope::extcap::health {
namespace {

using capture::verbs::IpVersion;

/// The queue that the hash of the two addresses names.
std::uint32_t hashed_queue(const wire::Address& one, const wire::Address& other) {
    std::vector<std::uint8_t> addresses;
    for (const wire::Address& address : {one, other}) {
        std::array<std::uint8_t, 16> bytes{};
        boost::endian::store_big_u64(bytes.data(), address.high);
        boost::endian::store_big_u64(bytes.data() + 8, address.low);
        addresses.insert(addresses.end(), address.is_ipv4() ? bytes.end() - 4 : bytes.begin(), bytes.end());
    }
    return capture::verbs::rss_hash(addresses) % trial_queues;
}

}  // namespace

Spreading observe_spreading(capture::verbs::Sniffer& sniffer, const wire::Parser& parser,
                            std::chrono::duration<double> duration) {
    using Clock = std::chrono::steady_clock;
    constexpr std::size_t most_pairs = 10'000;
    // Ethernet with two VLAN tags, IPv6 and UDP.
    constexpr std::uint32_t longest_untunnelled = 22 + 40 + 8;
    const std::vector<capture::PacketQueue*> queues = sniffer.queues();
    Spreading seen;
    wire::Packet packet;
    for (const auto end = Clock::now() + duration; Clock::now() < end && seen.size() < most_pairs;) {
        bool is_idle = true;
        for (std::size_t queue = 0; queue < queues.size(); ++queue) {
            for (const capture::Record& record : queues[queue]->next()) {
                is_idle = false;
                // The adapter hashes the outer header, so a tunnel's packets tell nothing.
                if (parser.parse(wire::LinkType::ethernet, record.data, packet) == wire::Content::transport &&
                    packet.network == wire::Network::roce_v2 && packet.bth_offset <= longest_untunnelled)
                    seen[std::minmax(packet.source, packet.destination)].set(queue);
            }
        }
        if (is_idle) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    sniffer.stop();
    return seen;
}

void judge_spreading(const Spreading& seen, const capture::verbs::Port& port,
                     const capture::verbs::SnifferOptions& options, Checklist& list) {
    const bool hashes_ipv4 = capture::verbs::spread_version(port) == IpVersion::v4;
    std::bitset<trial_queues> used;
    std::size_t split = 0, misplaced = 0, off_first = 0;
    for (const auto& [hosts, queues] : seen) {
        used |= queues;
        split += queues.count() > 1 ? 1 : 0;
        if (!options.mirror && hosts.first.is_ipv4() != hashes_ipv4) continue;
        const std::uint32_t expected = hashed_queue(hosts.first, hosts.second);
        misplaced += queues.test(expected) ? 0 : 1;
        off_first += expected != 0 ? 1 : 0;
    }
    const auto add = [&](Status status, std::string_view remark) {
        list.add(
            status, "queues",
            fmt::format("{} of hosts came through {} of {} queues. {}",
                        analysis::format_count(seen.size(), "pair"), used.count(), trial_queues, remark));
    };
    if (split != 0) {
        add(Status::warning,
            "Packets between the same two hosts took different queues: do not use --queues.");
    } else if (used.count() > 1) {
        add(Status::ok, "The firmware spreads these packets, so --queues works.");
    } else if (off_first != 0 && misplaced == 0) {
        add(Status::ok, "That is the queue which their hash names, so --queues works with more hosts.");
    } else if (misplaced != 0) {
        add(Status::note, options.mirror
                              ? "The firmware does not spread these packets, so --queues gains nothing."
                              : "The firmware does not spread sniffed packets, so --queues helps "
                                "only with --mirror.");
    } else {
        add(Status::note,
            "It takes traffic between more hosts to tell whether the firmware spreads packets.");
    }
}

}  // namespace rdmascope::extcap::health
