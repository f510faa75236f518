// The software adapter refuses what the real driver refuses, and counts what it drops.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "dissector/wire/parser.hpp"
#include "tests/simnic/client.hpp"

using namespace rdmascope;
using simnic::Client;

namespace {

template <typename Action>
bool aborts(Action action) {
    const pid_t child = fork();
    if (child == 0) {
        std::signal(SIGABRT, SIG_DFL);
        action();
        _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
}

void start_polling(ibv_cq_ex* cq) {
    ibv_poll_cq_attr attributes{};
    Client::wait_until([&] { return ibv_start_poll(cq, &attributes) == 0; });
}

}  // namespace

TEST_CASE("a queue pair changes state in order, with exactly the right attributes") {
    Client client;
    REQUIRE(client.create_qp() == 0);
    CHECK(client.post(0, {client.entry(0)}) == EINVAL);
    CHECK(client.move_to(IBV_QPS_RTR) == EINVAL);
    CHECK(client.move_to(IBV_QPS_INIT) == EINVAL);
    CHECK(client.move_to(IBV_QPS_INIT, IBV_QP_PORT | IBV_QP_PKEY_INDEX) == EINVAL);
    CHECK(client.move_to(IBV_QPS_INIT, IBV_QP_PORT, 0) == EINVAL);
    CHECK(client.move_to(IBV_QPS_INIT, IBV_QP_PORT) == 0);
    CHECK(client.move_to(IBV_QPS_RTR, IBV_QP_PORT) == EINVAL);
    CHECK(client.move_to(IBV_QPS_RTR) == 0);
    CHECK(client.attach(0) == EINVAL);
    CHECK(client.attach(2) == EINVAL);
}

TEST_CASE("buffers posted in INIT receive nothing") {
    Client client({{"PACKETS", "5"}, {"COUNTER_START", "0"}});
    REQUIRE(client.create_qp() == 0);
    REQUIRE(client.move_to(IBV_QPS_INIT, IBV_QP_PORT) == 0);
    client.post_all();
    REQUIRE(client.attach() == 0);
    Client::wait_until([&] { return client.counter("out_of_buffer") == 5; });
}

TEST_CASE("a ring has limits, and a slot is free only once its completion is polled") {
    CHECK(Client({{"MAX_WR", "8"}}).create_qp() == EINVAL);

    Client client({{"PACKETS", "17"}, {"COUNTER_START", "0"}});
    client.start();
    Client::wait_until([&] { return client.counter("out_of_buffer") == 1; });
    CHECK(client.post(0, {client.entry(0)}) == ENOMEM);
    CHECK(client.receive().wr_id == 0);
    CHECK(client.post(0, {client.entry(0), client.entry(1), client.entry(2)}) == EINVAL);
    CHECK(client.post(0, {client.entry(0)}) == 0);
}

TEST_CASE("a frame that was due before its buffer was posted is dropped, and the counter wraps") {
    Client client({{"PACKETS", "100"}, {"GBPS", "100"}, {"COUNTER_START", "4294967290"}});
    client.start();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));  // All are due after 9 microseconds.
    for (std::uint32_t i = 0; i < client.depth; ++i)
        REQUIRE(client.post(i, {client.entry(client.receive().wr_id)}) == 0);
    ibv_wc completion{};
    CHECK(ibv_poll_cq(client.cq, 1, &completion) == 0);
    ibv_destroy_flow(std::exchange(client.flow, nullptr));
    CHECK(client.counter("out_of_buffer") == 100 - 16 - 6);
}

TEST_CASE("the frame after a long run of drops is the one that would have come anyway") {
    // One connection, so that frame n, counted from 0, is request n - n / 65.
    Client client({{"PACKETS", "20001"},
                   {"CONNECTIONS", "1"},
                   {"GBPS", "100"},
                   {"FLAP_AT", "20000"},
                   {"FLAP_MS", "1000"}},
                  1);
    const auto next_psn = [&] {
        const std::uint8_t* psn = client.slot(client.receive().wr_id) + 51;
        return psn[0] << 16 | psn[1] << 8 | psn[2];
    };
    client.start();
    const int first = next_psn();
    REQUIRE(client.next_event() == IBV_EVENT_PORT_ERR);
    client.post_all();
    CHECK(next_psn() - first == 20'000 - 20'000 / 65);
}

