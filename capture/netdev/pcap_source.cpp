// Whatever libpcap can read and the ring source cannot.
#include <pcap/pcap.h>
#include <poll.h>

#include <array>
#include <limits>
#include <mutex>
#include <thread>
#include <tuple>
#include <utility>

#include "capture/netdev/sources.hpp"
#include "capture/system/time.hpp"

namespace rdmascope::capture::netdev {
namespace {

constexpr int batch_size = 256;

class PcapSource final : public Source, public PacketQueue {
public:
    // libpcap tells the link type only once packets flow, so they are sorted out by time.
    PcapSource(const std::string& name, const std::optional<LinkState>& link, const SourceOptions& options) {
        std::array<char, PCAP_ERRBUF_SIZE> error{};
        pcap_.reset(pcap_create(name.c_str(), error.data()));
        if (!pcap_) throw SourceError(name, "open the interface", EIO, error.data());
        pcap_t* pcap = pcap_.get();
        const auto check = [&](int result) {
            if (result < 0) throw SourceError(name, "set up the interface", EIO, pcap_statustostr(result));
        };
        check(pcap_set_snaplen(
            pcap, static_cast<int>(options.snap_length == 0 ? longest_packet : options.snap_length)));
        check(pcap_set_promisc(pcap, options.promiscuous && link ? 1 : 0));
        check(pcap_set_buffer_size(pcap, ring_bytes));
        check(pcap_set_timeout(pcap, block_timeout.count()));
        check(pcap_set_tstamp_precision(pcap, PCAP_TSTAMP_PRECISION_NANO));
        const int status = pcap_activate(pcap);
        if (status == PCAP_ERROR_PERM_DENIED)
            throw SourceError(name, "open a packet socket", EPERM, needs_net_raw);
        if (status < 0) {
            throw SourceError(name, "open the interface", status == PCAP_ERROR_IFACE_NOT_UP ? ENETDOWN : EIO,
                              std::string("libpcap says: ") + pcap_geterr(pcap));
        }
        check(pcap_setnonblock(pcap, 1, error.data()));
        // The second cooked header names the interface. A device without it keeps its own link type.
        if (!link) std::ignore = pcap_set_datalink(pcap, DLT_LINUX_SLL2);
        const int link_type = pcap_datalink(pcap);
        // The one link type met on Linux that libpcap numbers differently in memory and in files.
        description_ = {.link_type = link_type == DLT_RAW ? link_type_raw_ip : link_type, .name = name};
        descriptor_ = pcap_get_selectable_fd(pcap);
        if (link) watch_.emplace(*link);
    }

    const format::InterfaceDescription& description() const override { return description_; }
    std::chrono::milliseconds delivery_delay() const override { return block_delay; }
    std::vector<PacketQueue*> queues() override { return {this}; }

    std::span<const Record> next() override {
        const std::lock_guard lock(mutex_);
        records_.clear();
        bytes_.clear();
        while (records_.empty() && !past_stop_ && !failure_) {
            const int count = pcap_dispatch(pcap_.get(), batch_size, copy, reinterpret_cast<u_char*>(this));
            if (count < 0) failure_ = description_.name + ": " + pcap_geterr(pcap_.get());
            if (count == 0) break;
        }
        // Only now has the buffer stopped moving.
        const std::uint8_t* data = bytes_.data();
        for (Record& record : records_) {
            record.data = {data, record.data.size()};
            data += record.data.size();
        }
        return records_;
    }

    void wait(std::chrono::milliseconds limit) override {
        pollfd request{.fd = descriptor_, .events = POLLIN};
        poll(&request, 1, static_cast<int>(limit.count()));
    }

    void start() override {
        if (watch_) watch_->start();
        const std::lock_guard lock(mutex_);
        count_drops();
        ring_drops_ = 0;
        start_time_ = system_time();
    }

    void stop() override {
        if (watch_) watch_->stop();
        {
            const std::lock_guard lock(mutex_);
            count_drops();
            stop_time_ = system_time();
        }
        std::this_thread::sleep_for(block_delay);
    }

    SourceDrops drops() override {
        const std::lock_guard lock(mutex_);
        if (stop_time_ == not_yet) count_drops();
        // On "any" the kernel counts a lost loopback packet twice.
        return {.ring = ring_drops_ + (watch_ ? watch_->missed() : 0), .ring_is_upper_bound = !watch_};
    }

    std::vector<SourceEvent> events() override {
        std::vector<SourceEvent> events = watch_ ? watch_->events() : std::vector<SourceEvent>{};
        const std::lock_guard lock(mutex_);
        if (failure_ && !std::exchange(failure_told_, true)) events.push_back({*failure_, true});
        return events;
    }

private:
    static constexpr std::int64_t not_yet = std::numeric_limits<std::int64_t>::max();

    static void copy(u_char* source, const pcap_pkthdr* header, const u_char* data) {
        auto& self = *reinterpret_cast<PcapSource*>(source);
        const std::int64_t time = header->ts.tv_sec * 1'000'000'000 + header->ts.tv_usec;
        if (time > self.stop_time_) self.past_stop_ = true;
        if (time < self.start_time_ || self.past_stop_) return;
        self.start_time_ = 0;  // From here on a step of the clock must not cost packets.
        self.bytes_.insert(self.bytes_.end(), data, data + header->caplen);
        self.records_.push_back({.data = {data, header->caplen}, .time = time, .wire_length = header->len});
    }

    void count_drops() {
        pcap_stat statistics{};
        if (pcap_stats(pcap_.get(), &statistics) != 0) return;
        ring_drops_ += statistics.ps_drop - last_ps_drop_;  // In 32 bits, which wrap.
        last_ps_drop_ = statistics.ps_drop;
    }

    format::InterfaceDescription description_;
    std::optional<LinkWatch> watch_;
    int descriptor_ = -1;
    std::vector<Record> records_;
    std::vector<std::uint8_t> bytes_;

    /// A pcap_t is for one thread at a time. This guards it and all that follows.
    std::mutex mutex_;
    std::unique_ptr<pcap_t, void (*)(pcap_t*)> pcap_{nullptr, pcap_close};
    std::int64_t start_time_ = not_yet;
    std::int64_t stop_time_ = not_yet;
    bool past_stop_ = false;
    std::uint64_t ring_drops_ = 0;
    unsigned last_ps_drop_ = 0;
    std::optional<std::string> failure_;
    bool failure_told_ = false;
};

}  // namespace

std::unique_ptr<Source> open_pcap_source(const std::string& name, const std::optional<LinkState>& link,
                                         const SourceOptions& options) {
    return std::make_unique<PcapSource>(name, link, options);
}

}  // namespace rdmascope::capture::netdev
