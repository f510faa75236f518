// The adapter's thread: its pace, its clock and its place. A slow machine can only widen the margins here.
#include <sched.h>

#include "tests/mlx5/client.hpp"

using namespace rdmascope;
using namespace rdmascope::mlx5model::test;

namespace {

/// Of frames of 1,082 bytes at 1 Gb/s.
constexpr double frame_seconds = (1082 + 24) * 8e-9;
constexpr double ticks_per_second = 156.25e6;

std::uint64_t read_ticks(const Port& port) {
    ibv_values_ex values{.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
    REQUIRE(ibv_query_rt_values_ex(port.context, &values) == 0);
    return values.raw_clock.tv_nsec;
}

/// 0 if there is none.
pid_t find_thread(const std::string& wanted) {
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
        std::string name;
        std::ifstream(task.path() / "comm") >> name;
        if (name == wanted) return std::stoi(task.path().filename());
    }
    return 0;
}

cpu_set_t cores_of(pid_t thread) {
    cpu_set_t cores;
    REQUIRE(sched_getaffinity(thread, sizeof cores, &cores) == 0);
    return cores;
}

}  // namespace

TEST_CASE("frames keep their pace, and are dropped when no WQE is posted") {
    Port port{{"SIMNIC_PACKETS", "5000"}};
    Ring ring(port);
    const std::uint64_t before = read_ticks(port);
    port.sniff(ring.fill().qp);
    eventually([&] { return port.out_of_buffer() == 5000 - 64; });
    const std::uint64_t after = read_ticks(port);
    for (std::uint64_t i = 0; i < 64; ++i) {
        const std::uint64_t ticks = ring.receive().ticks;
        CHECK(static_cast<double>(ticks - before) >=
              static_cast<double>(i) * frame_seconds * ticks_per_second);
        CHECK(ticks < after);
    }
    const auto report = port.report();
    CHECK(report["delivered"] == 64);
    CHECK(report["out_of_buffer"] == 5000 - 64);
    CHECK(report["seconds"] >= 4999 * frame_seconds);
}

TEST_CASE("when the adapter's thread is held up, the traffic waits") {
    constexpr std::chrono::duration<double> hold_up(0.05);
    Port port(Variables{});
    Ring ring(port);
    port.sniff(ring.fill().qp);
    ring.receive();
    {
        const auto lock = Port::adapter().enter();
        std::this_thread::sleep_for(hold_up);
    }
    const std::uint64_t drops = port.out_of_buffer();
    eventually([&] { return port.out_of_buffer() != drops; });
    port.remove_rules();
    const auto report = port.report();
    CHECK(report["seconds"] >= report["offered"].get<double>() * frame_seconds + 0.9 * hold_up.count());
}

TEST_CASE("a late adapter sends no burst of more than an eighth of the ring") {
    Port port{{"SIMNIC_GBPS", "100"}};
    mlx5model::Adapter& adapter = Port::adapter();
    // A ring that is never made ready: only its depth matters.
    Bytes memory(64 * sizeof(mlx5_wqe_data_seg));
    const auto queue = std::make_shared<mlx5model::ReceiveQueue>(
        mlx5model::Machine::get().accounts(),
        mlx5model::ReceiveQueue::Setup{
            .ring = reinterpret_cast<std::uintptr_t>(memory.data()), .depth = 64, .wqe_shift = 4});
    const auto table = std::make_shared<mlx5model::IndirectionTable>(mlx5model::IndirectionTable{{queue}});
    const mlx5model::Rule rule{
        .qp = std::make_shared<mlx5model::QueuePair>(mlx5model::QueuePair{.table = table})};
    mlx5model::Steering steering(adapter.settings, 0);
    steering.add(rule);
    mlx5model::Wire wire(adapter.settings, 0, adapter.clock, steering);
    wire.adopt_queues();

    const std::int64_t start = wire.next_frame();
    wire.advance(start, simnic::never);
    CHECK(wire.frames() == 1);
    // A frame takes 88.48 ns.
    wire.advance(start + 450, simnic::never);
    CHECK(wire.frames() == 6);
    wire.advance(start + 100'000, simnic::never);
    CHECK(wire.frames() == 6 + 8);
    CHECK(wire.next_frame() == start + 100'000);
}

TEST_CASE("the adapter's thread sleeps while the link is idle, and while frames wait for a WQE") {
    constexpr std::chrono::nanoseconds spell(300'000'000);
    Port port{GENERATE(Variables::value_type{"SIMNIC_DELAY_MS", "100000"},
                       Variables::value_type{"SIMNIC_BACKPRESSURE", "1"})};
    Ring ring(port);
    port.sniff(ring.fill().qp);
    REQUIRE(ibv_req_notify_cq(ring.cq, 0) == 0);
    const std::int64_t start = simnic::now();
    std::this_thread::sleep_for(spell);
    port.remove_rules();
    const auto report = port.report();
    CHECK(report["adapter_cpu_ns"] > 0);
    CHECK(report["adapter_cpu_ns"] < (simnic::now() - start) / 5);
    CHECK(report["dropped"] == 0);
}

TEST_CASE("the adapter's thread has a name, and leaves the program's core unless it is pinned") {
    const cpu_set_t all = cores_of(0);
    const int core = sched_getcpu();
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(core, &one);
    const bool pinned = GENERATE(false, true);
    Port port{{"SIMNIC_CPU", std::to_string(pinned ? core : -1)}};
    REQUIRE(sched_setaffinity(0, sizeof one, pinned ? &all : &one) == 0);
    Ring ring(port);
    REQUIRE(sched_setaffinity(0, sizeof all, &all) == 0);
    port.sniff(ring.fill().qp);
    ring.receive();

    const pid_t thread = find_thread("mlx5-model");
    REQUIRE(thread != 0);
    const cpu_set_t cores = cores_of(thread);
    CHECK((pinned ? CPU_EQUAL(&cores, &one) : CPU_COUNT(&cores) >= CPU_COUNT(&all)));
}
