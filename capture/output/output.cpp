#include "capture/output/output.hpp"

#include "capture/pipeline/tally.hpp"

namespace rdmascope::capture {

void Output::count_written(std::uint64_t packets) {
    add(written_, packets);
    if (!satisfied() && written_ == packet_limit_) end_as(State::complete);
}

void Output::take_back(std::uint32_t interface_id, std::uint64_t packets) {
    written_ -= packets;
    discard(interface_id, packets);
}

void Output::discard(std::uint32_t interface_id, std::uint64_t packets) {
    if (interface_id >= discarded_.size()) discarded_.resize(interface_id + 1);
    const bool was_wanted = state_ == State::writing || state_ == State::failed;
    (was_wanted ? discarded_[interface_id].unwritten : discarded_[interface_id].surplus) += packets;
    add(was_wanted ? unwritten_ : surplus_, packets);
}

void Output::end_as(State state) {
    if (state_ != State::failed) state_ = state;
}

void Output::fail(std::string message) {
    if (state_.exchange(State::failed) != State::failed) failure_ = std::move(message);
}

void NoOutput::write(std::span<const Record> records) {
    for (const Record& record : records) take(record.interface_id, 1);
}

Uptake NoOutput::offer(const Backlog& backlog) {
    // Packets that wait to become part of a bundle then cost nothing.
    constexpr std::int64_t longest_wait = 100'000'000;
    const std::size_t offered = backlog.buffer.bundle_count();
    for (std::size_t i = 0; i < offered; ++i) take(backlog.interface_id, backlog.buffer.bundle(i).packets);
    return {offered, backlog.complete_until - longest_wait};
}

void NoOutput::take(std::uint32_t interface_id, std::uint64_t packets) {
    const std::uint64_t taken = std::min(wanted(), packets);
    count_written(taken);
    if (taken != packets) discard(interface_id, packets - taken);
}

}  // namespace rdmascope::capture
