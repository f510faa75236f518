// Large captures of RC WRITEs. Each packet belongs to a connection picked at random, the worst case for
// caches.
#include <algorithm>
#include <optional>

#include "tests/support/mkcapture/mkcapture.hpp"
#include "tests/support/random.hpp"

namespace rdmascope::testing {
namespace {

/// Packets that a sender gets out before the answer to an earlier one passes.
constexpr std::uint64_t round_trip = 2;

/// Positions count packets from the connection's first.
struct Connection {
    Sender sender;
    std::uint32_t first_psn = 0;
    std::uint64_t next = 0;
    std::uint64_t frontier = 0;
    std::uint64_t acknowledged = 0;
    std::optional<std::uint64_t> lost;
    bool lost_before_capture = false;
};

class Generator {
public:
    Generator(const Traffic& traffic, const std::string& path)
        : traffic_(traffic), link_(path, traffic.snap), random_(traffic.seed) {}

    std::string run() {
        std::vector<Connection> connections;
        while (link_.packets() < traffic_.packets) {
            const bool all_open = connections.size() == traffic_.connections;
            if (!all_open) connections.push_back(open());
            Connection& connection =
                all_open ? connections[random_.below(connections.size())] : connections.back();
            if (connection.acknowledged == last_position_) connection = open();
            step(connection);
        }
        link_.close();
        const auto member = [](const char* name, std::uint64_t value) {
            return '"' + std::string(name) + "\": " + std::to_string(value);
        };
        return '{' + member("packets", link_.packets()) + ", " + member("connections", opened_) + ", " +
               member("nak_seq", naks_) + ", " + member("lost_before_capture", lost_before_) + ", " +
               member("lost_after_capture", naks_ - lost_before_) + ", " + member("retransmission", resent_) +
               '}';
    }

private:
    Connection open() {
        const std::uint32_t index = opened_++;
        const std::uint32_t host = index % traffic_.hosts;
        const std::uint32_t peer = (host + 1 + random_.below(traffic_.hosts - 1)) % traffic_.hosts;
        return {.sender = {.host = host + 1,
                           .qpn = 0x100 + 2 * index,
                           .peer_host = peer + 1,
                           .peer_qpn = 0x101 + 2 * index,
                           .mtu = static_cast<std::uint32_t>(traffic_.mtu),
                           .port = static_cast<std::uint16_t>(0xc000 | random_.next() % traffic_.ports)},
                .first_psn = static_cast<std::uint32_t>(random_.next() % traffic_.psns)};
    }

    void step(Connection& connection) {
        const std::uint64_t message_end = connection.acknowledged + traffic_.message;
        const Sender receiver = connection.sender.peer();
        if (connection.next >= std::min(message_end + round_trip, last_position_) &&
            connection.lost.value_or(message_end) >= message_end) {
            link_.send(
                receiver.ack(connection.first_psn + message_end - 1).msn(message_end / traffic_.message));
            connection.acknowledged = message_end;
        } else if (connection.lost && connection.next > *connection.lost + round_trip) {
            connection.next = *connection.lost;
            connection.lost.reset();
            link_.send(
                receiver.nak(connection.first_psn + connection.next).msn(connection.next / traffic_.message));
            ++naks_;
            lost_before_ += connection.lost_before_capture;
        } else {
            send_request(connection);
        }
    }

    void send_request(Connection& connection) {
        const std::uint64_t position = connection.next++;
        const bool is_new = position == connection.frontier;
        connection.frontier += is_new;
        resent_ += !is_new;
        // A loss at the very end would draw no NAK.
        const bool can_be_lost = connection.acknowledged > 0 && position + round_trip < last_position_;
        if (is_new && can_be_lost && !connection.lost && random_.chance(traffic_.loss)) {
            connection.lost = position;
            connection.lost_before_capture = random_.chance(0.5);
            if (connection.lost_before_capture) return;
        }
        const std::uint32_t index = position % traffic_.message;
        link_.send(connection.sender.write_part(connection.first_psn + position - index,
                                                traffic_.message * traffic_.mtu, index));
    }

    Traffic traffic_;
    Link link_;
    Random random_;
    /// One past a connection's last packet.
    std::uint64_t last_position_ = traffic_.lifetime == 0 ? UINT64_MAX : traffic_.lifetime * traffic_.message;
    std::uint32_t opened_ = 0;
    std::uint64_t naks_ = 0;
    std::uint64_t lost_before_ = 0;
    std::uint64_t resent_ = 0;
};

}  // namespace

std::string generate(const Traffic& traffic, const std::string& path) {
    return Generator(traffic, path).run();
}

}  // namespace rdmascope::testing
