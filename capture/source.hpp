// A live source of packets: one port of an RDMA device, or one network interface.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "capture/format/encoder.hpp"
#include "capture/record.hpp"

namespace rdmascope::capture {

/// One line for the user: step, device, cause, remedy.
class SourceError : public std::runtime_error {
public:
    /// "mlx5_0:1: cannot create the queue pair: Operation not permitted. Run as root."
    SourceError(std::string_view device, std::string_view step, int error, std::string_view remedy)
        : std::runtime_error(std::string(device) + ": cannot " + std::string(step) + ": " +
                             std::generic_category().message(error) + ". " + std::string(remedy)),
          error_(error) {}

    /// The errno value.
    int error() const { return error_; }

private:
    int error_;
};

struct SourceOptions {
    /// The leading bytes of each packet that are wanted; 0 is all. A source may deliver more.
    std::uint32_t snap_length = 0;
    bool promiscuous = true;
};

/// Packets that arrived, and whose completion was an error.
struct FailedPackets {
    /// Longer than the receive buffer.
    std::uint64_t oversize = 0;
    /// With any other cause. An event names it.
    std::uint64_t errors = 0;

    std::uint64_t total() const { return oversize + errors; }
    FailedPackets& operator+=(const FailedPackets& other) {
        oversize += other.oversize;
        errors += other.errors;
        return *this;
    }
};

/// Packets lost before PacketQueue::next() could deliver them, since start().
struct SourceDrops {
    /// The adapter's or the kernel's ring was full. Empty if nothing counts that.
    std::optional<std::uint64_t> ring;
    /// The counter behind `ring` also counts events of other programs.
    bool ring_is_upper_bound = false;
    /// `ring` is empty because its counter stood still while the ring was seen to run out.
    bool counter_is_stuck = false;
    FailedPackets failed;
    /// While `ring` is empty: the drops that a file tells of, although its count is not complete.
    std::uint64_t at_least = 0;
};

struct SourceEvent {
    /// A whole line, beginning with the source's name.
    std::string message;
    /// No more packets will come.
    bool fatal = false;
    /// Set if it tells of the link.
    std::optional<bool> is_link_up;
    /// The feed sets it.
    std::uint32_t interface_id = 0;
};

/// What one polling thread empties, from before Source::start() until after Source::stop().
class PacketQueue {
public:
    PacketQueue() = default;
    PacketQueue(const PacketQueue&) = delete;
    PacketQueue& operator=(const PacketQueue&) = delete;
    virtual ~PacketQueue() = default;

    /// Gives the previous batch back and returns what has arrived, perhaps nothing. Never blocks.
    /// Record::dropped_before tells of failed packets only: the caller places ring drops.
    virtual std::span<const Record> next() = 0;
    /// After an empty batch: returns when packets may have arrived, or after `limit`.
    virtual void wait(std::chrono::milliseconds limit) = 0;
    /// For any thread.
    virtual FailedPackets failed() const { return {}; }
};

/// For the control thread. Constructors and start() throw SourceError.
class Source {
public:
    Source() = default;
    Source(const Source&) = delete;
    Source& operator=(const Source&) = delete;
    virtual ~Source() = default;

    /// Fixed from construction on.
    virtual const format::InterfaceDescription& description() const = 0;
    /// How long after its timestamp a packet may still be out of next()'s reach.
    virtual std::chrono::milliseconds delivery_delay() const = 0;

    /// At least one. Each packet comes through one of them. They last as long as the source.
    virtual std::vector<PacketQueue*> queues() = 0;

    /// Lets packets in. It is the last step that needs privileges.
    virtual void start() = 0;
    /// Begins stop(), and returns at once. So several sources can end at the same moment.
    virtual void begin_stop() {}
    /// Lets no more in. Once it has returned, each queue gives all that is left before it gives an empty
    /// batch, and the ring's drops are final.
    virtual void stop() = 0;
    /// Call at least once a second: hardware counters wrap.
    virtual SourceDrops drops() = 0;
    /// Link changes, warnings and failures since the last call. Never blocks. Call at least once a second:
    /// it also does the source's housekeeping.
    virtual std::vector<SourceEvent> events() = 0;
};

}  // namespace rdmascope::capture
