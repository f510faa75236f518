// Where a stage that leaves packets out passes the others on.
#pragma once

#include <atomic>
#include <utility>
#include <vector>

#include "capture/pipeline/sink.hpp"
#include "capture/pipeline/tally.hpp"

namespace rdmascope::extcap {

/// Makes batches, and moves the drops that a packet left out told of to the next one of its interface.
class Outlet {
public:
    explicit Outlet(capture::Sink& next) : next_(next) {}

    /// The record's bytes must last until flush().
    void pass(const capture::Record& record) {
        capture::Record& passed = batch_.emplace_back(record);
        if (record.interface_id < untold_drops_.size()) {
            passed.dropped_before += std::exchange(untold_drops_[record.interface_id], 0);
        }
        if (batch_.size() == batch_size) flush();
    }

    void pass_with_options(capture::Record record, std::span<const std::uint8_t> options) {
        record.options = options;
        pass(record);
        flush();
    }

    void leave_out(const capture::Record& record) {
        leave_out(1, record.interface_id, record.dropped_before);
    }
    void leave_out(std::uint64_t packets, std::uint32_t interface_id, std::uint64_t told_drops) {
        capture::add(left_out_, packets);
        if (told_drops == 0) [[likely]]
            return;
        if (interface_id >= untold_drops_.size()) untold_drops_.resize(interface_id + 1);
        untold_drops_[interface_id] += told_drops;
    }

    void flush() {
        if (!batch_.empty()) next_.write(batch_);
        batch_.clear();
    }

    capture::Sink& next() const { return next_; }
    /// For any thread.
    std::uint64_t left_out() const { return left_out_.load(std::memory_order_relaxed); }

private:
    static constexpr std::size_t batch_size = 256;

    capture::Sink& next_;
    std::vector<capture::Record> batch_;
    std::vector<std::uint64_t> untold_drops_;
    std::atomic<std::uint64_t> left_out_ = 0;
};

}  // namespace rdmascope::extcap
