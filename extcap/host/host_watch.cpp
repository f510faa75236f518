#include "extcap/host/host_watch.hpp"

#include <pthread.h>

#include "dissector/analysis/host/host_log.hpp"
#include "extcap/health/privileges.hpp"
#include "extcap/host/process.hpp"

namespace rdmascope::extcap {
namespace {

using namespace std::chrono_literals;
using capture::system_time;

constexpr auto short_wait = 200ms;
constexpr std::size_t most_questions = 256, most_news = 4096;

/// Work that is repeated, and that takes long with very many QPs or counters. It is then repeated less often.
class Chore {
public:
    using Clock = std::chrono::steady_clock;

    explicit Chore(Clock::duration period) : period_(period) {}

    void do_if_due(const auto& work) {
        constexpr int pause_factor = 100;
        const Clock::time_point began = Clock::now();
        if (began < due_) return;
        work();
        // Once it may be slow by chance, or because a process hangs.
        const Clock::duration took = Clock::now() - began;
        due_ = began + std::max(period_, pause_factor * std::min(took, std::exchange(took_before_, took)));
    }
    Clock::time_point due() const { return due_; }

private:
    Clock::duration period_;
    Clock::duration took_before_{};
    Clock::time_point due_;
};

std::vector<analysis::PortAddress> read_addresses(const capture::verbs::Port& port) {
    std::vector<analysis::PortAddress> addresses;
    for (capture::verbs::GidEntry& entry : read_gid_table(port)) {
        if (const std::optional<wire::Address> address = wire::parse_address(entry.gid))
            addresses.push_back({*address, entry.index, std::move(entry.type), std::move(entry.netdev)});
    }
    if (const std::optional<std::uint16_t> lid = read_lid(port))
        addresses.push_back({wire::Address::lid(*lid), {}, "LID"});
    return addresses;
}

}  // namespace

bool HostWatch::WatchedPort::has(const analysis::Party& party) const {
    return party.qpn && std::ranges::count(addresses, party.address, &analysis::PortAddress::address) != 0;
}

HostWatch::HostWatch(std::vector<Target> targets, std::uint32_t run, bool is_written)
    : run_(run), is_written_(is_written) {
    for (Target& target : targets) ports_.push_back({std::move(target), QpOwners(system_time())});
    thread_ = std::thread([this] { this->run(); });
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, short_wait, [this] { return version_ != 0; });
}

