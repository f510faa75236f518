// The stages that leave packets out, with times and orders that a live source cannot be made to give.
#include <deque>

#include "capture/format/options.hpp"
#include "dissector/analysis/recorder_marks.hpp"
#include "extcap/select/flight_recorder.hpp"
#include "extcap/select/qp_selector.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/frames.hpp"

namespace rdmascope {
namespace {

using capture::Record;
using testing::Sender;
using Times = std::vector<std::int64_t>;

class LiveEthernet final : public capture::Feed {
public:
    void run(capture::Sink& /*sink*/) override {}
    std::uint32_t interface_count() const override { return 1; }
    const capture::format::InterfaceDescription& description(std::uint32_t /*id*/) const override {
        return port_;
    }
    std::vector<std::string> opening_comments(std::uint32_t /*id*/) const override { return {}; }
    std::vector<std::string> closing_comments(std::uint32_t /*id*/) const override { return {}; }
    capture::FeedCounts counts(std::uint32_t /*id*/) const override { return {}; }
    std::int64_t start_time() const override { return 0; }
    bool is_live() const override { return true; }
    std::vector<capture::SourceEvent> supervise() override { return {}; }
    capture::FeedCounts totals() const override { return {}; }
    double backlog() const override { return 0; }
    void stop() override {}

private:
    capture::format::InterfaceDescription port_;
};

/// Knows each packet by its time.
struct Output final : capture::Sink {
    void write(std::span<const Record> records) override {
        for (const Record& record : records) {
            times.push_back(record.time);
            capture::for_each_comment(record.options, [&](std::string_view comment) {
                (analysis::parse_omission_comment(comment) ? marks : triggers).push_back(record.time);
            });
        }
    }
    void idle(std::int64_t /*time*/) override {}
    void finish() override {}
    bool satisfied() const override { return false; }

    Times times, marks, triggers;
};

struct Traffic {
    /// Returns the packet's time. They are 10 ns apart, from 10 on.
    std::int64_t add(testing::Bytes frame) {
        const auto time = static_cast<std::int64_t>(10 * (records.size() + 1));
        const auto length = static_cast<std::uint32_t>(frame.size());
        records.push_back(
            {.data = frames.emplace_back(std::move(frame)), .time = time, .wire_length = length});
        return time;
    }
    std::int64_t add(const testing::Draft& draft) { return add(testing::encode(draft)); }

    std::deque<testing::Bytes> frames;
    std::vector<Record> records;
};

Output& select_qp(std::uint32_t qpn, const Traffic& traffic, Output& output) {
    const LiveEthernet feed;
    extcap::QpSelector selector({qpn}, feed, {}, output);
    selector.write(traffic.records);
    selector.finish();
    return output;
}

TEST_CASE("A user's trigger opens its window at its own time, however the packets are batched") {
    Traffic traffic;
    for (std::uint32_t psn = 0; psn < 1000; ++psn) traffic.add(Sender{}.write(psn));
    const LiveEthernet feed;
    Output output;
    extcap::Bell bell;
    std::deque<extcap::QueueWatch> no_watches;
    extcap::FlightRecorder recorder({.enabled = true, .before = {2}, .after = {1}}, 1 << 20, feed, {},
                                    no_watches, output);
    recorder.requests().listen_to(bell, "a test");

    // The recorder is behind the link. No other thread answers the bell, and the requests are out of order.
    recorder.requests().add("a counter", 9005);
    bell.ring(3005);
    bell.ring(1005);
    const std::size_t batch = GENERATE(1, 7, 256, 1000);
    for (std::span<const Record> rest = traffic.records; !rest.empty();) {
        const std::size_t count = std::min(batch, rest.size());
        recorder.write(rest.first(count));
        rest = rest.subspan(count);
    }
    recorder.finish();
    CHECK(output.times == Times{990, 1000, 1010, 2990, 3000, 3010, 8990, 9000, 9010});
    CHECK(output.triggers == Times{1000, 3000, 9000});
}

TEST_CASE("--qp keeps the CM messages of its connection alone, whichever end it names") {
    const Sender ours{.qpn = 0x11, .peer_qpn = 0x22}, other{.qpn = 0x33, .peer_qpn = 0x44};
    const Sender unanswered{.qpn = 0x55, .peer_qpn = 0x66};
    Traffic traffic;
    Times expected;
    const auto both = [&](auto message) {
        traffic.add(message(other));
        expected.push_back(traffic.add(message(ours)));
    };
    traffic.add(unanswered.cm_req({}));
    for (int attempt = 0; attempt < 2; ++attempt) both([](const Sender& end) { return end.cm_req({}); });
    both([](const Sender& end) { return end.peer().cm_rep(0); });
    both([](const Sender& end) { return end.cm_rtu(); });
    both([](const Sender& end) { return end.peer().cm_dreq(); });
    both([](const Sender& end) { return end.cm_drep(); });
    Output output;
    CHECK(select_qp(GENERATE(0x11, 0x22), traffic, output).times == expected);
}

TEST_CASE("--qp keeps the rejection of its request") {
    const Sender ours{.qpn = 0x11}, other{.qpn = 0x33, .peer_qpn = 0x44};
    Traffic traffic;
    for (const Sender& end : {other, ours}) {
        traffic.add(end.cm_req({}));
        traffic.add(end.peer().cm_rej(8));
    }
    Output output;
    CHECK(select_qp(0x11, traffic, output).times == Times{30, 40});
}

TEST_CASE("--qp moves the mark of a gap past a pause frame, to a packet with a BTH") {
    Traffic traffic;
    traffic.add(Sender{.peer_qpn = 0x44}.cm_rtu());
    capture::format::Buffer mark;
    capture::format::append_comment(mark, analysis::omission_comment(5));
    traffic.records.front().options = mark;
    traffic.add(testing::pfc_frame(2, 3, 100));
    traffic.add(Sender{}.write(0));
    Output output;
    CHECK(select_qp(0x22, traffic, output).times == Times{20, 30});
    CHECK(output.marks == Times{30});
}

}  // namespace
}  // namespace rdmascope
