// Writes a story's packets, as a capture point near the senders would see them.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "tests/model/scenario.hpp"
#include "tests/support/other_frames.hpp"
#include "tests/support/random.hpp"

namespace rdmascope::model {

inline constexpr Nanoseconds second = 1000 * millisecond;

/// One connection. Its requests go from `sender` to the peer.
struct Qp {
    testing::Sender sender;
    /// The next PSN and the count of completed messages, for its own requests and for the peer's.
    std::uint32_t psn = 0;
    std::uint32_t msn = 0;
    std::uint32_t peer_psn = 0;
    std::uint32_t peer_msn = 0;

    std::uint8_t dscp = 26;
    std::uint8_t hop_limit = 64;
    std::uint16_t p_key = 0xffff;
    std::optional<std::uint16_t> vlan;
    std::uint8_t priority = 0;
    std::uint32_t vni = 0;
    bool has_untagged_answers = false;

    testing::Sender peer() const { return sender.peer(); }
    /// The peer's view of the same connection.
    Qp reversed() const;
};

struct StagedFrame {
    Nanoseconds time;
    testing::Bytes bytes;
    /// Bytes at its end that a capture of headers leaves out.
    std::uint32_t payload = 0;
};

class Stage {
public:
    /// The seed chooses the fabric, the round trip and the QP timeout.
    explicit Stage(std::uint64_t seed);

    /// A new connection from host 1 to host 2, with random PSNs and a port of its own.
    Qp& open();
    /// CM's three messages. The REP announces the limits for the caller's requests.
    void connect(Qp& qp, const testing::ConnectParameters& parameters = {});

    /// The frame as the connection's hosts send it.
    testing::Bytes frame_of(const Qp& qp, const testing::Draft& draft) const;
    void send(const Qp& qp, const testing::Draft& draft);
    void send(const Qp& qp, const std::vector<testing::Draft>& drafts);
    /// A round trip later.
    void answer(const Qp& qp, const testing::Draft& draft);
    void add(testing::Bytes frame);
    void wait(Nanoseconds time) { now += time; }
    /// The capture goes on for so long, with no RDMA.
    void idle(Nanoseconds time);

    /// WRITEs that are each acknowledged.
    void work(Qp& qp, std::int64_t messages, std::uint32_t length = 512);
    /// One WRITE is lost beyond the capture point, and sent again after the NAK. Returns that packet.
    testing::Draft lose_one(Qp& qp, std::uint32_t length = 512);
    /// Sends the packets, and again each time that the timer runs out. Calls `after` following each try.
    void try_in_vain(const Qp& qp, const std::vector<testing::Draft>& drafts,
                     const std::function<void()>& after = {});

    Nanoseconds timeout() const { return Nanoseconds{4096} << timeout_exponent; }
    /// "192.0.2.1" or "2001:db8::1".
    std::string address(std::uint32_t host) const;
    /// In the order of time.
    std::vector<StagedFrame> frames() &&;

    testing::Random random;
    testing::Fabric fabric;
    Nanoseconds round_trip;
    int timeout_exponent;
    Nanoseconds now = 1'700'000'000'000'000'001;

private:
    std::deque<Qp> qps_;
    std::vector<StagedFrame> frames_;
};

}  // namespace rdmascope::model
