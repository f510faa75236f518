// A packet socket with a TPACKET_V3 ring.
#include <arpa/inet.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <net/if_arp.h>
#include <poll.h>
#include <sys/socket.h>

#include <thread>

#include "capture/netdev/block_ring.hpp"
#include "capture/netdev/sources.hpp"
#include "capture/system/descriptor.hpp"

namespace rdmascope::capture::netdev {
namespace {

class PacketSocket {
public:
    /// With protocol 0, nothing arrives before bind().
    explicit PacketSocket(const std::string& name)
        : descriptor_(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0)) {
        if (!descriptor_) {
            throw SourceError(name, "open a packet socket", errno,
                              errno == EPERM ? needs_net_raw : "The kernel needs CONFIG_PACKET.");
        }
    }

    int descriptor() const { return descriptor_.get(); }

    template <typename Value>
    bool set(int level, int option, const Value& value) const {
        return setsockopt(descriptor(), level, option, &value, sizeof value) == 0;
    }

    template <typename Value>
    Value get(int level, int option) const {
        Value value{};
        socklen_t size = sizeof value;
        getsockopt(descriptor(), level, option, &value, &size);
        return value;
    }

    /// The kernel copies `snap_length` bytes of each packet, and with 0 ignores them all.
    bool keep(std::uint32_t snap_length, bool outgoing_too) const {
        std::array<sock_filter, 4> code{{
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<std::uint32_t>(SKF_AD_OFF + SKF_AD_PKTTYPE)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PACKET_OUTGOING, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, outgoing_too ? snap_length : 0),
            BPF_STMT(BPF_RET | BPF_K, snap_length),
        }};
        return set(SOL_SOCKET, SO_ATTACH_FILTER, sock_fprog{code.size(), code.data()});
    }

    bool bind_to(int index, std::uint16_t protocol) const {
        const sockaddr_ll address{
            .sll_family = AF_PACKET, .sll_protocol = htons(protocol), .sll_ifindex = index};
        return bind(descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
    }

private:
    Descriptor descriptor_;
};

class RingSource final : public Source, public PacketQueue {
public:
    RingSource(PacketSocket socket, const LinkState& link, const SourceOptions& options)
        : socket_(std::move(socket)),
          ring_(socket_.descriptor()),
          link_(link),
          watch_(link),
          options_(options),
          description_{.name = link.name} {}

    const format::InterfaceDescription& description() const override { return description_; }
    std::chrono::milliseconds delivery_delay() const override { return block_delay; }
    std::vector<PacketQueue*> queues() override { return {this}; }

    std::span<const Record> next() override { return ring_.next(); }

    void wait(std::chrono::milliseconds limit) override {
        pollfd request{.fd = socket_.descriptor(), .events = POLLIN};
        poll(&request, 1, static_cast<int>(limit.count()));
        // A link that goes down leaves an error, which would end every later wait at once.
        if ((request.revents & POLLERR) != 0) socket_.get<int>(SOL_SOCKET, SO_ERROR);
    }

    void start() override {
        // On loopback each packet passes twice: going out, and coming in.
        const bool loopback = link_.hardware_type == ARPHRD_LOOPBACK;
        check(socket_.keep(options_.snap_length == 0 ? longest_packet : options_.snap_length, !loopback),
              "set the snap length");
        const packet_mreq promiscuous{.mr_ifindex = link_.index, .mr_type = PACKET_MR_PROMISC};
        check(!options_.promiscuous || socket_.set(SOL_PACKET, PACKET_ADD_MEMBERSHIP, promiscuous),
              "enter promiscuous mode");
        watch_.start();
        check(socket_.bind_to(link_.index, ETH_P_ALL), "bind to the interface");
    }

    void begin_stop() override { socket_.keep(0, false); }

    void stop() override {
        begin_stop();
        // Changing the protocol waits for the packets that other processors are still putting in the ring.
        socket_.bind_to(link_.index, ETH_P_LOOP);
        watch_.stop();
        // Nothing but the kernel's timer hands over a block that is not full.
        const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(5);
        while (ring_.has_open_block() && std::chrono::steady_clock::now() < give_up) {
            std::this_thread::sleep_for(std::chrono::milliseconds(2));
        }
    }

    SourceDrops drops() override {
        // Reading resets the kernel's count.
        ring_drops_ += socket_.get<tpacket_stats_v3>(SOL_PACKET, PACKET_STATISTICS).tp_drops;
        return {.ring = ring_drops_ + watch_.missed()};
    }

    std::vector<SourceEvent> events() override { return watch_.events(); }

private:
    void check(bool succeeded, std::string_view step) const {
        if (!succeeded) throw SourceError(link_.name, step, errno, "See whether 'ip link' still lists it.");
    }

    PacketSocket socket_;
    BlockRing ring_;
    LinkState link_;
    LinkWatch watch_;
    SourceOptions options_;
    format::InterfaceDescription description_;
    std::uint64_t ring_drops_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_ring_source(const LinkState& link, const SourceOptions& options) {
    PacketSocket socket(link.name);
    if (!socket.set(SOL_PACKET, PACKET_VERSION, int{TPACKET_V3})) return nullptr;
    try {
        return std::make_unique<RingSource>(std::move(socket), link, options);
    } catch (const std::system_error& error) {
        throw SourceError(link.name, "set up the packet ring", error.code().value(),
                          "It needs 4 MiB of kernel memory.");
    }
}

}  // namespace rdmascope::capture::netdev
