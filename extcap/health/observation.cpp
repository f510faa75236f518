#include "extcap/health/observation.hpp"

#include <netinet/ether.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "capture/system/time.hpp"
#include "dissector/analysis/engine.hpp"
#include "extcap/health/checklist.hpp"

namespace rdmascope::extcap::health {
namespace {

using namespace std::chrono_literals;

std::optional<ether_addr> own_address(const capture::verbs::Port& port) {
    if (port.infiniband || port.netdev.empty()) return std::nullopt;
    std::optional<std::string> text = first_line(port.sysfs / "device/net" / port.netdev / "address");
    // A bond belongs to no device.
    if (!text) text = first_line("/sys/class/net/" + port.netdev + "/address");
    ether_addr address{};
    return text && ether_aton_r(text->c_str(), &address) != nullptr ? std::optional(address) : std::nullopt;
}

class Observer {
public:
    Observer(capture::verbs::Sniffer& sniffer, const capture::verbs::Port& port, const wire::Parser& parser)
        : sniffer_(sniffer),
          queue_(*sniffer.queues().front()),
          parser_(parser),
          link_type_(static_cast<wire::LinkType>(sniffer.description().link_type)),
          address_(own_address(port)) {}

    Observation run(std::chrono::duration<double> duration, Overflow overflow) {
        const Clock::time_point start = Clock::now();
        read_until(start + duration / 3);
        if (overflow == Overflow::once) overflow_ring(Clock::now() - start, duration * longest_stall);
        // The packets after the stall show its gap, however late this process is by now.
        read_until(std::max<Deadline>(start + duration, Clock::now() + duration / 4));
        sniffer_.stop();
        while (read_batch()) continue;
        keep_house();
        seen_.seconds = std::chrono::duration<double>(Clock::now() - start).count();
        seen_.analysis = engine_.report();
        return std::move(seen_);
    }

private:
    using Clock = std::chrono::steady_clock;
    using Deadline = std::chrono::time_point<Clock, std::chrono::duration<double, std::nano>>;

    void read_until(Deadline end) {
        for (Clock::time_point next_care; !dead_;) {
            const Clock::time_point now = Clock::now();
            if (now >= end) break;
            if (now >= next_care) {
                keep_house();
                next_care = now + 100ms;
            }
            if (!read_batch()) queue_.wait(10ms);
        }
    }

    void keep_house() {
        seen_.drops = sniffer_.drops();
        for (capture::SourceEvent& event : sniffer_.events()) {
            dead_ |= event.fatal;
            seen_.events.push_back(std::move(event));
        }
    }

    /// A drop counter can be judged only by drops. They cost the traffic nothing: the sniffer gets copies.
    void overflow_ring(std::chrono::duration<double> elapsed, std::chrono::duration<double> longest) {
        if (dead_ || seen_.frames == 0) return;
        const auto stall = elapsed * 1.5 * sniffer_.features().ring_depth / seen_.frames;
        if (stall > longest) return;
        seen_.stall = std::chrono::duration_cast<std::chrono::nanoseconds>(stall);
        for (const Deadline end = Clock::now() + stall; Clock::now() < end; keep_house())
            std::this_thread::sleep_until(std::min<Deadline>(end, Clock::now() + 100ms));
    }

    bool read_batch() {
        const std::int64_t before = capture::system_time();
        const std::span<const capture::Record> batch = queue_.next();
        if (batch.empty()) {
            empty_at_ = before;
            return false;
        }
        const std::int64_t age = capture::system_time() - batch.back().time;
        ClockErrors& clock = seen_.clock;
        clock.ahead = std::max(clock.ahead, -age);
        if (empty_at_) clock.behind = std::max(clock.behind, *empty_at_ - batch.front().time);
        clock.resolution = std::min(clock.resolution.value_or(age), age);
        for (const capture::Record& record : batch) examine(record);
        return true;
    }

    void examine(const capture::Record& record) {
        frame_.number = ++seen_.frames;
        frame_.time = record.time;
        const wire::Packet& packet = frame_.packet;
        const wire::Content content = parser_.parse(link_type_, record.data, frame_.packet);
        engine_.analyse(frame_);
        if (content != wire::Content::transport) return;
        DirectionCounts& counts = direction_of(record);
        ++counts.packets;
        const wire::Transport transport = packet.info.transport;
        counts.reliable += wire::is_reliable(transport) ? 1 : 0;
        counts.good_icrcs += packet.icrc == wire::Icrc::good ? 1 : 0;
        counts.bad_icrcs += packet.icrc == wire::Icrc::bad ? 1 : 0;
        if (!packet.too_short) compare_length(record, packet);
    }

    DirectionCounts& direction_of(const capture::Record& record) {
        if (!address_) return seen_.other;
        if (std::memcmp(record.data.data() + ETH_ALEN, &*address_, ETH_ALEN) == 0) return seen_.sent;
        return std::memcmp(record.data.data(), &*address_, ETH_ALEN) == 0 ? seen_.received : seen_.other;
    }

    void compare_length(const capture::Record& record, const wire::Packet& packet) {
        constexpr std::uint32_t icrc = 4;
        // The pad to a multiple of four, and an FCS or VCRC, or what fills a frame to Ethernet's minimum.
        constexpr std::uint32_t slack = 3 + 4;
        const std::uint32_t least = packet.headers_end() + packet.payload_length + icrc;
        LengthCounts& lengths = seen_.lengths;
        if (record.wire_length >= least && record.wire_length <= least + slack) {
            lengths.cut_and_right += record.data.size() < least ? 1 : 0;
        } else if (lengths.wrong++ == 0) {
            lengths.reported = record.wire_length;
            lengths.by_headers = least;
        }
    }

    capture::verbs::Sniffer& sniffer_;
    capture::PacketQueue& queue_;
    const wire::Parser& parser_;
    wire::LinkType link_type_;
    std::optional<ether_addr> address_;
    analysis::Engine engine_;
    analysis::Frame frame_;
    std::optional<std::int64_t> empty_at_;
    bool dead_ = false;
    Observation seen_;
};

}  // namespace

Observation observe(capture::verbs::Sniffer& sniffer, const capture::verbs::Port& port,
                    const wire::Parser& parser, std::chrono::duration<double> duration, Overflow overflow) {
    return Observer(sniffer, port, parser).run(duration, overflow);
}

}  // namespace rdmascope::extcap::health
