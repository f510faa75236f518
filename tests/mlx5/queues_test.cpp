// The rings behave as an adapter's do, under the provider and under a client that works them by hand.
#include "tests/mlx5/client.hpp"

using namespace rdmascope;
using namespace rdmascope::mlx5model::test;

namespace {

/// The next frame, as the software adapter would deliver it.
Bytes take_frame(simnic::Traffic& traffic) {
    Bytes frame(traffic.length());
    traffic.write(std::array{simnic::Segment{frame.data(), traffic.length()}});
    traffic.next();
    return frame;
}

/// The rings of a queue pair, mapped. Each WQE keeps a slot's worth of a frame, and discards the rest.
struct ByHand {
    explicit ByHand(Ring& ring) {
        mlx5dv_obj objects{.qp = {ring.qp, &qp}, .cq = {ring.cq, &cq}};
        REQUIRE(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ) == 0);
        for (std::uint32_t i = 0; i < qp.rq.wqe_cnt; ++i) {
            const ibv_sge buffer = ring.entry(i);
            mlx5dv_set_data_seg(wqe(i), buffer.length, buffer.lkey, buffer.addr);
            mlx5dv_set_data_seg(wqe(i) + 1, 1 << 16, mlx5model::null_key, 0);
        }
    }

    [[nodiscard]] mlx5_wqe_data_seg* wqe(std::size_t index) const {
        return static_cast<mlx5_wqe_data_seg*>(qp.rq.buf) + 2 * index;
    }
    static void store(std::uint32_t& record, std::uint32_t value) {
        std::atomic_ref(record).store(htobe32(value));
    }
    void post_until(std::uint32_t count) const { store(qp.dbrec[MLX5_RCV_DBR], count & 0xffff); }

    /// Null unless the adapter has written it.
    [[nodiscard]] mlx5_cqe64* cqe(std::uint32_t index) const {
        auto* const end =
            static_cast<std::uint8_t*>(cq.buf) + std::size_t{index % cq.cqe_cnt + 1} * cq.cqe_size;
        const std::uint8_t op_own = std::atomic_ref(end[-1]).load();
        const bool is_ours = op_own >> 4 != MLX5_CQE_INVALID && (op_own & 1) == index / cq.cqe_cnt % 2;
        return is_ours ? reinterpret_cast<mlx5_cqe64*>(end) - 1 : nullptr;
    }
    [[nodiscard]] mlx5_cqe64& wait_for(std::uint32_t index) const {
        eventually([&] { return cqe(index) != nullptr; });
        return *cqe(index);
    }

    void write_request(std::uint32_t sequence, std::uint32_t index) const {
        store(cq.dbrec[1], sequence << 28 | index);
    }
    void ring_doorbell() const {
        auto& doorbell = static_cast<std::uint64_t*>(cq.cq_uar)[MLX5_CQ_DOORBELL / sizeof(std::uint64_t)];
        std::atomic_ref(doorbell).store(htobe64(std::uint64_t{be32toh(cq.dbrec[1])} << 32 | cq.cqn));
    }
    void arm(std::uint32_t sequence, std::uint32_t index) const {
        write_request(sequence, index);
        ring_doorbell();
    }

    mlx5dv_qp qp{};
    mlx5dv_cq cq{};
};

/// The counter file is written at the end of a round, so two changes of it enclose a whole round.
void let_the_adapter_look(const Port& port) {
    for (int change = 0; change < 3; ++change) {
        const std::uint64_t before = port.out_of_buffer();
        eventually([&] { return port.out_of_buffer() != before; });
    }
}

void take_event(const Ring& ring) {
    eventually([&] { return is_readable(ring.channel->fd); });
    ibv_cq* cq = nullptr;
    void* context = nullptr;
    REQUIRE(ibv_get_cq_event(ring.channel, &cq, &context) == 0);
    CHECK(cq == ring.cq);
    ibv_ack_cq_events(cq, 1);
}

}  // namespace

