// Follows what the packets do not show: the owners of the host's QPs, its addresses, its links and its
// counters. Asking for these can take long, so it has a thread of its own.
#pragma once

#include <condition_variable>
#include <thread>

#include "capture/output/capture_writer.hpp"
#include "capture/verbs/resources.hpp"
#include "dissector/analysis/summaries/summary.hpp"
#include "extcap/host/qp_owners.hpp"
#include "extcap/target.hpp"

namespace rdmascope::extcap {

/// All but the constructor is for any thread.
class HostWatch {
public:
    /// `is_written` says whether anything will take its notes. It waits a moment for the first list of QPs.
    HostWatch(std::vector<Target> targets, std::uint32_t run, bool is_written);
    ~HostWatch();

    /// Has the kernel asked about this QP now, if it is this host's. A process often ends soon after a fault.
    void look_up(const analysis::Party& party);
    /// At the end of the capture: has all asked once more, and waits a moment for that.
    void look_once_more();
    QpOwners::SharedOwner owner_of(const analysis::Party& party, analysis::Nanoseconds time) const;
    void note_link(std::uint32_t interface_id, bool is_up);
    /// For capture::WriterOptions.
    std::vector<capture::format::Buffer> take_notes(capture::NoteRequest request);

private:
    using Clock = std::chrono::steady_clock;

    struct WatchedPort {
        const Target target;
        QpOwners owners;
        std::vector<analysis::PortAddress> addresses;
        bool are_addresses_told = false;
        /// The thread's own.
        capture::format::Counters counters;

        bool has(const analysis::Party& party) const;
    };

    void run();
    void update_addresses();
    void update_owners();
    void update_counters();
    void answer(const analysis::Party& party);
    QpOwners::SharedOwner owner_for(const capture::verbs::QpEntry& entry);
    analysis::HostNote note_on(const WatchedPort& port) const;
    /// The caller holds the mutex.
    void add_news(analysis::HostNote note);

    std::uint32_t run_;
    bool is_written_;
    /// The thread's own, by process ID.
    std::map<std::uint32_t, QpOwners::SharedOwner> processes_;

    /// It guards all that follows.
    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<WatchedPort> ports_;
    std::vector<analysis::Party> questions_;
    /// Of links and counters.
    std::deque<analysis::HostNote> news_;
    /// Counts the changes of the owners and addresses, so that take_notes() need not look for them.
    std::uint64_t version_ = 0;
    std::pair<std::uint64_t, QpOwners::News> last_taken_{};
    Clock::time_point last_packets_;
    Clock::time_point next_heartbeat_;
    enum class LastLook : std::uint8_t { not_yet, wanted, done } last_look_ = LastLook::not_yet;
    bool is_ending_ = false;
    std::thread thread_;
};

}  // namespace rdmascope::extcap
