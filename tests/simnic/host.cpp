#include "tests/simnic/host.hpp"

#include <unistd.h>

#include "tests/simnic/common/hardware_thread.hpp"

namespace rdmascope::simnic {
namespace {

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

Host::Host(Settings settings) : Accounts(settings), settings_(std::move(settings)), process_(getpid()) {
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
    std::filesystem::remove_all(root_, ignored);
}

void Host::start_publishing() {
    std::call_once(started_,
                   [this] { publisher_ = start_hardware_thread("simnic", [this] { publish_regularly(); }); });
}

void Host::publish_regularly() {
    while (!stopping_) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
        const std::lock_guard lock(publishing_mutex_);
        for (const auto& device : devices_) device->publish();
        write_report(Report::When::once_finished);
    }
}

void Host::publish() {
    const std::lock_guard lock(publishing_mutex_);
    for (const auto& device : devices_) device->publish();
    write_report();
}

void Host::write_report(Report::When when) {
    if (settings_.report.empty()) return;
    std::vector<Report::Entry> entries;
    for (const auto& device : devices_) {
        if (const auto tally = device->tally()) entries.push_back({settings_.devices[device->index], *tally});
    }
    report_.write(when, entries);
}

}  // namespace rdmascope::simnic
