#include "tests/model/network.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <stdexcept>

#include "tests/support/random.hpp"

namespace rdmascope::model {
namespace {

struct QueuePair {
    std::size_t connection;
    Requester requester;
    Responder responder;
    std::uint16_t ip_id;
};

struct Host {
    std::vector<QueuePair> qps;
    /// The requesters and responders take turns.
    std::size_t turn = 0;
    Nanoseconds busy_until = 0;
    Nanoseconds wake = 0;
    std::uint16_t ip_id = 0;
    // Of the latest packet from this host.
    Nanoseconds at_tap = 0;
    Nanoseconds at_peer = 0;
    std::optional<bool> lost_before_tap;
};

class Network {
public:
    explicit Network(const Scenario& scenario)
        : scenario_(scenario), link_(scenario.link), random_(~scenario.seed) {
        for (Host& host : hosts_) host.ip_id = random_.next();
    }

    History run() {
        for (const Pause& pause : link_.pauses) announce_pause(pause);
        const std::vector<Connection>& connections = scenario_.connections;
        for (std::size_t next = 0; next < connections.size();) {
            const std::size_t wave = connections[next].wave;
            while (next < connections.size() && connections[next].wave == wave) connect(next++);
            while (step()) {
            }
            for (Host& host : hosts_) {
                for (const QueuePair& qp : host.qps) {
                    if (!qp.requester.finished())
                        throw std::logic_error("the model is stuck with seed " +
                                               std::to_string(scenario_.seed));
                    history_.retries_exceeded |= qp.requester.retries_exceeded();
                }
                host.qps.clear();
            }
            now_ += scenario_.idle;
        }
        std::ranges::stable_sort(history_.passed, {}, &Sighting::time);
        return std::move(history_);
    }

private:
    void connect(std::size_t index) {
        const Connection& connection = scenario_.connections[index];
        const Nanoseconds start = connection.uses_cm ? shake_hands(index) : now_;
        if (connection.cm_answer != CmAnswer::accept) return;
        for (int side = 0; side < 2; ++side) {
            const Work& own = connection.work[side];
            hosts_[side].qps.push_back(
                {index, Requester(scenario_.adapter, own, start + side * link_.round_trip / 2),
                 Responder(scenario_.adapter, connection.work[1 - side], own.sender),
                 static_cast<std::uint16_t>(random_.next())});
            hosts_[side].wake = now_;
        }
    }

    /// Returns when the active end may send.
    Nanoseconds shake_hands(std::size_t index) {
        // What the REQ itself announces.
        constexpr Nanoseconds cm_timeout = Nanoseconds{4096} << 20;
        constexpr std::uint16_t invalid_service_id = 8, consumer_reject = 28;
        const Connection& connection = scenario_.connections[index];
        const auto& [active, passive] = connection.work;
        const Adapter& adapter = scenario_.adapter;
        // An adaptive timer fires long before the timeout that was announced.
        const int exponent =
            adapter.adaptive ? 18 : std::countr_zero(static_cast<std::uint64_t>(adapter.timeout / 4096));
        const testing::Draft request =
            active.sender.cm_req({passive.first_psn, active.sender.mtu, static_cast<std::uint8_t>(exponent),
                                  static_cast<std::uint8_t>(adapter.retry_count)});
        const auto send = [&](int side, Nanoseconds time, const testing::Draft& draft,
                              Fault fault = Fault::none) {
            Packet packet{.draft = draft, .role = Role::management};
            packet.draft.psn = history_.sent.size();
            announce(
                {std::move(packet), index, side, fault, fault == Fault::lost && side == link_.broken_side},
                time);
        };
        Nanoseconds time = now_;
        for (int i = 0; i < connection.lost_cm_requests; ++i, time += cm_timeout)
            send(0, time, request, Fault::lost);
        if (connection.cm_answer == CmAnswer::none) return time;
        send(0, time, request);
        if (connection.cm_answer == CmAnswer::reject) {
            send(1, time + link_.round_trip / 2,
                 passive.sender.cm_rej(random_.one_of({invalid_service_id, consumer_reject})));
        } else {
            send(1, time + link_.round_trip / 2, passive.sender.cm_rep(active.first_psn));
            send(0, time + link_.round_trip + random_.below(link_.round_trip), active.sender.cm_rtu());
        }
        return time + link_.round_trip;
    }

