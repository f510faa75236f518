// The parts of a capture whose corners the shipped binary cannot be steered into.
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

#include <deque>
#include <map>
#include <random>

#include "capture/output/rotation.hpp"
#include "capture/pipeline/record_ring.hpp"
#include "capture/system/time.hpp"
#include "capture/verbs/clock.hpp"
#include "capture/verbs/counter_total.hpp"
#include "capture/verbs/private_counter.hpp"
#include "dissector/wire/ipoib.hpp"
#include "extcap/select/packet_cutter.hpp"
#include "extcap/wireshark/control.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/frames.hpp"

namespace rdmascope {
namespace {

using capture::Record;
using testing::Bytes;

constexpr std::int64_t second = 1'000'000'000;

Bytes copy_of(std::span<const std::uint8_t> bytes) { return {bytes.begin(), bytes.end()}; }

TEST_CASE("The ring gives back what it took, through wraps and overflow") {
    using Contents = std::tuple<Bytes, Bytes, std::int64_t, std::uint64_t, std::uint32_t>;
    const auto contents = [](const Record& record) {
        return Contents{copy_of(record.data), copy_of(record.options), record.time, record.dropped_before,
                        record.wire_length};
    };
    std::mt19937 random(1);
    Bytes noise(1000);
    for (std::uint8_t& byte : noise) byte = random();
    const auto some_bytes = [&](std::size_t most) {
        return std::span(noise).subspan(random() % 500, random() % most);
    };

    capture::RecordRing ring(4096, {});
    std::deque<Contents> expected;
    int refused = 0;

    for (std::int64_t time = 0; time < 20'000; ++time) {
        const bool rare = random() % 8 == 0;
        const Record record{some_bytes(200), some_bytes(rare ? 20 : 1), time, rare ? random() % 3 : 0, 1500};
        if (ring.push(record)) {
            expected.push_back(contents(record));
        } else {
            ++refused;
            REQUIRE(ring.fill() > 0.8);
        }
        ring.publish();
        if (random() % 25 != 0) continue;
        for (Record front; random() % 50 != 0 && ring.front(front); ring.pop(), expected.pop_front()) {
            REQUIRE((contents(front) == expected.front()));
        }
        ring.release();
    }
    CHECK(refused > 1000);
}

TEST_CASE("Packet times follow the system clock") {
    using capture::verbs::ClockCalibration;
    // 156.25 MHz and 50 ppm fast, on a 48-bit counter that wraps after three seconds.
    constexpr std::uint64_t mask = (std::uint64_t{1} << 48) - 1;
    const auto ticks_at = [](std::int64_t time) {
        return (static_cast<std::uint64_t>(static_cast<double>(time) * 0.15625 * 1.00005) - 470'000'000) &
               mask;
    };
    constexpr std::int64_t epoch = 1'800'000'000 * second;
    ClockCalibration clock(156'250, mask, {ticks_at(0), epoch});
    for (std::int64_t time = second; time <= 20 * second; time += second) {
        const std::int64_t before = clock.line().time_of(ticks_at(time));
        clock.update({ticks_at(time), epoch + time});
        REQUIRE(clock.line().time_of(ticks_at(time)) == before);
    }
    const std::int64_t later = 21 * second;
    CHECK(std::abs(clock.line().time_of(ticks_at(later)) - (epoch + later)) < 20);

    // The device has gone, and its last packets are still to be read.
    for (const std::uint64_t dead : {std::uint64_t{0}, ~std::uint64_t{0}}) {
        clock.update({dead, epoch + later});
        CHECK(std::abs(clock.line().time_of(ticks_at(later)) - (epoch + later)) < 20);
    }

    // The system clock is set back an hour.
    clock.update({ticks_at(later), epoch + later - 3600 * second});
    CHECK(std::abs(clock.line().time_of(ticks_at(later + second)) - (epoch + later - 3599 * second)) < 20);
}

TEST_CASE("A file rotates by time only when its period has ended") {
    using capture::end_of_time;
    using capture::Rotation;
    CHECK_FALSE(Rotation("out", {}, 0).due(end_of_time, 0));
    CHECK_FALSE(Rotation("out", {.file_bytes = 1000}, 0).due(end_of_time, 0));
    CHECK_FALSE(Rotation("%s", {.file_seconds = 2}, end_of_time - second).due(end_of_time, 0));
    const Rotation by_time("%s", {.file_seconds = 2}, second);
    CHECK_FALSE(by_time.due(3 * second - 1, 0));
    CHECK(by_time.due(3 * second, 0));
}

TEST_CASE("A counter that falls is not taken for one that wrapped") {
    using namespace std::chrono_literals;
    const capture::verbs::CounterTotal::Time start;
    capture::verbs::CounterTotal drops(0xffff'fff0, start);
    drops.update(0x10, start + 50ms);
    CHECK(drops.total() == 0x20);
    drops.update(0x08, start + 100ms);
    CHECK(drops.total() == 0x20);
    drops.update(0x09, start + 150ms);
    CHECK(drops.total() == 0x21);
    // The process was stopped for a long while.
    drops.update(0xc000'0009, start + 30s);
    CHECK(drops.total() == 0xc000'0021);
}

std::uint32_t kept_of(capture::Cutter& cutter, const Bytes& frame) {
    const Record record{.data = frame};
    std::uint32_t length = 0;
    cutter.measure({&record, 1}, {&length, 1});
    return length;
}

TEST_CASE("IP over InfiniBand keeps its inner header") {
    const auto cutter = extcap::make_cutter({}, 1);
    const testing::Draft plain = testing::Sender{}.send(1, 500);
    CHECK(kept_of(*cutter, encode(plain)) == 54);
    for (const Bytes& start : {Bytes{0x08, 0x00, 0, 0, 0x45}, Bytes{0x86, 0xdd, 0, 0, 0x60}}) {
        CHECK(kept_of(*cutter, encode(plain.carrying(start).payload(500))) == 54 + wire::ipoib_header_length);
    }
}

TEST_CASE("The quick way to the end of the headers agrees with the parser") {
    const auto cutter = extcap::make_cutter({}, 1);
    const wire::Parser parser;
    std::mt19937 random(2);
    int trimmed = 0;
    for (int round = 0; round < 30'000; ++round) {
        Bytes frame = encode(testing::Sender{.peer_qpn = 2}.packet(random() % 24, 1, random() % 2 * 200));
        if (random() % 2 == 0) frame.insert(frame.begin() + 12, {0x81, 0x00, 0x60, 0x05});
        frame[12 + random() % 46] ^= 1 << random() % 8;
        if (random() % 8 == 0) frame.resize(std::min<std::size_t>(frame.size(), 50 + random() % 30));

        wire::Packet packet;
        const wire::Content content = parser.parse(wire::LinkType::ethernet, frame, packet);
        const bool user_data = content == wire::Content::transport && packet.payload_length != 0 &&
                               !packet.is_management() && packet.info.operation != wire::Operation::cnp;
        const std::size_t wanted = user_data                         ? packet.headers_end()
                                   : content == wire::Content::other ? 128
                                                                     : 448;
        trimmed += user_data;
        REQUIRE(kept_of(*cutter, frame) == std::min(wanted, frame.size()));
    }
    CHECK(trimmed > 5000);
}

TEST_CASE("Toolbar messages are found in pieces and after noise") {
    using namespace std::string_literals;
    const extcap::ControlMessage message{2, extcap::ControlCommand::set, "on"};
    const std::string bytes = "T\0\0\4\2\1on"s;
    CHECK(encode_control(message) == bytes);
    for (std::size_t size = 0; size < bytes.size(); ++size) {
        CHECK(extcap::parse_control(bytes.substr(0, size)).consumed == 0);
    }
    std::string stream = "xT\xff\xff\xff" + bytes;
    extcap::ParsedControl parsed;
    while ((parsed = extcap::parse_control(stream)).consumed != 0 && !parsed.message)
        stream.erase(0, parsed.consumed);
    CHECK((parsed.message == message));
}

/// Answers as the kernel's RDMA netlink does, and keeps the last request's attributes.
struct CounterService {
    std::map<int, std::uint32_t> asked;
    bool permitted = true;

    Bytes operator()(std::span<const std::uint8_t> request) {
        const auto* header = reinterpret_cast<const nlmsghdr*>(request.data());
        asked.clear();
        mnl_attr_parse(header, 0, remember, this);
        Bytes reply(512);
        nlmsghdr* answer = mnl_nlmsg_put_header(reply.data());
        answer->nlmsg_type = permitted ? header->nlmsg_type : NLMSG_ERROR;
        mnl_attr_put_u32(answer, RDMA_NLDEV_ATTR_STAT_COUNTER_ID, 9);
        if (RDMA_NL_GET_OP(header->nlmsg_type) != RDMA_NLDEV_CMD_STAT_GET) return reply;
        nlattr* table = mnl_attr_nest_start(answer, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
        for (const auto& [name, value] : {std::pair("out_of_sequence", 1), std::pair("out_of_buffer", 77)}) {
            nlattr* entry = mnl_attr_nest_start(answer, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);
            mnl_attr_put_strz(answer, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, name);
            mnl_attr_put_u64(answer, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, value);
            mnl_attr_nest_end(answer, entry);
        }
        mnl_attr_nest_end(answer, table);
        return reply;
    }

    static int remember(const nlattr* attribute, void* service) {
        static_cast<CounterService*>(service)->asked[mnl_attr_get_type(attribute)] =
            mnl_attr_get_u32(attribute);
        return MNL_CB_OK;
    }
};

TEST_CASE("A private counter is bound to the QP and read by name") {
    using capture::verbs::PrivateCounter;
    CounterService kernel;
    const std::optional<PrivateCounter> counter = PrivateCounter::bind(std::ref(kernel), 3, 1, 0x123);
    CHECK(kernel.asked == std::map<int, std::uint32_t>{{RDMA_NLDEV_ATTR_DEV_INDEX, 3},
                                                       {RDMA_NLDEV_ATTR_PORT_INDEX, 1},
                                                       {RDMA_NLDEV_ATTR_STAT_RES, RDMA_NLDEV_ATTR_RES_QP},
                                                       {RDMA_NLDEV_ATTR_STAT_MODE, RDMA_COUNTER_MODE_MANUAL},
                                                       {RDMA_NLDEV_ATTR_RES_LQPN, 0x123}});
    CHECK((counter && counter->read("out_of_buffer") == 77U && !counter->read("absent")));
    CHECK(kernel.asked[RDMA_NLDEV_ATTR_STAT_COUNTER_ID] == 9);
    kernel.permitted = false;
    CHECK(!PrivateCounter::bind(std::ref(kernel), 3, 1, 0x123));
}

}  // namespace
}  // namespace rdmascope
