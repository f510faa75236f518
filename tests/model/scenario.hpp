// Everything that a seed decides before a run: the endpoints, their work, the link and the capture.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/frames.hpp"

namespace rdmascope::model {

using Nanoseconds = std::int64_t;
inline constexpr Nanoseconds millisecond = 1'000'000;
inline constexpr Nanoseconds never = std::numeric_limits<Nanoseconds>::max();

/// A PSN counted from its requester's first, so it never wraps.
using Position = std::int64_t;

enum class Verb : std::uint8_t { send, write, read, atomic };

/// How an adapter breaks the protocol, once.
enum class Misdeed : std::uint8_t {
    none,
    /// A SEND follows the WRITE, with the PSN of the WRITE's last packet.
    psn_reuse,
    /// The responder follows the WRITE's ACK with one for a PSN millions away.
    unexpected_ack,
    /// The WRITE's payload does not add up to the length in its RETH. The responder refuses it.
    bad_length,
    /// The WRITE begins with a Middle or Last packet. The responder refuses it.
    bad_opcode,
};

struct Message {
    Verb verb = Verb::write;
    Position first = 0;
    /// The PSNs that it uses.
    std::uint32_t packets = 1;
    std::uint32_t length = 0;
    Nanoseconds posted = 0;
    bool immediate = false;
    /// How often the responder finds no receive buffer for it.
    int refusals = 0;
    bool wrong_key = false;
    Misdeed misdeed = Misdeed::none;
    /// The host posted it after a silence of this connection alone.
    bool ends_stall = false;

    Position end() const { return first + packets; }
    bool fetches() const { return verb == Verb::read || verb == Verb::atomic; }
};

/// What one end of a connection asks of the other.
struct Work {
    testing::Sender sender;
    std::uint32_t first_psn = 0;
    std::vector<Message> messages;

    Position end() const { return messages.empty() ? 0 : messages.back().end(); }
    std::size_t index_at(Position position) const;
    const Message& at(Position position) const { return messages[index_at(position)]; }
};

enum class CmAnswer : std::uint8_t { accept, reject, none };

struct Connection {
    /// By host.
    std::array<Work, 2> work;
    bool uses_cm = false;
    /// The REQs that are lost before one is answered, or before the sender gives up.
    int lost_cm_requests = 0;
    CmAnswer cm_answer = CmAnswer::accept;
    /// It starts when all connections of earlier waves have ended. They are listed by wave.
    std::size_t wave = 0;
    /// The connection that had its QP numbers last.
    std::optional<std::size_t> predecessor;
    /// Its PSNs may lie anywhere, so only a response is sure to show that it is new.
    bool may_look_old = false;
};

enum class Recovery : std::uint8_t {
    go_back_n,
    /// The responder keeps what follows a hole and NAKs the hole; only that is resent.
    selective_repeat,
    /// Both ends keep what follows a hole and say nothing; only the timer mends it.
    out_of_order_placement,
};

enum class IpIds : std::uint8_t { zero, per_host, per_qp };

/// How both adapters behave.
struct Adapter {
    Recovery recovery = Recovery::go_back_n;
    IpIds ip_ids = IpIds::zero;
    /// Between two packets that a host sends.
    Nanoseconds spacing = 0;
    Nanoseconds timeout = 0;
    /// The timeout doubles with each retry.
    bool adaptive = false;
    int retry_count = 7;
    std::size_t queue_depth = 1;
    int fetch_depth = 1;
    Position packet_window = 128;
    /// Asks for an ACK at every nth packet of a message, as well as at its last.
    std::uint32_t ack_interval = 64;
    /// One ACK for this many that were asked for, or after `ack_delay`.
    int coalesce = 1;
    Nanoseconds ack_delay = 0;
    std::uint8_t rnr_timer = 1;
    /// Goes back to the first packet of a SEND or WRITE, not to the one that is missing.
    bool resends_whole_messages = false;
    /// Soft-RoCE acknowledges each repeated packet, follows an RNR NAK with a sequence NAK, and starts the
    /// answer to a resumed READ with a Middle packet.
    bool soft_roce = false;
    bool port_per_packet = false;
};

/// Flow control stops all that one host sends.
struct Pause {
    int host = 0;
    /// When the first pause frame arrives, and the one that lets the host go on.
    Nanoseconds from = 0;
    Nanoseconds to = 0;
    /// PFC, or else 802.3x.
    bool per_priority = true;
};

/// Chances are per packet, and each fault strikes on either side of the capture point.
struct Link {
    Nanoseconds round_trip = 0;
    /// Keeps the order of packets, unless `sprays`.
    Nanoseconds jitter = 0;
    bool sprays = false;
    double loss = 0;
    /// The chance that the packet after a lost one is lost too.
    double burst = 0;
    double delay = 0;
    double copy = 0;
    double corruption = 0;
    double congestion = 0;
    Nanoseconds outage_from = never;
    Nanoseconds outage_to = never;
    std::uint32_t largest_payload = 4096;
    /// The host on whose side of the capture point outages and the size limit are.
    int broken_side = 0;
    /// In the order of time.
    std::vector<Pause> pauses;
    /// The first host's requests that are lost when they are first sent, whatever chance says.
    std::vector<Position> doomed;
};

struct Tap {
    /// From 0 at the first host to 1 at the second.
    double place = 0;
    /// The share of the packets that pass before the capture starts, and after it stops.
    double skipped_head = 0;
    double skipped_tail = 0;
    double miss = 0;
    double miss_burst = 0;
    std::array<bool, 2> sees_host{true, true};
    bool mirrors_twice = false;
    bool headers_only = false;
    Nanoseconds resolution = 1;
    /// By host: how late its packets are stamped. The capture is in the order of the stamps.
    std::array<Nanoseconds, 2> lag{};
    /// Keeps only every nth packet. A random sample is a high chance to `miss`.
    std::size_t stride = 1;

    bool one_sided() const { return !sees_host[0] || !sees_host[1]; }
    bool misses() const { return miss > 0 || stride > 1; }
    bool keeps_time() const { return lag[0] == lag[1] && resolution < millisecond; }
    /// Has every packet of both directions from the start, once, and at its time.
    bool complete() const {
        return skipped_head == 0 && !misses() && !one_sided() && !mirrors_twice && keeps_time();
    }
};

struct Scenario {
    std::uint64_t seed = 0;
    testing::Fabric fabric = testing::Fabric::ipv4;
    Adapter adapter;
    Link link;
    Tap tap;
    std::vector<Connection> connections;
    /// The least silence between two waves of connections.
    Nanoseconds idle = 0;
    /// A word for each choice that is not the plainest, for people and for picking runs.
    std::vector<std::string> traits;
};

using Traits = std::vector<std::string_view>;

/// An ordinary run. The seed decides each trait that is in neither list.
Scenario draw_scenario(std::uint64_t seed, const Traits& with, const Traits& without);

}  // namespace rdmascope::model