    void announce_pause(const Pause& pause) {
        // The longest pause lasts 335 us at 100 Gb/s, and is renewed about halfway.
        constexpr Nanoseconds renewal = 160'000;
        const auto send = [&](Nanoseconds arrival, std::uint16_t quanta) {
            announce({{.role = Role::pause, .quanta = quanta, .per_priority = pause.per_priority},
                      0,
                      1 - pause.host},
                     arrival - link_.round_trip / 2);
        };
        for (Nanoseconds time = pause.from; time < pause.to; time += renewal) send(time, 0xffff);
        send(pause.to, 0);
    }

    /// For a frame that no queue pair sends or receives.
    void announce(Transmission transmission, Nanoseconds time) {
        transmission.packet.serial = history_.sent.size();
        if (!transmission.before_tap)
            history_.passed.push_back({time + time_to_tap(transmission.host), transmission.packet.serial});
        history_.sent.push_back(std::move(transmission));
    }

    bool step() {
        const int side = hosts_[1].wake < hosts_[0].wake ? 1 : 0;
        if (!arrivals_.empty() && arrivals_.begin()->first <= hosts_[side].wake) {
            const auto arrival = arrivals_.extract(arrivals_.begin());
            now_ = arrival.key();
            deliver(history_.sent[arrival.mapped()]);
            return true;
        }
        if (hosts_[side].wake == never) return false;
        now_ = hosts_[side].wake;
        poll(side);
        return true;
    }

    void deliver(const Transmission& transmission) {
        Host& host = hosts_[1 - transmission.host];
        QueuePair& qp = *std::ranges::find(host.qps, transmission.connection, &QueuePair::connection);
        const Packet& packet = transmission.packet;
        if ((packet.draft.traffic_class & 3) == 3 && random_.chance(0.5)) qp.responder.notify_congestion();
        if (packet.role == Role::request) {
            qp.responder.receive(packet, now_);
        } else if (packet.role != Role::cnp) {
            qp.requester.receive(packet, now_);
        }
        host.wake = std::max(now_, host.busy_until);
    }

    void poll(int side) {
        Host& host = hosts_[side];
        for (const Pause& pause : link_.pauses) {
            if (pause.host != side || now_ < pause.from || now_ >= pause.to) continue;
            host.wake = pause.to;
            return;
        }
        host.wake = never;
        for (std::size_t tried = 0; tried < 2 * host.qps.size(); ++tried) {
            const std::size_t turn = host.turn++ % (2 * host.qps.size());
            QueuePair& qp = host.qps[turn / 2];
            if (auto packet = turn % 2 == 0 ? qp.responder.poll(now_) : qp.requester.poll(now_)) {
                stamp(packet->draft, host, qp);
                packet->serial = history_.sent.size();
                carry(history_.sent.emplace_back(Transmission{std::move(*packet), qp.connection, side}));
                host.wake = host.busy_until = now_ + scenario_.adapter.spacing;
                return;
            }
            host.wake =
                std::min(host.wake, turn % 2 == 0 ? qp.responder.wake_time() : qp.requester.wake_time());
        }
    }

    void stamp(testing::Draft& draft, Host& host, QueuePair& qp) {
        const Adapter& adapter = scenario_.adapter;
        if (adapter.ip_ids != IpIds::zero)
            draft.identification = ++(adapter.ip_ids == IpIds::per_qp ? qp.ip_id : host.ip_id);
        if (adapter.port_per_packet) draft.source_port = 0xc000 | random_.next();
        if (draft.payload_length > 0 && random_.chance(link_.congestion)) draft.traffic_class |= 3;
    }