TEST_CASE("a bad key or a buffer outside its region is a protection error, and flushes the rest") {
    Client client;
    client.make_ready();
    ibv_sge entry = client.entry(client.depth - 1);
    SECTION("key") { ++entry.lkey; }
    SECTION("bounds") { ++entry.length; }
    SECTION("region deregistered") {}
    REQUIRE(client.post(1, {entry}) == 0);
    REQUIRE(client.post(2, {client.entry(0)}) == 0);
    if (entry.lkey == client.mr->lkey && entry.length == Client::slot_size)
        ibv_dereg_mr(std::exchange(client.mr, nullptr));
    REQUIRE(client.attach() == 0);
    CHECK(client.receive().status == IBV_WC_LOC_PROT_ERR);
    CHECK(client.receive().status == IBV_WC_WR_FLUSH_ERR);
}

TEST_CASE("a frame too long for its buffer is lost, which is fatal on bnxt_re only") {
    const std::string profile = GENERATE("mlx5", "bnxt_re");
    Client client({{"PROFILE", profile}, {"OVERSIZE_EVERY", "2"}});
    client.start();
    CHECK(client.receive().status == IBV_WC_SUCCESS);
    CHECK(client.receive().status == IBV_WC_LOC_LEN_ERR);
    CHECK(client.receive().status == (profile == "mlx5" ? IBV_WC_SUCCESS : IBV_WC_WR_FLUSH_ERR));
}

TEST_CASE("the null key discards the rest of a frame, and the length stays whole") {
    Client client;
    client.null_mr = ibv_alloc_null_mr(client.pd);
    client.make_ready();
    REQUIRE(client.post(0, {client.entry(0, 128), {0, 9000, client.null_mr->lkey}}) == 0);
    REQUIRE(client.attach() == 0);
    CHECK(client.receive().byte_len == 1082);
    CHECK(client.slot(0)[12] == 0x08);
    CHECK(client.slot(0)[128] == 0xee);
}

TEST_CASE("a CQ smaller than the ring overruns") {
    Client client;
    client.cq = ibv_create_cq(client.context, 3, nullptr, nullptr, 0);
    client.start();
    CHECK(client.next_event() == IBV_EVENT_CQ_ERR);
}

TEST_CASE("what is in use cannot be destroyed") {
    Client client;
    client.start();
    CHECK(ibv_destroy_qp(client.qp) == EBUSY);
    CHECK(ibv_destroy_cq(client.cq) == EBUSY);
    CHECK(ibv_destroy_comp_channel(client.channel) == EBUSY);
    CHECK(ibv_dealloc_pd(client.pd) == EBUSY);
}

TEST_CASE("a channel tells only of completions that follow the request") {
    Client client({{"PACKETS", "2"}});
    client.make_ready();
    client.post_all();
    REQUIRE(ibv_req_notify_cq(client.cq, 0) == 0);
    REQUIRE(client.attach() == 0);
    ibv_cq* cq = nullptr;
    void* unused = nullptr;
    REQUIRE(ibv_get_cq_event(client.channel, &cq, &unused) == 0);
    CHECK(cq == client.cq);
    ibv_ack_cq_events(cq, 1);

    std::this_thread::sleep_for(
        std::chrono::milliseconds(1));  // The second frame is due after 9 microseconds.
    REQUIRE(ibv_req_notify_cq(client.cq, 0) == 0);
    pollfd request{client.channel->fd, POLLIN};
    CHECK(poll(&request, 1, 20) == 0);
}

TEST_CASE("what would hang or crash a real adapter aborts") {
    Client client;
    ibv_cq_ex* cq = client.create_cq_ex(IBV_WC_EX_WITH_BYTE_LEN);
    CHECK(cq->read_completion_ts == nullptr);
    ibv_poll_cq_attr attributes{};
    REQUIRE(ibv_start_poll(cq, &attributes) == ENOENT);
    CHECK(aborts([&] { ibv_end_poll(cq); }));
    CHECK(aborts([&] { ibv_next_poll(cq); }));
}

TEST_CASE("each profile lacks what its adapter lacks") {
    SECTION("bnxt_re") {
        Client client({{"PROFILE", "bnxt_re"}});
        CHECK(ibv_alloc_null_mr(client.pd) == nullptr);
        CHECK(client.create_cq_ex(0) == nullptr);
        client.start();
        CHECK(client.attach() == EBUSY);
    }
    SECTION("mlx4-ib") {
        Client client({{"PROFILE", "mlx4-ib"}});
        CHECK(client.counter("out_of_buffer") == -1);
        REQUIRE(client.create_qp() == 0);
        CHECK(client.move_to(IBV_QPS_INIT, IBV_QP_PORT) == EINVAL);
    }
    SECTION("mlx5-ib") {
        Client client({{"PROFILE", "mlx5-ib"}});
        CHECK(client.create_qp() == EOPNOTSUPP);
        client.make_ready(IBV_QPT_UD);
        CHECK(aborts([&] { client.attach(); }));
    }
    SECTION("no-sniffer") {
        Client client({{"PROFILE", "no-sniffer"}});
        client.make_ready(IBV_QPT_UD);
        CHECK(client.attach() == EOPNOTSUPP);
    }
}

