#include "tests/mlx5/machine.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

namespace rdmascope::mlx5model {
namespace {

/// It outlives every destructor of the program, which may still call verbs.
std::atomic<Machine*> the_machine;

/// The keys that the software adapter's report lacks.
struct FurtherKeys {
    std::uint64_t unmatched = 0;
    std::uint64_t completion_events = 0;
    std::int64_t nanoseconds = 0;
    std::int64_t cpu_time = 0;
    std::vector<std::uint64_t> queues;

    FurtherKeys& add(const Figures& figures, std::int64_t thread_time) {
        unmatched += figures.unmatched;
        completion_events += figures.completion_events;
        nanoseconds = std::max(nanoseconds, figures.nanoseconds);
        cpu_time += thread_time;
        for (const auto& [number, frames] : figures.queues) queues.push_back(frames);
        return *this;
    }

    [[nodiscard]] std::string text() const {
        return fmt::format(R"(, "unmatched": {}, "queues": [{}], "completion_events": {}, )"
                           R"("seconds": {:.9f}, "adapter_cpu_ns": {})",
                           unmatched, fmt::join(queues, ", "), completion_events,
                           static_cast<double>(nanoseconds) / simnic::second, cpu_time);
    }
};

}  // namespace

Machine* Machine::find() { return the_machine; }

Machine& Machine::get() {
    static std::once_flag made;
    std::call_once(made, [] {
        // A bad setting ends the process, and should do so before there is a tree to leave behind.
        if (simnic::read_settings().profile.name != "mlx5")
            misuse("the mlx5 model has no other SIMNIC_PROFILE");
        const std::filesystem::path root = simnic::make_sysfs_root();
        setenv("SYSFS_PATH", root.c_str(), 1);
        the_machine = new Machine(root);
    });
    return *the_machine;
}

void Machine::reset() {
    // libibverbs reads SYSFS_PATH only once.
    const std::filesystem::path root = get().root_;
    power_off();
    delete the_machine.exchange(nullptr);
    std::filesystem::create_directory(root);
    the_machine = new Machine(root);
}

void Machine::power_off() {
    Machine* machine = find();
    if (machine == nullptr || !machine->is_ours()) return;
    for (const auto& adapter : machine->adapters_) adapter->stop();
    std::error_code ignored;
    std::filesystem::remove_all(machine->root_, ignored);
}

Machine::Machine(const std::filesystem::path& root) : process_(getpid()), root_(root) {
    std::filesystem::create_directories(root / "class/infiniband_verbs");
    for (unsigned i = 0; i < settings_.devices.size(); ++i) {
        const auto reporter = [this, i](simnic::Report::When when, const Figures& figures,
                                        std::int64_t cpu_time) {
            report(i, when, {figures, cpu_time});
        };
        adapters_.push_back(std::make_unique<Adapter>(root, settings_, i, reporter));
    }
}

bool Machine::is_ours() const { return getpid() == process_; }

Adapter* Machine::adapter_at(std::string_view path) const {
    constexpr std::string_view prefix = "/dev/infiniband/uverbs";
    if (!path.starts_with(prefix)) return nullptr;
    for (const auto& adapter : adapters_) {
        if (path.substr(prefix.size()) == std::to_string(adapter->index)) return adapter.get();
    }
    return nullptr;
}

void Machine::report(unsigned device, simnic::Report::When when, const Latest& latest) {
    const std::lock_guard lock(report_mutex_);
    latest_[device] = latest;
    std::vector<simnic::Report::Entry> entries;
    FurtherKeys sum;
    for (const auto& [index, each] : latest_) {
        sum.add(each.figures, each.cpu_time);
        entries.push_back({settings_.devices[index], each.figures.tally,
                           FurtherKeys().add(each.figures, each.cpu_time).text()});
    }
    report_.write(when, entries, sum.text());
}

}  // namespace rdmascope::mlx5model
