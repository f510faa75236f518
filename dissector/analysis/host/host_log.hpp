// The notes of one or more capturing hosts, put together so that they can be asked.
#pragma once

#include <memory>
#include <set>

#include "dissector/analysis/host/host_note.hpp"

namespace rdmascope::analysis {

/// What one run of rdmadump has noted of one port, but for its QPs.
struct PortLog {
    struct Rise {
        std::uint64_t amount = 0;
        /// From the first reading that showed a rise to the last.
        Interval time;
    };

    std::string name;
    /// From its first note to its last.
    Interval time;
    std::vector<PortAddress> addresses;
    /// Whether the link came up, by the time of each change.
    std::map<Nanoseconds, bool> link_changes;
    /// By the counter's name, and then by the time of the reading.
    std::map<std::string, std::map<Nanoseconds, std::uint64_t>> rises;

    Rise total_rise(const std::string& counter) const;
};

class HostLog {
public:
    /// A host that writes packets also writes a note at least this often.
    static constexpr Nanoseconds heartbeat = 5 * second;

    /// A note that it has had before changes nothing.
    void add(const HostNote& note);
    /// Takes in the runs that it does not have.
    void merge(HostLog other);
    bool empty() const { return ports_.empty(); }
    /// The count of all that it holds.
    std::size_t size() const { return size_; }

    /// Null if no note names one for that time, or if the QP changed hands about then. It lasts until the
    /// next add().
    const Owner* owner_of(const wire::Address& address, std::uint32_t qpn, Nanoseconds time) const;
    /// Those that were watched during a part of that time.
    std::vector<const PortLog*> ports_during(Interval time) const;

private:
    struct Tenure {
        std::shared_ptr<const Owner> owner;
        Nanoseconds to = 0;
    };
    struct Port : PortLog {
        /// By the QP's number and the tenure's start.
        std::map<std::pair<std::uint32_t, Nanoseconds>, Tenure> tenures;
    };
    using PortKey = std::pair<std::uint32_t, std::string>;

    /// By run and name.
    std::map<PortKey, Port> ports_;
    std::map<wire::Address, std::set<PortKey>> ports_by_address_;
    std::size_t size_ = 0;
};

}  // namespace rdmascope::analysis