TEST_CASE("a verb fails as often as it is told to") {
    Client client({{"FAIL", "create_qp:EINVAL:1,create_flow:EPERM"}});
    CHECK(client.create_qp() == EINVAL);
    client.make_ready();
    CHECK(client.attach() == EPERM);
    CHECK(client.attach() == EPERM);
}

TEST_CASE("a flap keeps the flow, and a fatal event flushes the ring") {
    Client client({{"FLAP_AT", "1"}, {"FLAP_MS", "5"}, {"FATAL_AT", "2"}});
    client.start();
    CHECK(client.next_event() == IBV_EVENT_PORT_ERR);
    CHECK(client.next_event() == IBV_EVENT_PORT_ACTIVE);
    CHECK(client.next_event() == IBV_EVENT_DEVICE_FATAL);
    CHECK(client.receive().status == IBV_WC_SUCCESS);
    CHECK(client.receive().status == IBV_WC_SUCCESS);
    CHECK(client.receive().status == IBV_WC_WR_FLUSH_ERR);
}

TEST_CASE("timestamps are ticks of a clock that drifts") {
    // Frames 1 ms apart, on a clock of 156.25 MHz that is 1% fast.
    Client client({{"GBPS", "0.008848"}, {"DRIFT_PPM", "10000"}});
    ibv_cq_ex* cq = client.create_cq_ex(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP);
    client.start();
    std::array<std::int64_t, 2> ticks{};
    for (std::int64_t& tick : ticks) {
        start_polling(cq);
        tick = static_cast<std::int64_t>(ibv_wc_read_completion_ts(cq));
        ibv_end_poll(cq);
    }
    CHECK(std::abs(ticks[1] - ticks[0] - 157'812) <= 2);
    ibv_values_ex values{.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
    REQUIRE(ibv_query_rt_values_ex(client.context, &values) == 0);
    CHECK(values.raw_clock.tv_sec == 0);
    CHECK(values.raw_clock.tv_nsec >= ticks[1]);
}

TEST_CASE("a real-time clock refuses ticks at the queue pair, and gives seconds and nanoseconds") {
    Client client({{"CLOCK", "real-time"}});
    REQUIRE(client.create_cq_ex(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP) != nullptr);
    CHECK(client.create_qp() == EOPNOTSUPP);
    ibv_destroy_cq(client.cq);

    ibv_cq_ex* cq = client.create_cq_ex(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK);
    client.start();
    start_polling(cq);
    const auto seconds = static_cast<std::int64_t>(ibv_wc_read_completion_wallclock_ns(cq) >> 32);
    ibv_end_poll(cq);
    CHECK(std::abs(seconds - time(nullptr)) < 600);
}

TEST_CASE("generated frames have the right lengths and ICRC") {
    const std::string profile = GENERATE("mlx5", "mlx4-ib");
    const std::uint32_t frame = GENERATE(62, 1082, 1500);
    Client client(
        {{"PROFILE", profile}, {"FRAME", std::to_string(frame)}, {"NAK_EVERY", "100"}, {"CONNECTIONS", "2"}},
        256);
    client.start(profile == "mlx5" ? IBV_QPT_RAW_PACKET : IBV_QPT_UD);
    const auto link_type = profile == "mlx5" ? wire::LinkType::ethernet : wire::LinkType::infiniband;
    const wire::Parser parser;
    int responses = 0;
    for (std::uint32_t i = 0; i < client.depth; ++i) {
        const ibv_wc completion = client.receive();
        wire::Packet packet;
        REQUIRE(parser.parse(link_type, {client.slot(completion.wr_id), completion.byte_len}, packet) ==
                wire::Content::transport);
        REQUIRE(packet.icrc == wire::Icrc::good);
        const bool is_response = packet.opcode == 17;
        REQUIRE(packet.payload_length == (is_response ? 0 : (frame - 58) / 4 * 4));
        responses += is_response ? 1 : 0;
    }
    CHECK(responses == 4);  // Two NAKs, and an ACK on each connection.
}
