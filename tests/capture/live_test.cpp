// A live feed with real polling threads, on queues whose packets and times are fixed. So its quick ways can
// be held against the plain one.
#include <deque>
#include <map>

#include "capture/format/options.hpp"
#include "capture/pipeline/live_feed.hpp"
#include "extcap/select/flight_recorder.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/frames.hpp"

namespace rdmascope {
namespace {

using namespace std::chrono_literals;

class ScriptedQueue final : public capture::PacketQueue {
public:
    std::span<const capture::Record> next() override {
        if (!is_started) return {};
        ++polls;
        if (!is_endless) return take();
        std::this_thread::sleep_for(10us);
        return std::span(records).first(batch);
    }
    void wait(std::chrono::milliseconds /*limit*/) override { std::this_thread::sleep_for(1ms); }

    std::vector<capture::Record> records;
    static constexpr std::size_t batch = 64;
    std::atomic<bool> is_started = false;
    std::atomic<bool> is_endless = false;
    std::atomic<int> polls = 0;

private:
    std::span<const capture::Record> take() {
        const auto taken = std::span(records).subspan(given_, std::min(batch, records.size() - given_));
        given_ += taken.size();
        return taken;
    }

    std::size_t given_ = 0;
};

class ScriptedSource final : public capture::Source {
public:
    explicit ScriptedSource(std::deque<ScriptedQueue>& queues) : queues_(queues) {}

    const capture::format::InterfaceDescription& description() const override { return description_; }
    std::chrono::milliseconds delivery_delay() const override { return 1ms; }
    std::vector<capture::PacketQueue*> queues() override {
        std::vector<capture::PacketQueue*> all(queues_.size());
        std::ranges::transform(queues_, all.begin(), [](ScriptedQueue& queue) { return &queue; });
        return all;
    }
    void start() override {
        for (ScriptedQueue& queue : queues_) queue.is_started = true;
    }
    void stop() override {
        for (ScriptedQueue& queue : queues_) queue.is_endless = false;
    }
    capture::SourceDrops drops() override { return {.ring = 0}; }
    std::vector<capture::SourceEvent> events() override { return {}; }

private:
    std::deque<ScriptedQueue>& queues_;
    capture::format::InterfaceDescription description_;
};

/// Each packet's time, the drops that it tells of, and its comments.
struct Transcript final : capture::Sink {
    void write(std::span<const capture::Record> records) override {
        for (const capture::Record& record : records) {
            std::string& line = lines.emplace_back(std::to_string(record.time) + " on " +
                                                   std::to_string(record.interface_id));
            dropped += record.dropped_before;
            capture::for_each_comment(record.options, [&](std::string_view comment) { line += comment; });
        }
    }
    void idle(std::int64_t time) override { clock = std::max(clock, time); }
    void finish() override {}
    bool satisfied() const override { return false; }

    std::int64_t clock = 0;
    std::vector<std::string> lines;
    std::uint64_t dropped = 0;
};

/// Passes everything on, and counts the bundles that were taken whole.
struct BundleCounter final : capture::Sink {
    explicit BundleCounter(Sink& sink) : next(sink) {}
    void write(std::span<const capture::Record> records) override {
        next.write(records);
        // The feed calls idle() after only some batches. Here every batch is followed by it.
        next.idle(records.back().time);
    }
    capture::Uptake offer(const capture::Backlog& backlog) override {
        const capture::Uptake uptake = next.offer(backlog);
        bundles += uptake.bundles;
        return uptake;
    }
    void idle(std::int64_t time) override { next.idle(time); }
    void finish() override { next.finish(); }
    bool satisfied() const override { return false; }

    Sink& next;
    std::size_t bundles = 0;
};

/// Is now and then not to be had, and may be slow. Both make the polling thread put packets off.
class UnsteadyWatcher final : public capture::Watcher {
public:
    UnsteadyWatcher(Watcher& real, bool is_slow) : real_(real), is_slow_(is_slow) {}

    void begin(std::int64_t start_time) override { real_.begin(start_time); }
    bool try_lock() override { return ++tries_ % 100 > 5 && real_.try_lock(); }
    void unlock() override { real_.unlock(); }
    void measure_and_watch(std::span<const capture::Record> records,
                           std::span<std::uint32_t> lengths) override {
        if (is_slow_) std::this_thread::sleep_for(20us);
        real_.measure_and_watch(records, lengths);
    }
    void watch(std::span<const capture::Record> records) override {
        put_off += records.size();
        if (on_put_off) on_put_off(records.size());
        real_.watch(records);
    }
    /// The packets' times have nothing to do with the system clock.
    void advance(std::int64_t /*time*/) override {}