TEST_CASE("verbs receive the generator's frames, byte for byte and in order") {
    Variables variables =
        GENERATE(Variables{}, Variables{{"MLX5_CQE_SIZE", "128"}}, Variables{{"MLX5_QP_SIGNATURE", "1"}},
                 Variables{{"SIMNIC_FRAME", "62"}}, Variables{{"SIMNIC_CONNECTIONS", "1"}},
                 Variables{{"SIMNIC_CONNECTIONS", "300"}, {"SIMNIC_HOSTS", "7"}},
                 Variables{{"SIMNIC_NAK_EVERY", "170"}});
    CAPTURE(variables);
    constexpr std::uint64_t frames = 30'000;
    variables.insert({{"SIMNIC_BACKPRESSURE", "1"}, {"SIMNIC_PACKETS", std::to_string(frames)}});
    Port port(variables);
    Ring ring(port, {.depth = 1024});
    port.sniff(ring.fill().qp);
    const auto expected = generated_traffic(Port::adapter().settings.traffic, 0);
    for (std::uint64_t i = 0, ticks = 0; i < frames; ++i) {
        const Ring::Frame frame = ring.receive();
        if (frame.bytes != take_frame(*expected) || frame.ticks < std::exchange(ticks, frame.ticks))
            FAIL("frame " << i);
        ring.post_next();
    }
    const auto report = port.report();
    CHECK(report["offered"] == frames);
    CHECK(report["queues"] == std::vector{frames});
    CHECK(report["naks"] == report["naks_delivered"]);
}

TEST_CASE("a client by hand gets headers and whole lengths, past the wrap of the 16-bit counters") {
    constexpr std::uint32_t frames = 70'000;
    Port port{{"SIMNIC_BACKPRESSURE", "1"}, {"MLX5_CQE_SIZE", GENERATE("64", "128")}};
    Ring ring(port, {.depth = 2048, .cq_depth = 2047, .slot_size = 64});
    const ByHand hand(ring);
    ring.make_ready();
    hand.post_until(ring.shape.depth);
    port.sniff(ring.qp);
    const auto expected = generated_traffic(Port::adapter().settings.traffic, 0);
    for (std::uint32_t i = 0; i < frames; ++i) {
        const mlx5_cqe64& cqe = hand.wait_for(i);
        const Bytes frame = take_frame(*expected);
        if (cqe.op_own >> 4 != MLX5_CQE_RESP_SEND || be32toh(cqe.byte_cnt) != frame.size() ||
            be16toh(cqe.wqe_counter) != (i & 0xffff) || be32toh(cqe.sop_drop_qpn) != ring.qp->qp_num ||
            std::memcmp(ring.slot(i), frame.data(), std::min<std::size_t>(frame.size(), 64)) != 0)
            FAIL("frame " << i);
        ByHand::store(hand.cq.dbrec[0], i + 1);
        hand.post_until(i + 1 + ring.shape.depth);
    }
    CHECK(port.out_of_buffer() == 0);
}

TEST_CASE("the adapter takes only what the doorbell record counts, and nothing before RTR") {
    Port port(Variables{});
    Ring ring(port);
    const ByHand hand(ring);
    hand.post_until(5);
    port.sniff(ring.qp);
    let_the_adapter_look(port);
    CHECK(hand.cqe(0) == nullptr);

    // The provider writes its own count into the record just after RTR, and a count must not go back.
    hand.post_until(0);
    ring.make_ready();
    hand.post_until(5);
    CHECK(hand.wait_for(4).byte_cnt != 0);
    let_the_adapter_look(port);
    CHECK(hand.cqe(5) == nullptr);
    CHECK(*ring.slot(5) == 0xee);
}

