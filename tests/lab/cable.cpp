// The link between the two guests. It harms the RoCE packets that it is told to, and logs every one.
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "tests/support/options.hpp"
#include "tests/support/put.hpp"

namespace {

using namespace rdmascope::testing;

constexpr const char* usage = R"(Usage: lab-cable [OPTION...]
Carries frames between QEMU's datagram sockets in the current folder: from cable1 to nic2, and from cable2 to nic1.
Prints a line of JSON for each RoCE packet. HOST:PSN is the first packet that host 1 or 2 sends with that PSN.
  --drop HOST:PSN      --copy HOST:PSN      --corrupt HOST:PSN
  --delay HOST:PSN     holds it behind the host's next two
  --cut HOST:PSN       drops it, and every RoCE packet after it
  --mtu BYTES          drops longer RoCE frames
)";

constexpr std::size_t bth = 42;

sockaddr_un address_of(const std::string& path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    return address;
}

/// One direction.
class Strand {
public:
    explicit Strand(int host)
        : socket_(socket(AF_UNIX, SOCK_DGRAM, 0)), to_(address_of("nic" + std::to_string(3 - host))) {
        const sockaddr_un own = address_of("cable" + std::to_string(host));
        if (bind(socket_, reinterpret_cast<const sockaddr*>(&own), sizeof own) != 0) fail("bind");
    }
    ~Strand() { close(socket_); }
    Strand(const Strand&) = delete;
    Strand& operator=(const Strand&) = delete;

    int descriptor() const { return socket_; }

    Bytes receive() const {
        Bytes frame(65536);
        const ssize_t length = recv(socket_, frame.data(), frame.size(), 0);
        if (length < 0) fail("recv");
        frame.resize(length);
        return frame;
    }

    void forward(const Bytes& frame) {
        send(frame);
        if (!held_.empty() && ++overtaken_by_ == 2) send(std::exchange(held_, {}));
    }

    void hold(const Bytes& frame) {
        held_ = frame;
        overtaken_by_ = 0;
    }

    void send(const Bytes& frame) const {
        if (sendto(socket_, frame.data(), frame.size(), 0, reinterpret_cast<const sockaddr*>(&to_),
                   sizeof to_) < 0)
            fail("send");
    }

private:
    [[noreturn]] static void fail(const char* step) {
        throw std::system_error(errno, std::generic_category(), step);
    }

    int socket_;
    sockaddr_un to_;
    Bytes held_;
    int overtaken_by_ = 0;
};

struct Faults {
    /// By action, the packets that are still to come.
    std::map<std::string, std::vector<std::string>> planned;
    std::uint64_t mtu = 65536;
    bool cut = false;

    std::string action_for(const std::string& packet, std::size_t length) {
        cut = cut || std::erase(planned["cut"], packet) > 0;
        if (cut || length > mtu) return "drop";
        for (auto& [action, packets] : planned) {
            if (std::erase(packets, packet) > 0) return action;
        }
        return "pass";
    }
};

void carry(int host, Strand& strand, Faults& faults) {
    Bytes frame = strand.receive();
    const bool is_roce = frame.size() >= bth + 16 && get(&frame[12], 2) == 0x0800 && frame[23] == 17 &&
                         get(&frame[36], 2) == 4791;
    if (!is_roce) {
        strand.send(frame);
        return;
    }
    const std::uint64_t psn = get(&frame[bth + 9], 3);
    const std::string action =
        faults.action_for(std::to_string(host) + ':' + std::to_string(psn), frame.size());
    std::printf("{\"from\": %d, \"opcode\": %d, \"qpn\": %lu, \"psn\": %lu, \"action\": \"%s\"}\n", host,
                frame[bth], get(&frame[bth + 5], 3), psn, action.c_str());
    std::fflush(stdout);
    if (action == "corrupt") frame[frame.size() - 5] ^= 1;
    if (action == "copy") strand.send(frame);
    if (action == "delay") {
        strand.hold(frame);
    } else if (action != "drop") {
        strand.forward(frame);
    }
}

int run(int argc, char** argv) {
    Faults faults;
    std::vector<Option> options{{"mtu", &faults.mtu}};
    for (const char* action : {"drop", "copy", "corrupt", "delay", "cut"})
        options.push_back({action, &faults.planned[action]});
    if (!parse_options(argc, argv, options).empty()) throw std::invalid_argument("wrong arguments");
    std::array<Strand, 2> strands{Strand(1), Strand(2)};
    std::array<pollfd, 2> waiting{{{strands[0].descriptor(), POLLIN}, {strands[1].descriptor(), POLLIN}}};
    while (poll(waiting.data(), waiting.size(), -1) > 0) {
        for (int i = 0; i < 2; ++i) {
            if (waiting[i].revents != 0) carry(i + 1, strands[i], faults);
        }
    }
    throw std::system_error(errno, std::generic_category(), "poll");
}

}  // namespace

int main(int argc, char** argv) {
    return run_tool(usage, [&] { return run(argc, argv); });
}
