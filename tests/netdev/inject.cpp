// Sends a capture's frames out of an interface, for tests and benchmarks in a network namespace of their own.
#include <linux/if_packet.h>
#include <net/if.h>
#include <pcap/pcap.h>
#include <sys/socket.h>

#include <array>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "tests/support/options.hpp"

namespace {

using Frame = std::vector<std::uint8_t>;

constexpr const char* usage = "inject [--count FRAMES] [--pps RATE] INTERFACE CAPTURE";
constexpr std::size_t burst = 64;

std::vector<Frame> read_frames(const std::string& path) {
    std::array<char, PCAP_ERRBUF_SIZE> error{};
    const std::unique_ptr<pcap_t, void (*)(pcap_t*)> file(pcap_open_offline(path.c_str(), error.data()),
                                                          pcap_close);
    if (!file) throw std::runtime_error(error.data());
    std::vector<Frame> frames;
    pcap_pkthdr* header = nullptr;
    const std::uint8_t* data = nullptr;
    while (pcap_next_ex(file.get(), &header, &data) == 1) {
        frames.emplace_back(data, data + header->caplen).resize(header->len);
    }
    if (frames.empty()) throw std::runtime_error(path + " is empty");
    return frames;
}

int open_socket(const std::string& interface) {
    const int descriptor = socket(AF_PACKET, SOCK_RAW, 0);
    const sockaddr_ll address{.sll_family = AF_PACKET,
                              .sll_ifindex = static_cast<int>(if_nametoindex(interface.c_str()))};
    if (descriptor < 0 ||
        bind(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
        throw std::system_error(errno, std::generic_category(), interface);
    }
    return descriptor;
}

/// Goes round the frames until `count` have been sent.
void send_frames(int descriptor, std::vector<Frame>& frames, std::uint64_t count, double pps) {
    const auto start = std::chrono::steady_clock::now();
    std::array<iovec, burst> buffers{};
    std::array<mmsghdr, burst> messages{};
    for (std::uint64_t sent = 0; sent < count;) {
        const std::size_t size = std::min<std::uint64_t>(burst, count - sent);
        for (std::size_t i = 0; i < size; ++i) {
            Frame& frame = frames[(sent + i) % frames.size()];
            buffers[i] = {frame.data(), frame.size()};
            messages[i].msg_hdr = {.msg_iov = &buffers[i], .msg_iovlen = 1};
        }
        const int taken = sendmmsg(descriptor, messages.data(), size, 0);
        if (taken < 0 && errno != ENOBUFS) throw std::system_error(errno, std::generic_category(), "send");
        sent += std::max(taken, 0);
        if (pps > 0) std::this_thread::sleep_until(start + std::chrono::duration<double>(sent / pps));
    }
}

}  // namespace

int main(int argc, char** argv) {
    using namespace rdmascope::testing;
    return run_tool(usage, [&] {
        std::uint64_t count = 0;
        double pps = 0;
        const auto arguments = parse_options(argc, argv, {{"count", &count}, {"pps", &pps}});
        if (arguments.size() != 2) throw std::invalid_argument("give an interface and a capture");
        std::vector<Frame> frames = read_frames(arguments[1]);
        send_frames(open_socket(arguments[0]), frames, count == 0 ? frames.size() : count, pps);
        return 0;
    });
}
