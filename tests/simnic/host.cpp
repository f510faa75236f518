#include "tests/simnic/host.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

namespace rdmascope::simnic {
namespace {

namespace fs = std::filesystem;
using CapabilitySets = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

bool has_capability(int capability) {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    CapabilitySets sets{};
    syscall(SYS_capget, &header, sets.data());
    return (sets.at(CAP_TO_INDEX(capability)).effective & CAP_TO_MASK(capability)) != 0;
}

/// Keeps only what setuid() needs, which the C library repeats in every thread.
void drop_capabilities_of_this_thread() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    CapabilitySets sets{};
    syscall(SYS_capget, &header, sets.data());
    const std::uint32_t kept = sets[0].effective & (CAP_TO_MASK(CAP_SETUID) | CAP_TO_MASK(CAP_SETGID));
    sets = {{{kept, kept, 0}}};
    syscall(SYS_capset, &header, sets.data());
}

std::string members(const Tally& tally) {
    return fmt::format(
        R"("offered": {}, "delivered": {}, "dropped": {}, "out_of_buffer": {}, "oversize": {}, )"
        R"("naks": {}, "naks_delivered": {}, "finished": {})",
        tally.offered, tally.delivered, tally.offered - tally.delivered, tally.out_of_buffer, tally.oversize,
        tally.naks, tally.naks_delivered, tally.finished);
}

std::unique_ptr<Host>& instance() {
    static auto host = std::make_unique<Host>();
    return host;
}

}  // namespace

Host& Host::get() { return *instance(); }

void Host::reset() {
    instance().reset();
    instance() = std::make_unique<Host>();
}

Host::Host() : process_(getpid()) {
    std::string folder = fs::temp_directory_path() / "simnic-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) misuse("cannot make " + folder);
    root_ = folder;
    for (unsigned i = 0; i < settings_.devices.size(); ++i) {
        devices_.push_back(std::make_unique<Device>(root_, settings_, i));
    }
}

Host::~Host() {
    if (getpid() != process_) {
        // A forked child has neither the thread nor a claim to the files.
        if (publisher_.joinable()) publisher_.detach();
        return;
    }
    stopping_ = true;
    if (publisher_.joinable()) publisher_.join();
    write_report();
    std::error_code ignored;
    fs::remove_all(root_, ignored);
}

int Host::fault(std::string_view verb) {
    const std::lock_guard lock(accounts_mutex_);
    return faults_.take(verb);
}

bool Host::may_sniff() const { return !settings_.check_privileges || has_capability(CAP_NET_RAW); }

bool Host::pin(std::size_t bytes) {
    const std::lock_guard lock(accounts_mutex_);
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (settings_.check_privileges && pinned_ + bytes > limit.rlim_cur && !has_capability(CAP_IPC_LOCK))
        return false;
    pinned_ += bytes;
    return true;
}

void Host::unpin(std::size_t bytes) {
    const std::lock_guard lock(accounts_mutex_);
    pinned_ -= bytes;
}

void Host::start_publishing() {
    std::call_once(started_, [this] {
        // The thread stands for hardware, so it must not take the program's signals.
        sigset_t all;
        sigset_t before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        publisher_ = std::thread(&Host::publish_regularly, this);
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
    });
}

void Host::publish_regularly() {
    drop_capabilities_of_this_thread();
    pthread_setname_np(pthread_self(), "simnic");
    while (!stopping_) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
        const std::lock_guard lock(publishing_mutex_);
        for (const auto& device : devices_) device->publish();
        write_report(Report::once_finished);
    }
}

void Host::publish() {
    const std::lock_guard lock(publishing_mutex_);
    for (const auto& device : devices_) device->publish();
    write_report();
}

void Host::write_report(Report when) {
    if (settings_.report.empty()) return;
    Tally sum{.finished = true};
    std::vector<std::string> parts;
    for (const auto& device : devices_) {
        const std::optional<Tally> tally = device->tally();
        if (!tally) continue;
        sum += *tally;
        parts.push_back(fmt::format(R"("{}": {{{}}})", settings_.devices[device->index], members(*tally)));
    }
    if (parts.empty() || (when == Report::once_finished && !sum.finished)) return;
    const std::string report =
        fmt::format("{{{}, \"devices\": {{{}}}}}\n", members(sum), fmt::join(parts, ", "));
    if (report == last_report_) return;
    const std::string draft = settings_.report + ".part";
    std::ofstream(draft) << report;
    if (std::rename(draft.c_str(), settings_.report.c_str()) == 0) last_report_ = report;
}

}  // namespace rdmascope::simnic