HostWatch::~HostWatch() {
    {
        const std::lock_guard lock(mutex_);
        is_ending_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

void HostWatch::run() {
    pthread_setname_np(pthread_self(), "host");
    health::drop_capabilities();
    Chore addresses(10s), owners(1s), counters(1s);
    std::unique_lock lock(mutex_);
    while (!is_ending_) {
        const std::vector<analysis::Party> questions = std::exchange(questions_, {});
        const bool is_last = last_look_ == LastLook::wanted;
        lock.unlock();
        for (const analysis::Party& party : questions) answer(party);
        if (is_last) owners = counters = Chore(1s);
        addresses.do_if_due([this] { update_addresses(); });
        owners.do_if_due([this] { update_owners(); });
        counters.do_if_due([this] { update_counters(); });
        lock.lock();
        ++version_;
        if (is_last) last_look_ = LastLook::done;
        changed_.notify_all();
        changed_.wait_until(lock, std::min({addresses.due(), owners.due(), counters.due()}), [this] {
            return is_ending_ || !questions_.empty() || last_look_ == LastLook::wanted;
        });
    }
}

void HostWatch::update_addresses() {
    for (WatchedPort& port : ports_) {
        if (!port.target.port) continue;
        std::vector<analysis::PortAddress> addresses = read_addresses(*port.target.port);
        const std::lock_guard lock(mutex_);
        port.are_addresses_told &= addresses == port.addresses;
        port.addresses = std::move(addresses);
    }
}

void HostWatch::update_owners() {
    std::map<std::uint32_t, QpOwners::SharedOwner> live_processes;
    std::map<std::string, QpOwners::SharedOwner> modules;
    for (WatchedPort& port : ports_) {
        const analysis::Nanoseconds began = system_time();
        const auto entries = port.target.port ? list_qps(*port.target.port) : std::nullopt;
        if (!entries) continue;
        QpOwners::List list;
        for (const capture::verbs::QpEntry& entry : *entries) {
            QpOwners::SharedOwner& owner =
                entry.pid ? live_processes[*entry.pid] : modules[entry.kernel_module];
            if (!owner) owner = owner_for(entry);
            if (owner) list.emplace(entry.qpn, owner);
        }
        const std::lock_guard lock(mutex_);
        port.owners.update(list, {began, system_time()});
    }
    processes_ = std::move(live_processes);
}

QpOwners::SharedOwner HostWatch::owner_for(const capture::verbs::QpEntry& entry) {
    if (!entry.pid) {
        return entry.kernel_module.empty()
                   ? nullptr
                   : std::make_shared<analysis::Owner>(analysis::Owner{.module = entry.kernel_module});
    }
    QpOwners::SharedOwner& known = processes_[*entry.pid];
    if (!known) known = std::make_shared<analysis::Owner>(describe_process(*entry.pid));
    return known;
}

void HostWatch::update_counters() {
    if (!is_written_) return;
    for (WatchedPort& port : ports_) {
        capture::format::Counters now = port.target.error_counters();
        analysis::HostNote note = note_on(port);
        note.rises = capture::format::counters_change(port.counters, now);
        std::erase_if(note.rises, [](const auto& counter) { return counter.second == 0; });
        port.counters = std::move(now);
        const std::lock_guard lock(mutex_);
        if (!note.rises.empty()) add_news(std::move(note));
    }
}

/// Only this thread changes the addresses, so it reads them without the lock.
void HostWatch::answer(const analysis::Party& party) {
    for (WatchedPort& port : ports_) {
        if (!port.target.port || !party.qpn || !port.has(party)) continue;
        const std::optional<capture::verbs::QpEntry> entry = find_qp(*port.target.port, *party.qpn);
        const QpOwners::SharedOwner owner = entry ? owner_for(*entry) : nullptr;
        const std::lock_guard lock(mutex_);
        if (owner) port.owners.learn(*party.qpn, owner, system_time());
    }
}

void HostWatch::look_up(const analysis::Party& party) {
    const std::lock_guard lock(mutex_);
    if (!party.qpn || questions_.size() == most_questions) return;
    questions_.push_back(party);
    changed_.notify_all();
}

void HostWatch::look_once_more() {
    std::unique_lock lock(mutex_);
    last_look_ = LastLook::wanted;
    changed_.notify_all();
    changed_.wait_for(lock, short_wait, [this] { return last_look_ == LastLook::done; });
}

QpOwners::SharedOwner HostWatch::owner_of(const analysis::Party& party, analysis::Nanoseconds time) const {
    const std::lock_guard lock(mutex_);
    for (const WatchedPort& port : ports_) {
        if (!party.qpn || !port.has(party)) continue;
        if (QpOwners::SharedOwner owner = port.owners.find(*party.qpn, time)) return owner;
    }
    return nullptr;
}

analysis::HostNote HostWatch::note_on(const WatchedPort& port) const {
    return {run_, port.target.name(), system_time()};
}

void HostWatch::add_news(analysis::HostNote note) {
    if (news_.size() == most_news) news_.pop_front();
    if (is_written_) news_.push_back(std::move(note));
}

void HostWatch::note_link(std::uint32_t interface_id, bool is_up) {
    const std::lock_guard lock(mutex_);
    WatchedPort& port = ports_.at(interface_id);
    analysis::HostNote note = note_on(port);
    note.is_link_up = is_up;
    add_news(std::move(note));
}

std::vector<capture::format::Buffer> HostWatch::take_notes(capture::NoteRequest request) {
    using Moment = capture::NoteRequest::Moment;
    using News = QpOwners::News;
    constexpr std::chrono::nanoseconds heartbeat(analysis::HostLog::heartbeat);
    std::unique_lock lock(mutex_);
    const Clock::time_point now = Clock::now();
    if (request.has_written_packets) last_packets_ = now;
    // A flight recorder mostly writes no packets, and its files need not hear of each QP that comes and goes.
    const News news = request.moment == Moment::file_begins ? News::everything_again
                      : now < last_packets_ + heartbeat     ? News::all
                                                            : News::endings;
    const bool may_have_news = std::exchange(last_taken_, {version_, news}) != std::pair(version_, news) ||
                               news == News::everything_again;
    const bool is_due =
        request.moment != Moment::meanwhile || (request.has_written_packets && now >= next_heartbeat_);
    if (is_due) next_heartbeat_ = now + heartbeat;

    std::deque<analysis::HostNote> notes = std::exchange(news_, {});
    for (WatchedPort& port : ports_) {
        if (port.addresses.empty()) continue;
        analysis::HostNote note = note_on(port);
        if (!std::exchange(port.are_addresses_told, true) || news == News::everything_again)
            note.addresses = port.addresses;
        if (may_have_news) note.holdings = port.owners.take(news);
        if (is_due || !note.addresses.empty() || !note.holdings.empty()) notes.push_back(std::move(note));
    }
    lock.unlock();
    std::vector<capture::format::Buffer> options;
    for (const analysis::HostNote& note : notes)
        std::ranges::move(pack_note(note), std::back_inserter(options));
    return options;
}

}  // namespace rdmascope::extcap