    /// A tenth of the way at each end is inside the host, where no capture point is.
    Nanoseconds time_to_tap(int side) const {
        const double place = side == 0 ? scenario_.tap.place : 1 - scenario_.tap.place;
        return static_cast<Nanoseconds>((0.1 + 0.8 * place) * link_.round_trip / 2);
    }

    bool is_doomed(const Transmission& sent) const {
        return sent.host == 0 && sent.packet.role == Role::request && !sent.packet.resent &&
               std::ranges::count(link_.doomed, sent.packet.position) > 0;
    }

    void choose_fault(Transmission& transmission) {
        Host& host = hosts_[transmission.host];
        const bool in_burst = host.lost_before_tap && random_.chance(link_.burst);
        transmission.before_tap = in_burst ? host.lost_before_tap == true : random_.chance(0.5);
        host.lost_before_tap.reset();
        const bool too_large = transmission.packet.draft.payload_length > link_.largest_payload;
        if (too_large || (now_ >= link_.outage_from && now_ < link_.outage_to)) {
            transmission.fault = too_large ? Fault::too_large : Fault::lost;
            transmission.before_tap = transmission.host == link_.broken_side;
        } else if (in_burst || is_doomed(transmission) || random_.chance(link_.loss)) {
            transmission.fault = Fault::lost;
            host.lost_before_tap = transmission.before_tap;
        } else if (random_.chance(link_.delay)) {
            transmission.fault = Fault::delayed;
        } else if (random_.chance(link_.copy)) {
            transmission.fault = Fault::copied;
        } else if (random_.chance(link_.corruption)) {
            transmission.fault = Fault::corrupted;
        }
    }

    /// Returns when a packet ends one of the two stretches of the link.
    Nanoseconds travel(Nanoseconds arrival, Nanoseconds& previous, bool delayed) {
        arrival += random_.between(0, link_.jitter);
        if (!link_.sprays) arrival = std::max(arrival, previous + scenario_.adapter.spacing / 2);
        if (delayed) return arrival + random_.between(scenario_.adapter.spacing, link_.round_trip);
        return previous = arrival;
    }

    void carry(Transmission& transmission) {
        choose_fault(transmission);
        Host& host = hosts_[transmission.host];
        const Fault fault = transmission.fault;
        const bool early = transmission.before_tap;
        const std::size_t serial = transmission.packet.serial;
        const bool lost = fault == Fault::lost || fault == Fault::too_large;
        if (lost && early) return;

        const Nanoseconds to_tap = time_to_tap(transmission.host);
        const Nanoseconds at_tap = travel(now_ + to_tap, host.at_tap, fault == Fault::delayed && early);
        const Nanoseconds copy_lag = scenario_.adapter.spacing / 4;
        history_.passed.push_back({at_tap, serial});
        if (fault == Fault::copied && early) history_.passed.push_back({at_tap + copy_lag, serial});
        if (lost || fault == Fault::corrupted) return;

        // A packet that was held up before the capture point holds up nothing behind it.
        Nanoseconds unordered = 0;
        const Nanoseconds at_peer =
            travel(at_tap + link_.round_trip / 2 - to_tap, fault == Fault::delayed ? unordered : host.at_peer,
                   fault == Fault::delayed && !early);
        arrivals_.emplace(at_peer, serial);
        if (fault == Fault::copied) arrivals_.emplace(at_peer + copy_lag, serial);
    }

    const Scenario& scenario_;
    const Link& link_;
    testing::Random random_;
    std::array<Host, 2> hosts_;
    std::multimap<Nanoseconds, std::size_t> arrivals_;
    Nanoseconds now_ = 0;
    History history_;
};

}  // namespace

std::string_view cm_name(const Packet& packet) {
    constexpr std::size_t attribute_at = 17, first_attribute = 0x10;
    constexpr std::array names{"REQ", "MRA", "REJ", "REP", "RTU"};
    return names.at(packet.draft.data.at(attribute_at) - first_attribute);
}

History simulate(const Scenario& scenario) { return Network(scenario).run(); }

}  // namespace rdmascope::model
