// The parts of watching a host that need a host, or a clock, which no test machine has.
#include <filesystem>
#include <fstream>
#include <random>

#include "capture/verbs/clock.hpp"
#include "extcap/host/process.hpp"
#include "extcap/watch/event_gate.hpp"
#include "tests/support/catch.hpp"

namespace rdmascope::watch_test {

using namespace std::chrono_literals;
using namespace std::string_literals;
using analysis::millisecond;
using analysis::second;

/// Stands for the root folder, with process 42 in it.
struct Root {
    Root() {
        std::string name = std::filesystem::temp_directory_path() / "root-XXXXXX";
        path = mkdtemp(name.data());
        create_directories(path / "proc/42");
    }
    ~Root() {
        std::error_code ignored;
        remove_all(path, ignored);
    }
    analysis::Owner with(const char* file, const std::string& text) const {
        std::ofstream(path / "proc/42" / file) << text;
        return extcap::describe_process(42, path);
    }

    std::filesystem::path path;
};

TEST_CASE("A process's container and pod are read from its control group") {
    const Root root;
    const std::string id(64, 'c'), uid = "0f3a1b2c-1111-2222-3333-444455556666";
    for (const std::string& group :
         {"0::/system.slice/docker-" + id + ".scope\n", "4:memory:/docker/" + id + "\n0::/\n",
          "0::/machine.slice/libpod-" + id + ".scope/container\n"}) {
        CHECK(root.with("cgroup", group) == analysis::Owner{.pid = 42, .container = id});
    }
    const std::string with_systemd =
        "0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod"
        "0f3a1b2c_1111_2222_3333_444455556666.slice/cri-containerd-" +
        id + ".scope\n";
    const std::string with_cgroupfs = "0::/../../kubepods/besteffort/pod" + uid + "/" + id + "\n";
    for (const std::string& group : {with_systemd, with_cgroupfs})
        CHECK(root.with("cgroup", group) == analysis::Owner{.pid = 42, .container = id, .pod = uid});
    create_directories(root.path / "var/log/pods" / ("jobs_trainer-0_" + uid));
    CHECK(root.with("cgroup", with_systemd).pod == "jobs/trainer-0");
    CHECK(root.with("cgroup", "0::/user.slice/a.pod/session-2.scope\n") == analysis::Owner{.pid = 42});
}

TEST_CASE("A command line ends before anything that may be a secret") {
    const Root root;
    CHECK(root.with("cmdline", "/usr/bin/python3\0/home/x/train.py\0hunter2\0"s).command_line ==
          "python3 train.py");
    for (const std::string& secret : {"--token"s, "KEY=hunter2"s, "redis://hunter2"s, "me:hunter2@db"s})
        CHECK(root.with("cmdline", "client\0"s + secret + '\0').command_line == "client");
}

TEST_CASE("No fault waits for a second, and a storm takes about a line a second") {
    const int gap_ms = GENERATE(1, 200, 3000);
    extcap::EventGate gate;
    std::uint64_t faults = 0, told = 0, lines = 0;
    for (int now = 0; now < 61'000; ++now) {
        const extcap::EventGate::Clock::time_point clock(now * 1ms);
        if (now % gap_ms == 0 && now < 60'000) {
            const analysis::Event event{analysis::event::Loss{}, now * millisecond};
            gate.add({{analysis::FindingKind::network_loss, event, {}}, false, 1, event.time}, clock);
            ++faults;
        }
        for (const extcap::FaultEvent& event : gate.take_due(clock)) {
            CHECK(now * millisecond - event.fault.event.time < 900 * millisecond);
            told += event.count;
            ++lines;
        }
    }
    CHECK(told == faults);
    CHECK((gap_ms == 3000 ? lines == faults : lines <= 90));
}

TEST_CASE("A clock that cannot be read follows from the least delay") {
    const double drift = GENERATE(-100e-6, 100e-6);
    // A 48-bit counter that wraps after three seconds.
    constexpr std::uint64_t mask = (std::uint64_t{1} << 48) - 1;
    capture::verbs::LeastDelayClock clock(156'250, mask);
    std::int64_t epoch = 1'800'000'000 * second, now = 0;
    std::mt19937 random(1);
    // Returns the error of one packet's time.
    const auto poll = [&](std::int64_t gap, std::int64_t delay) {
        now += gap;
        const auto ticks =
            (static_cast<std::uint64_t>(static_cast<double>(now) * 0.15625 * (1 + drift)) - 470'000'000) &
            mask;
        capture::Record record{.time = clock.tick_line().time_of(ticks)};
        clock.stamp({&record, 1}, epoch + now + delay, true);
        return record.time - (epoch + now);
    };
    const auto settle = [&] {
        std::int64_t error = poll(millisecond, 3 * millisecond), worst_step = 0;
        for (int i = 0; i < 10'000; ++i) {
            const std::int64_t next = poll(millisecond, 5000 + static_cast<std::int64_t>(random() % 300'000));
            if (i > 0) worst_step = std::max(worst_step, std::abs(next - error));
            error = next;
        }
        CHECK(worst_step <= 1200);
        CHECK((error >= 0 && error < 50'000));
    };
    settle();
    SECTION("after an idle hour") { CHECK(std::abs(poll(3600 * second, 20'000)) <= 20'100); }
    SECTION("after the process was stopped") { CHECK(poll(millisecond, 5 * second) < 50'000); }
    SECTION("after the system clock was set") {
        epoch += GENERATE(-3600, 3600) * second;
        settle();
    }
}

}  // namespace rdmascope::watch_test