    std::size_t put_off = 0;
    std::function<void(std::size_t)> on_put_off;

private:
    Watcher& real_;
    bool is_slow_;
    int tries_ = 0;
};

/// One connection on each queue. The packets are 100 ns apart, and the queues take uneven turns.
class ScriptedTraffic {
public:
    static constexpr int packets = 200'000;

    explicit ScriptedTraffic(std::uint32_t queue_count) : queues(queue_count) {
        std::vector<std::uint32_t> psns(queue_count);
        for (int i = 0; i < packets; ++i) {
            const std::uint32_t queue = i % 7 % queue_count;
            const testing::Sender sender{.qpn = 0x10 + queue, .peer_qpn = 0x20 + queue};
            const bool is_nak = i == 40'001 || i == 40'500 || i == 150'003;
            const testing::Bytes& frame = frames_.emplace_back(
                encode(is_nak ? sender.peer().nak(psns[queue] - 1) : sender.write(psns[queue]++, 0)));
            all.push_back({frame, {}, start + 100 * std::int64_t{i}, i == 20'000 ? 5U : 0U, 1082});
            queues[queue].records.push_back(all.back());
        }
    }

    static constexpr std::int64_t start = 1'800'000'000'000'000'000;
    std::deque<ScriptedQueue> queues;
    std::vector<capture::Record> all;

private:
    std::deque<testing::Bytes> frames_;
};

/// The feed passes nothing on until all is in its buffers, so no race decides what the sink is offered.
std::vector<capture::LiveInput> inputs_of(std::deque<ScriptedQueue>& queues,
                                          std::deque<UnsteadyWatcher>& watchers,
                                          std::size_t buffer_bytes = 32 << 20) {
    std::vector<capture::LiveInput> inputs(1);
    inputs[0].source = std::make_unique<ScriptedSource>(queues);
    for (std::size_t i = 0; i < queues.size(); ++i) {
        inputs[0].queues.push_back({extcap::make_cutter({}, capture::link_type_ethernet),
                                    {.buffer_bytes = buffer_bytes,
                                     .until_full = true,
                                     .watcher = watchers.empty() ? nullptr : &watchers[i]}});
    }
    return inputs;
}

TEST_CASE("A recorder on the polling threads gives the windows of one that sees every packet itself") {
    using Unit = extcap::Extent::Unit;
    // `fault` gets one queue. The script splits one pair of hosts over the queues, which an adapter does not
    // do, so several engines would have other evidence than one.
    const auto [trigger_name, queue_count] =
        GENERATE(table<std::string, std::uint32_t>({{"nak", 1}, {"nak", 3}, {"fault", 1}}));
    const extcap::Extent before =
        GENERATE(extcap::Extent{0}, extcap::Extent{15'000}, extcap::Extent{900'000, Unit::nanoseconds});
    const bool is_slow = GENERATE(false, true);
    extcap::TriggerOptions trigger{.before = before, .after = {700}};
    trigger.add(trigger_name);
    ScriptedTraffic traffic(queue_count);
    std::deque<extcap::QueueWatch> watches, no_watches;
    std::deque<UnsteadyWatcher> watchers;
    for (std::uint32_t i = 0; i < queue_count; ++i) {
        watchers.emplace_back(watches.emplace_back(extcap::CutOptions{}, trigger, wire::Parser(),
                                                   capture::format::InterfaceDescription{}),
                              is_slow);
    }
    capture::LiveFeed feed(inputs_of(traffic.queues, watchers), std::nullopt);

    Transcript quick, plain;
    extcap::FlightRecorder recorder(trigger, 8 << 20, feed, {}, watches, quick);
    extcap::FlightRecorder reference(trigger, 8 << 20, feed, {}, no_watches, plain);
    for (extcap::FlightRecorder* each : {&recorder, &reference})
        each->requests().add("a test", ScriptedTraffic::start + 10'000'050);
    BundleCounter counter(recorder);
    feed.stop();
    feed.run(counter);
    recorder.finish();
    reference.write(traffic.all);
    reference.finish();

    if (trigger_name == "nak") CHECK(recorder.counts().triggers == 4);
    CHECK(recorder.counts().windows == 3);
    CHECK(counter.bundles != 0);
    CHECK(watchers.front().put_off > (is_slow ? 50'000U : 0U));
    CHECK((quick.lines == plain.lines));
    CHECK(quick.dropped == 5);
    // Files rotate by this clock. It must not leap ahead when the capture stops with a backlog.
    CHECK(quick.clock <= traffic.all.back().time);
    CHECK(recorder.counts().left_out + quick.lines.size() == ScriptedTraffic::packets);
}

TEST_CASE("An overloaded polling thread makes way when its time is up") {
    ScriptedTraffic traffic(1);
    std::deque<UnsteadyWatcher> no_watchers;
    ScriptedQueue& queue = traffic.queues.front();
    queue.is_endless = true;
    capture::LiveFeed feed(inputs_of(traffic.queues, no_watchers), 0s);
    // The time that the control thread is given to stop the source.
    std::this_thread::sleep_for(60ms);
    const auto start = std::chrono::steady_clock::now();
    for (const int last = queue.polls + 300; queue.polls < last;) std::this_thread::sleep_for(1ms);
    // It sleeps for a millisecond after each poll, but for those of the first. A slow machine only adds to
    // that.
    CHECK(std::chrono::steady_clock::now() - start >= 190ms);
}

TEST_CASE("A polling thread goes on polling while a slow analysis catches up") {
    ScriptedTraffic traffic(1);
    std::deque<extcap::QueueWatch> watches;
    std::deque<UnsteadyWatcher> watchers;
    watchers.emplace_back(watches.emplace_back(extcap::CutOptions{}, extcap::TriggerOptions{}, wire::Parser(),
                                               capture::format::InterfaceDescription{}),
                          true);
    std::map<int, std::size_t> given_after_poll;
    watchers.front().on_put_off = [&](std::size_t packets) {
        given_after_poll[traffic.queues.front().polls] += packets;
    };
    // The packets fill more than the share of the buffer that a burst may take.
    capture::LiveFeed feed(inputs_of(traffic.queues, watchers, 12 << 20), std::nullopt);
    feed.stop();
    Transcript all;
    feed.run(all);
    CHECK(watchers.front().put_off > 50'000);
    CHECK(std::ranges::all_of(given_after_poll, [](const auto& given) { return given.second <= 512; }));
}

TEST_CASE("A capture into memory ends for all queues when the first of their buffers is full") {
    // The first queue has three packets in seven, and the others two.
    ScriptedTraffic traffic(3);
    std::deque<UnsteadyWatcher> no_watchers;
    capture::LiveFeed feed(inputs_of(traffic.queues, no_watchers, 2 << 20), std::nullopt);
    feed.stop();
    Transcript captured, expected;
    feed.run(captured);
    REQUIRE(captured.lines.size() > 30'000);
    REQUIRE(captured.lines.size() < ScriptedTraffic::packets / 2);
    expected.write(std::span(traffic.all).first(captured.lines.size()));
    CHECK((captured.lines == expected.lines));
    CHECK(feed.totals().received == captured.lines.size());
    CHECK(feed.totals().buffer_drops == 0);
}

TEST_CASE("Frames of several queues are found in the output") {
    const std::uint32_t queues = GENERATE(1, 3);
    extcap::FramePlaces places(queues);
    std::vector<std::uint64_t> seen(queues);
    std::vector<std::pair<std::uint64_t, std::uint64_t>> expected;
    std::uint64_t passed = 0;
    for (std::uint32_t i = 0; i < 30'000; ++i) {
        const std::uint32_t queue = i * i % 11 % queues;
        const bool is_passed = i % 10'000 > 100 && i % 10'000 != 9000;
        is_passed ? places.pass(queue) : places.leave_out(queue, 1);
        expected.emplace_back(extcap::FramePlaces::in_run(++seen[queue], queue, queues),
                              is_passed ? ++passed : 0);
    }
    const auto is_right = [&](const auto& one) { return places.in_output(one.first) == one.second; };
    CHECK(std::ranges::all_of(expected, is_right));
    CHECK(places.in_output(extcap::FramePlaces::in_run(seen[0] + 1, 0, queues)) == 0);
    places.forget_first(15'000);
    CHECK(places.in_output(expected[200].first) == 0);
    CHECK(std::all_of(expected.begin() + 16'000, expected.end(), is_right));
}

}  // namespace
}  // namespace rdmascope
