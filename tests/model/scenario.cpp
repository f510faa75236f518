#include "tests/model/scenario.hpp"

#include <algorithm>
#include <cmath>

#include "tests/support/random.hpp"

namespace rdmascope::model {
namespace {

using testing::Fabric;

class Author {
public:
    Author(std::uint64_t seed, const Traits& with, const Traits& without)
        : random_(seed), with_(with), without_(without) {
        scenario_.seed = seed;
    }

    Scenario write() {
        count_ = trait("many-qps", 0.5) ? random_.between(2, 8) : 1;
        choose_fabric();
        scenario_.idle = 100 * scenario_.link.round_trip;
        choose_adapter();
        choose_timers();
        if (trait("faulty", 0.6)) choose_faults();
        choose_connections();
        choose_tap();
        return std::move(scenario_);
    }

private:
    bool trait(std::string_view name, double chance) {
        const bool drawn = random_.chance(chance) || std::ranges::count(with_, name) > 0;
        if (!drawn || std::ranges::count(without_, name) > 0) return false;
        scenario_.traits.emplace_back(name);
        return true;
    }

    void choose_fabric() {
        if (trait("ipv6", 0.08)) {
            scenario_.fabric = Fabric::ipv6;
        } else if (trait("no-udp", 0.12)) {
            scenario_.fabric = random_.one_of({Fabric::roce_v1, Fabric::infiniband, Fabric::infiniband_grh});
        } else if (trait("ip-ids", 0.5)) {
            scenario_.adapter.ip_ids = random_.one_of({IpIds::per_host, IpIds::per_qp});
        }
        Link& link = scenario_.link;
        const double spread = trait("short-link", 0) ? 10 : 1000;
        link.round_trip = std::llround(2000 * std::pow(spread, random_.below(1001) / 1000.0));
        link.jitter = link.round_trip / random_.one_of({5, 20, 100});
        if (scenario_.fabric <= Fabric::ipv6 && trait("congestion", 0.1)) link.congestion = 0.1;
    }

    void choose_adapter() {
        Adapter& adapter = scenario_.adapter;
        if (trait("selective-repeat", 0.15)) {
            adapter.recovery = Recovery::selective_repeat;
        } else if (trait("spraying", 0.12)) {
            adapter.recovery = Recovery::out_of_order_placement;
            adapter.port_per_packet = random_.chance(0.5);
            scenario_.link.sprays = true;
        } else {
            adapter.soft_roce = trait("soft-roce", 0.25);
            adapter.resends_whole_messages = trait("whole-messages", 0.15);
        }
        adapter.spacing = scenario_.link.round_trip / random_.one_of({4, 10, 25, 60});
        adapter.queue_depth = random_.one_of({1, 2, 4, 16, 64});
        adapter.fetch_depth = random_.one_of({1, 4, 16});
        adapter.packet_window = random_.one_of({16, 128, 1024});
        adapter.ack_interval = random_.one_of({1, 4, 64, 64});
        if (trait("coalesced-acks", 0.3)) {
            adapter.coalesce = random_.between(2, 8);
            adapter.ack_delay = scenario_.link.round_trip / random_.one_of({1, 2, 8});
        }
        adapter.rnr_timer = random_.one_of({0, 1, 5, 12, 20});
    }

    /// The timeout is longer than any wait for an ACK on a healthy link, but an adaptive one not by much.
    void choose_timers() {
        Adapter& adapter = scenario_.adapter;
        const Nanoseconds longest_wait = scenario_.link.round_trip + 4 * scenario_.link.jitter +
                                         adapter.ack_delay + 4 * count_ * adapter.spacing;
        adapter.adaptive = trait("adaptive-timeout", 0.3);
        adapter.timeout = longest_wait * random_.between(2, 4);
        if (adapter.adaptive) return;
        const Nanoseconds wanted = longest_wait * random_.one_of({8, 64, 512});
        for (adapter.timeout = 4096; adapter.timeout < wanted;) adapter.timeout *= 2;
        adapter.retry_count = random_.one_of({3, 7, 7});
    }

    void choose_faults() {
        Link& link = scenario_.link;
        if (trait("loss", 0.7)) {
            link.loss = random_.one_of({0.005, 0.02, 0.05});
            link.burst = random_.one_of({0.0, 0.0, 0.5});
        }
        if (trait("delay", 0.15)) link.delay = 0.02;
        if (trait("copy", 0.12)) link.copy = 0.02;
        if (trait("corruption", 0.08)) link.corruption = 0.02;
        link.broken_side = random_.below(2);
        if (trait("outage", 0.1)) {
            link.outage_from = link.round_trip * random_.between(0, 12);
            link.outage_to =
                random_.chance(0.5) ? never : link.outage_from + scenario_.adapter.timeout * 3 / 2;
        } else if (trait("black-hole", 0.05)) {
            link.largest_payload = 200;
        }
        refusals_ = trait("rnr", 0.2) ? 0.15 : 0;
        wrong_keys_ = trait("wrong-key", 0.05) ? 0.05 : 0;
    }

