// Pairs of captures with known answers, for `rdmascope compare`: the model's endpoints talk over a link that
// has a capture point near each host and faults between the two.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "tests/model/endpoint.hpp"
#include "tests/support/options.hpp"
#include "tests/support/pcap_file.hpp"
#include "tests/support/random.hpp"

namespace {

using namespace rdmascope::model;
using namespace rdmascope::testing;

constexpr const char* usage = R"(Usage: twopoints [OPTION...]
Writes SEED-a.pcap and SEED-b.pcap for each run, and prints a line of JSON with what happened between them.

  --first SEED  --runs N
  --loss, --copy, --delay, --corrupt, --mark SHARE   of the packets, between the points
  --burst SHARE                                      of the losses, after which the next packet is lost too
  --stall SHARE                                      of the packets, which hold up the link for some round trips
  --miss SHARE                                       of the packets, by each capture
  --crop SHARE                                       of its packets, from each end of B's capture
  --offset SECONDS  --drift PPM                      of B's clock
  --tick SECONDS                                     of both clocks
)";

struct Settings {
    std::uint64_t first = 1;
    std::uint64_t runs = 1;
    double loss = 0, copy = 0, delay = 0, corrupt = 0, mark = 0;
    double miss = 0, crop = 0, offset = 0, drift = 0, burst = 0, stall = 0, tick = 0;
};

struct Passage {
    Nanoseconds time = 0;
    Draft draft;
    /// A list of `rdmascope compare --json` in which this frame belongs, or null.
    const char* fate = nullptr;
};

struct QueuePair {
    Requester requester;
    Responder responder;
};

struct Host {
    std::vector<QueuePair> qps;
    std::size_t turn = 0;
    Nanoseconds busy_until = 0;
    Nanoseconds wake = 0;
    Nanoseconds latest_crossing = 0;
    std::uint16_t ip_id = 0;
    bool lost_last = false;
    /// What passed the capture point near it.
    std::vector<Passage> passed;
};

struct Arrival {
    int host;
    std::size_t qp;
    Packet packet;
};

class Run {
public:
    Run(const Settings& settings, std::uint64_t seed)
        : settings_(settings), scenario_(draw_scenario(seed, {}, {})), random_(seed) {
        for (const Connection& connection : scenario_.connections) {
            if (connection.predecessor) continue;
            for (const int side : {0, 1}) {
                const Work& own = connection.work[side];
                hosts_[side].qps.push_back(
                    {Requester(scenario_.adapter, own, 0),
                     Responder(scenario_.adapter, connection.work[1 - side], own.sender)});
            }
        }
        while (step()) {
        }
    }

    /// Returns the truth.
    std::string write_captures() {
        const std::string a = write_capture(0);
        const std::string b = write_capture(1);
        return fmt::format(R"({{"seed":{},"survived":{},"delay_ns":{},"traits":["{}"],"a":{},"b":{}}})",
                           scenario_.seed, survived(), crossing_time(), fmt::join(scenario_.traits, "\",\""),
                           a, b);
    }

private:
    Nanoseconds crossing_time() const { return scenario_.link.round_trip * 4 / 10; }

    bool survived() const {
        const auto gave_up = [](const QueuePair& qp) { return qp.requester.retries_exceeded(); };
        return std::ranges::none_of(hosts_[0].qps, gave_up) && std::ranges::none_of(hosts_[1].qps, gave_up);
    }

    bool step() {
        const int side = hosts_[1].wake < hosts_[0].wake ? 1 : 0;
        if (!arrivals_.empty() && arrivals_.begin()->first <= hosts_[side].wake) {
            const auto next = arrivals_.extract(arrivals_.begin());
            deliver(next.mapped(), next.key());
            return true;
        }
        if (hosts_[side].wake == never) return false;
        poll(side, hosts_[side].wake);
        return true;
    }

    void deliver(const Arrival& arrival, Nanoseconds now) {
        Host& host = hosts_[arrival.host];
        QueuePair& qp = host.qps[arrival.qp];
        if (arrival.packet.role == Role::request) {
            qp.responder.receive(arrival.packet, now);
        } else {
            qp.requester.receive(arrival.packet, now);
        }
        host.wake = std::max(now, host.busy_until);
    }

    void poll(int side, Nanoseconds now) {
        Host& host = hosts_[side];
        host.wake = never;
        for (std::size_t tried = 0; tried < 2 * host.qps.size(); ++tried) {
            const std::size_t index = host.turn / 2 % host.qps.size();
            const bool responds = host.turn++ % 2 == 0;
            QueuePair& qp = host.qps[index];
            if (auto packet = responds ? qp.responder.poll(now) : qp.requester.poll(now)) {
                if (scenario_.adapter.ip_ids != IpIds::zero) packet->draft.identification = ++host.ip_id;
                carry({1 - side, index, std::move(*packet)}, now);
                host.wake = host.busy_until = now + scenario_.adapter.spacing;
                return;
            }
            host.wake = std::min(host.wake, responds ? qp.responder.wake_time() : qp.requester.wake_time());
        }
    }