TEST_CASE("a WQE that its key does not allow ends in a protection error and a flush") {
    constexpr std::uint32_t good = 40;
    const std::string fault = GENERATE("key", "past the end", "before the start", "read-only", "other domain",
                                       "revoked", "second entry");
    CAPTURE(fault);
    Port port{{"SIMNIC_BACKPRESSURE", "1"}, {"SIMNIC_CONNECTIONS", "1"}};
    Ring ring(port);
    const ByHand hand(ring);
    mlx5_wqe_data_seg& entry = *hand.wqe(good);
    const auto use_region = [&](ibv_pd* pd, unsigned access) {
        entry.lkey = htobe32(ibv_reg_mr(pd, ring.memory.data(), ring.memory.size(), access)->lkey);
    };
    if (fault == "key") entry.lkey ^= htobe32(1);
    if (fault == "past the end") entry.addr = htobe64(ring.entry(ring.shape.depth - 1).addr + 1);
    if (fault == "before the start") entry.addr = htobe64(ring.entry(0).addr - 1);
    if (fault == "read-only") use_region(port.pd, 0);
    if (fault == "other domain") use_region(ibv_alloc_pd(port.context), IBV_ACCESS_LOCAL_WRITE);
    if (fault == "second entry") hand.wqe(good)[1].lkey ^= htobe32(1);
    ring.make_ready();
    port.sniff(ring.qp);
    if (fault == "revoked") {
        hand.post_until(good);
        CHECK(hand.wait_for(good - 1).byte_cnt != 0);
        REQUIRE(ibv_dereg_mr(std::exchange(ring.mr, nullptr)) == 0);
    }
    hand.post_until(good + 2);

    const auto syndrome = [&](std::uint32_t index) {
        const auto cqe = std::bit_cast<mlx5_err_cqe>(hand.wait_for(index));
        return cqe.op_own >> 4 == MLX5_CQE_RESP_ERR ? cqe.syndrome : 0;
    };
    CHECK(syndrome(good - 1) == 0);
    CHECK(syndrome(good) == MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
    CHECK(*ring.slot(good) == 0xee);
    CHECK(syndrome(good + 1) == MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
    hand.post_until(good + 3);
    CHECK(syndrome(good + 2) == MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
}

TEST_CASE("a frame that is too long costs one WQE, and the queue goes on") {
    Port port{{"SIMNIC_PACKETS", "30"}, {"SIMNIC_OVERSIZE_EVERY", "10"}};
    Ring ring(port);
    port.sniff(ring.fill().qp);
    for (int i = 1; i <= 30; ++i)
        CHECK(ring.receive().status == (i % 10 == 0 ? IBV_WC_LOC_LEN_ERR : IBV_WC_SUCCESS));
    CHECK(port.report()["oversize"] == 3);
}

TEST_CASE("injected errors have their syndrome, and a protection error flushes the queue") {
    Variables variables{{"SIMNIC_BACKPRESSURE", "1"}, {"SIMNIC_ERROR_EVERY", "20"}, {"SIMNIC_PACKETS", "64"}};
    const bool fatal = GENERATE(true, false);
    if (!fatal) variables["SIMNIC_ERROR_SYNDROME"] = std::to_string(MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR);
    Port port(variables);
    Ring ring(port);
    port.sniff(ring.fill().qp);
    for (int i = 1; i <= 64; ++i) {
        const ibv_wc_status error = fatal ? IBV_WC_LOC_PROT_ERR : IBV_WC_REM_ABORT_ERR;
        CHECK(ring.receive().status == (fatal && i > 20 ? IBV_WC_WR_FLUSH_ERR
                                        : i % 20 == 0   ? error
                                                        : IBV_WC_SUCCESS));
    }
    CHECK(port.report()["delivered"] == (fatal ? 19 : 61));
}

TEST_CASE("a stall drops exactly its frames, though WQEs are posted") {
    Port port{{"SIMNIC_PACKETS", "400"},
              {"SIMNIC_STALL_AT", "100"},
              {"SIMNIC_STALL_FRAMES", "150"},
              {"SIMNIC_BACKPRESSURE", GENERATE("0", "1")}};
    Ring ring(port, {.depth = 512});
    port.sniff(ring.fill().qp);
    const auto expected = generated_traffic(Port::adapter().settings.traffic, 0);
    for (int i = 0; i < 400; ++i) {
        const Bytes frame = take_frame(*expected);
        if ((i < 100 || i >= 250) && ring.receive().bytes != frame) FAIL("frame " << i);
    }
    CHECK(port.report()["out_of_buffer"] == 150);
    CHECK(port.out_of_buffer() == 150);
}

TEST_CASE("a CQ overruns unless its record has freed an entry") {
    Port port{{"SIMNIC_BACKPRESSURE", "1"}};
    Ring ring(port, {.cq_depth = 15});
    const ByHand hand(ring);
    ring.make_ready();
    hand.post_until(16);
    port.sniff(ring.qp);
    CHECK(hand.wait_for(15).byte_cnt != 0);
    ByHand::store(hand.cq.dbrec[0], 3);
    hand.post_until(20);
    CHECK(port.next_event() == IBV_EVENT_CQ_ERR);
    CHECK(port.report()["delivered"] == 19);
    CHECK(hand.cqe(3) != nullptr);
    CHECK(hand.cqe(19) == nullptr);
}

TEST_CASE("arming by hand needs the doorbell, the next sequence number and an entry past the index") {
    Port port(Variables{});
    Ring ring(port);
    const ByHand hand(ring);
    const auto stays_quiet = [&] {
        let_the_adapter_look(port);
        return !is_readable(ring.channel->fd);
    };
    ring.make_ready();
    hand.post_until(1);
    port.sniff(ring.qp);
    CHECK(stays_quiet());
    hand.write_request(0, 0);
    CHECK(stays_quiet());
    hand.ring_doorbell();
    take_event(ring);

    hand.post_until(2);
    hand.arm(0, 1);
    CHECK(stays_quiet());
    hand.arm(1, 2);
    CHECK(stays_quiet());
    hand.post_until(3);
    take_event(ring);
    // Past the wrap of the sequence number. The index is stale, so each event comes at once.
    for (const std::uint32_t sequence : {2, 3, 0, 1}) {
        hand.arm(sequence, 2);
        take_event(ring);
    }
}

TEST_CASE("verbs are woken for each frame, and an unread event goes with its CQ") {
    Port port{{"SIMNIC_BACKPRESSURE", "1"}};
    Ring ring(port);
    ring.make_ready();
    port.sniff(ring.qp);
    for (int i = 0; i < 10; ++i) {
        REQUIRE(ibv_req_notify_cq(ring.cq, 0) == 0);
        ring.post_next();
        take_event(ring);
        CHECK(ring.try_receive());
    }
    REQUIRE(ibv_req_notify_cq(ring.cq, 0) == 0);
    ring.post_next();
    eventually([&] { return is_readable(ring.channel->fd); });

    CHECK(ibv_destroy_qp(ring.qp) == EBUSY);
    port.remove_rules();
    CHECK(port.report()["completion_events"] == 11);
    CHECK(ibv_destroy_cq(ring.cq) == EBUSY);
    CHECK(ibv_dealloc_pd(port.pd) == EBUSY);
    CHECK(ibv_destroy_qp(ring.qp) == 0);
    CHECK(ibv_destroy_cq(ring.cq) == 0);
    CHECK(!is_readable(ring.channel->fd));
}

TEST_CASE("a lesser adapter refuses what it lacks") {
    Port port{{"SIMNIC_CLOCK", "real-time"}, {"SIMNIC_MAX_WR", "64"}, {"SIMNIC_NO_NULL_MR", "1"}};
    CHECK(ibv_alloc_null_mr(port.pd) == nullptr);
    CHECK(Ring(port).error == EOPNOTSUPP);
    CHECK(Ring(port, {.depth = 128, .timestamps = false}).error == EINVAL);

    Ring ring(port, {.timestamps = false});
    const ByHand hand(ring);
    hand.wqe(0)[1].lkey = htobe32(MLX5_INVALID_LKEY);
    CHECK(ring.move_to(IBV_QPS_RTS) == EINVAL);
    ring.make_ready();
    hand.post_until(2);
    port.sniff(ring.qp);
    const auto seconds = static_cast<std::int64_t>(be64toh(hand.wait_for(0).timestamp) >> 32);
    CHECK(std::abs(seconds - std::time(nullptr)) < 100);
    CHECK(hand.wait_for(1).op_own >> 4 == MLX5_CQE_RESP_ERR);
}

TEST_CASE("a link flap and a fatal error are events") {
    const auto [kind, event] = GENERATE(table<std::string, ibv_event_type>(
        {{"device", IBV_EVENT_DEVICE_FATAL}, {"qp", IBV_EVENT_QP_FATAL}, {"cq", IBV_EVENT_CQ_ERR}}));
    Port port{{"SIMNIC_FLAP_AT", "10"},
              {"SIMNIC_FLAP_MS", "5"},
              {"SIMNIC_FATAL_AT", "30"},
              {"SIMNIC_FATAL", kind},
              {"SIMNIC_BACKPRESSURE", GENERATE("0", "1")}};
    Ring ring(port);
    port.sniff(ring.fill().qp);
    CHECK(port.next_event() == IBV_EVENT_PORT_ERR);
    CHECK(port.next_event() == IBV_EVENT_PORT_ACTIVE);
    CHECK(port.next_event() == event);
    for (int i = 0; i < 30; ++i) CHECK(ring.receive().status == IBV_WC_SUCCESS);
    if (kind != "cq") CHECK(ring.receive().status == IBV_WC_WR_FLUSH_ERR);
    CHECK(port.report()["offered"] == 30);
}