    void choose_connections() {
        const bool from_zero = trait("psn-zero", 0.3);
        const bool wraps = !from_zero && trait("wrap", 0.2);
        const bool both_ways = trait("both-ways", 0.35);
        const bool same_qpns = trait("same-qpns", 0.3);
        const bool own_ports = trait("port-per-end", 0.25);
        const bool one_port = !own_ports && trait("one-port", 0.15);
        const bool uses_cm = trait("cm", 0.2);
        const std::uint8_t transport = !uses_cm && trait("xrc", 0.05) ? testing::op::xrc : testing::op::rc;
        const std::uint32_t mtu = random_.one_of({256, 512, 1024, 1024, 2048, 4096, 4096});
        choose_workload();
        for (std::uint32_t i = 0; i < count_; ++i) {
            const auto port = static_cast<std::uint16_t>(0xc000 | (one_port ? 0 : random_.next()));
            const testing::Sender sender{
                1,   0x40 + i,         2,         same_qpns ? 0x40 + (i + 1) % count_ : 0x200 + i,
                mtu, scenario_.fabric, transport, port};
            Connection connection{.work = {Work{sender}, Work{sender.peer()}}, .uses_cm = uses_cm};
            for (Work& work : connection.work) {
                if (own_ports) work.sender.port = 0xc000 | work.sender.qpn;
                work.first_psn =
                    from_zero ? 0 : (wraps ? -random_.between(1, 30) : random_.next()) & 0xffffff;
            }
            post(connection.work[0]);
            if (both_ways) post(connection.work[1]);
            scenario_.connections.push_back(std::move(connection));
        }
        if (trait("qp-reuse", 0.06)) reuse_first_connection();
    }

    /// Without CM only its distance from the old PSNs shows a new connection, so it starts far from them.
    void reuse_first_connection() {
        Connection connection = scenario_.connections[0];
        connection.wave = 1;
        connection.predecessor = 0;
        for (Work& work : connection.work)
            work.first_psn = (work.first_psn + random_.between(1 << 22, 3 << 22)) & 0xffffff;
        scenario_.connections.push_back(std::move(connection));
    }

    void choose_workload() {
        if (trait("reads", 0.45)) verbs_.push_back(Verb::read);
        if (trait("atomics", 0.2)) verbs_.push_back(Verb::atomic);
        if (refusals_ > 0 || random_.chance(0.4)) verbs_.push_back(Verb::send);
        if (verbs_.empty() || random_.chance(0.6)) verbs_.push_back(Verb::write);
        longest_ = random_.one_of({1, 1, 3, 8, 20});
        equal_sizes_ = trait("equal-sizes", 0.3);
        if (!trait("paced", 0.35)) return;
        pace_ = scenario_.link.round_trip * random_.one_of({1, 4, 40});
        if (trait("long-pause", 0.2)) pause_ = random_.between(1'000'000'000, 5'000'000'000);
    }

    void post(Work& work) {
        const std::uint32_t mtu = work.sender.mtu;
        const std::int64_t count = random_.between(4, 8 + 200 / (count_ * (longest_ + 1)));
        Nanoseconds time = random_.below(scenario_.link.round_trip);
        for (std::int64_t i = 0; i < count; ++i) {
            Message message{.verb = verbs_[random_.below(verbs_.size())], .first = work.end()};
            const std::uint32_t size = random_.one_of<std::uint32_t>(
                {64, longest_ * mtu, static_cast<std::uint32_t>(random_.below(longest_ * mtu))});
            message.length = message.verb == Verb::atomic ? 8
                             : equal_sizes_               ? longest_ * mtu
                             : random_.chance(0.03)       ? 0
                                                          : size;
            message.packets = work.sender.packets_for(message.length);
            time += random_.between(0, pace_);
            // All connections pause together, as between the steps of a training job.
            message.posted = time + (time > 3 * pace_ ? pause_ : 0);
            message.immediate = !message.fetches() && random_.chance(0.1);
            const bool needs_buffer = message.verb == Verb::send || message.immediate;
            if (needs_buffer && random_.chance(refusals_)) message.refusals = random_.between(1, 3);
            message.wrong_key = message.verb != Verb::send && random_.chance(wrong_keys_);
            work.messages.push_back(message);
        }
    }

    void choose_tap() {
        Tap& tap = scenario_.tap;
        tap.place = random_.one_of({0.0, 1.0, random_.between(1, 99) / 100.0});
        tap.headers_only = trait("headers-only", 0.7);
        if (trait("microseconds", 0.3)) tap.resolution = 1000;
        if (trait("stops-early", 0.2)) tap.skipped_tail = random_.between(1, 40) / 100.0;
        if (trait("mid-stream", 0.3)) tap.skipped_head = random_.between(1, 50) / 100.0;
        if (trait("misses", 0.2)) {
            tap.miss = random_.one_of({0.01, 0.05, 0.2});
            tap.miss_burst = random_.one_of({0.0, 0.7});
        }
        if (trait("one-sided", 0.1)) tap.sees_host[random_.chance(0.7) ? 1 : 0] = false;
        tap.mirrors_twice = trait("mirrored", 0.08);
    }

    testing::Random random_;
    const Traits& with_;
    const Traits& without_;
    Scenario scenario_;
    std::uint32_t count_ = 1;
    std::vector<Verb> verbs_;
    /// Packets in the longest message.
    std::uint32_t longest_ = 1;
    bool equal_sizes_ = false;
    Nanoseconds pace_ = 0;
    Nanoseconds pause_ = 0;
    double refusals_ = 0;
    double wrong_keys_ = 0;
};

}  // namespace

std::size_t Work::index_at(Position position) const {
    return std::ranges::upper_bound(messages, position, {}, &Message::end) - messages.begin();
}

Scenario draw_scenario(std::uint64_t seed, const Traits& with, const Traits& without) {
    return Author(seed, with, without).write();
}

}  // namespace rdmascope::model