    void carry(const Arrival& arrival, Nanoseconds now) {
        const Nanoseconds within_host = scenario_.link.round_trip / 20;
        const Nanoseconds spacing = scenario_.adapter.spacing;
        Host& sender = hosts_[1 - arrival.host];
        Passage& sent = sender.passed.emplace_back(Passage{now + within_host, arrival.packet.draft});
        sender.lost_last =
            random_.chance(sender.lost_last ? std::max(settings_.burst, settings_.loss) : settings_.loss);
        if (sender.lost_last) {
            sent.fate = "lost";
            return;
        }
        if (settings_.stall > 0 && random_.chance(settings_.stall))
            sender.latest_crossing = std::max(sender.latest_crossing,
                                              sent.time + random_.between(1, 4) * scenario_.link.round_trip);
        Passage crossed = sent;
        crossed.time = sender.latest_crossing =
            std::max(sent.time + crossing_time() + random_.between(0, scenario_.link.jitter),
                     sender.latest_crossing + spacing / 2);
        const auto pass = [&] {
            hosts_[arrival.host].passed.push_back(crossed);
            if (!crossed.draft.wrong_icrc) arrivals_.emplace(crossed.time + within_host, arrival);
        };
        if (random_.chance(settings_.delay)) {
            crossed.time += random_.between(spacing, scenario_.link.round_trip);
            crossed.fate = "delayed";
        } else if (random_.chance(settings_.copy)) {
            pass();
            crossed.time += spacing / 4;
            crossed.fate = "copied";
        } else if (random_.chance(settings_.corrupt)) {
            crossed.draft.wrong_icrc = true;
            crossed.fate = "corrupted";
        } else if (scenario_.fabric != Fabric::infiniband && random_.chance(settings_.mark)) {
            crossed.draft = crossed.draft.congested();
            crossed.fate = "remarked";
        }
        pass();
    }

    Nanoseconds reading(int point, Nanoseconds time) const {
        constexpr Nanoseconds epoch = 1'700'000'000'000'000'000;
        if (point == 1) time += std::llround(settings_.offset * 1e9 + settings_.drift * 1e-6 * time);
        const Nanoseconds tick =
            std::max<Nanoseconds>(scenario_.tap.resolution, std::llround(settings_.tick * 1e9));
        return epoch + time - (epoch + time) % tick;
    }

    /// Returns the frames of each fate.
    std::string write_capture(int point) {
        std::vector<Passage>& passed = hosts_[point].passed;
        std::ranges::stable_sort(passed, {}, &Passage::time);
        const auto cropped = static_cast<std::size_t>(point == 1 ? settings_.crop * passed.size() : 0);
        const std::uint32_t snap = settings_.corrupt > 0 ? ~0U : 128;
        PcapFile file(fmt::format("{}-{}.pcap", scenario_.seed, "ab"[point]), link_type(scenario_.fabric));
        std::map<std::string_view, std::vector<std::size_t>> fates{
            {"lost", {}}, {"delayed", {}}, {"copied", {}}, {"corrupted", {}}, {"remarked", {}}};
        std::size_t frames = 0;
        Bytes bytes;
        for (const Passage& passage : std::span(passed).subspan(cropped, passed.size() - 2 * cropped)) {
            if (random_.chance(settings_.miss)) continue;
            const std::uint32_t length = encode(passage.draft, bytes, snap);
            file.write(reading(point, passage.time), bytes, length);
            ++frames;
            if (passage.fate != nullptr) fates[passage.fate].push_back(frames);
        }
        file.close();
        std::string json = fmt::format(R"({{"missed":{})", passed.size() - 2 * cropped - frames);
        for (const auto& [fate, numbers] : fates)
            json += fmt::format(R"(,"{}":[{}])", fate, fmt::join(numbers, ","));
        return json + '}';
    }

    const Settings& settings_;
    Scenario scenario_;
    Random random_;
    std::array<Host, 2> hosts_;
    std::multimap<Nanoseconds, Arrival> arrivals_;
};

int run(int argc, char** argv) {
    Settings settings;
    const auto words = parse_options(argc, argv,
                                     {{"first", &settings.first},
                                      {"runs", &settings.runs},
                                      {"loss", &settings.loss},
                                      {"stall", &settings.stall},
                                      {"burst", &settings.burst},
                                      {"tick", &settings.tick},
                                      {"copy", &settings.copy},
                                      {"delay", &settings.delay},
                                      {"corrupt", &settings.corrupt},
                                      {"mark", &settings.mark},
                                      {"miss", &settings.miss},
                                      {"crop", &settings.crop},
                                      {"offset", &settings.offset},
                                      {"drift", &settings.drift}});
    if (!words.empty() || settings.crop >= 0.5) throw std::invalid_argument("wrong arguments");
    for (std::uint64_t seed = settings.first; seed < settings.first + settings.runs; ++seed) {
        fmt::print("{}\n", Run(settings, seed).write_captures());
    }
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    return run_tool(usage, [&] { return run(argc, argv); });
}
