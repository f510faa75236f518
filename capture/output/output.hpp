// The last stage of a capture, whatever it does with the packets.
#pragma once

#include <atomic>
#include <limits>
#include <string>
#include <vector>

#include "capture/pipeline/sink.hpp"

namespace rdmascope::capture {

/// What became of the packets that reached the output.
struct OutputCounts {
    std::uint64_t written = 0;
    /// Lost to a failed write, or given up.
    std::uint64_t unwritten = 0;
    /// After the limit, or after the reader had left: no part of the capture.
    std::uint64_t surplus = 0;
};

class Output : public Sink {
public:
    static constexpr std::uint64_t no_limit = std::numeric_limits<std::uint64_t>::max();

    void finish() final {}
    bool satisfied() const final { return state_.load(std::memory_order_relaxed) != State::writing; }

    /// After the last packet.
    virtual void close() {}
    std::uint64_t surplus(std::uint32_t interface_id) const { return discarded(interface_id).surplus; }
    /// After close(): why the output ended early, or empty.
    const std::string& failure() const { return failure_; }

    // For any thread.

    OutputCounts counts() const { return {written_, unwritten_, surplus_}; }
    /// From now on packets are only counted, so that a slow reader does not hold up the end.
    void give_up() { giving_up_ = true; }

protected:
    enum class State : std::uint8_t { writing, complete, reader_left, failed };

    /// The capture is complete after so many packets.
    explicit Output(std::uint64_t packet_limit) : packet_limit_(packet_limit) {}

    /// How many more packets are to be written.
    std::uint64_t wanted() const { return satisfied() || giving_up_ ? 0 : packet_limit_ - written_; }
    void count_written(std::uint64_t packets);
    /// For packets that were counted as written, and never got there.
    void take_back(std::uint32_t interface_id, std::uint64_t packets);
    void discard(std::uint32_t interface_id, std::uint64_t packets);
    /// Only its `unwritten` and `surplus` are set.
    OutputCounts discarded(std::uint32_t interface_id) const {
        return interface_id < discarded_.size() ? discarded_[interface_id] : OutputCounts{};
    }

    State state() const { return state_; }
    /// A failure is never forgotten.
    void end_as(State state);
    void fail(std::string message);

private:
    std::uint64_t packet_limit_;
    std::vector<OutputCounts> discarded_;
    std::string failure_;
    std::atomic<State> state_ = State::writing;
    std::atomic<bool> giving_up_ = false;
    std::atomic<std::uint64_t> written_ = 0;
    std::atomic<std::uint64_t> unwritten_ = 0;
    std::atomic<std::uint64_t> surplus_ = 0;
};

/// For a capture that is only watched. What it counts as written goes nowhere.
class NoOutput final : public Output {
public:
    explicit NoOutput(std::uint64_t packet_limit) : Output(packet_limit) {}

    void write(std::span<const Record> records) override;
    Uptake offer(const Backlog& backlog) override;
    void idle(std::int64_t /*time*/) override {}

private:
    void take(std::uint32_t interface_id, std::uint64_t packets);
};

}  // namespace rdmascope::capture
