#include "tests/mlx5/completion_queue.hpp"

#include <algorithm>

namespace rdmascope::mlx5model {
namespace {

/// The words of a CQ's doorbell record.
enum CqRecord { consumer_word, arming_word };

constexpr std::uint32_t index_mask = 0xff'ffff;
/// A first request to arm may be all zeros, so a new record is given a value that is no request.
constexpr std::uint32_t never_armed = 0xffff'ffff;
constexpr int sequence_shift = 28;
constexpr std::uint32_t sequence_mask = 3;

}  // namespace

CompletionQueue::CompletionQueue(simnic::Accounts& accounts, const Setup& setup)
    : ring_(accounts, setup.layout.buf_addr, std::size_t{setup.entries} * setup.layout.cqe_size),
      number_(setup.number),
      entries_(setup.entries),
      step_(setup.layout.cqe_size / sizeof(mlx5_cqe64)),
      flags_(setup.flags),
      record_(at_address<std::uint32_t>(setup.layout.db_addr)),
      doorbell_(setup.doorbell) {
    record_[arming_word] = never_armed;
}

bool CompletionQueue::make_room() {
    if (produced_ != room_until_) return true;
    if (broken_) return false;
    const bool ignores_overrun = (flags_ & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN) != 0;
    const std::uint32_t used =
        ignores_overrun ? 0 : (produced_ - read_record(record_[consumer_word])) & index_mask;
    if (used >= entries_) {
        fail();
        return false;
    }
    room_until_ = produced_ + (entries_ - used);
    return true;
}

CqeRun CompletionQueue::free_entries(std::uint8_t opcode) const {
    const std::uint32_t index = produced_ & (entries_ - 1);
    const std::uint8_t owner = (produced_ & entries_) != 0 ? MLX5_CQE_OWNER_MASK : 0;
    return {reinterpret_cast<mlx5_cqe64*>(ring_.data()) + std::size_t{index + 1} * step_ - 1, step_,
            std::min(room_until_ - produced_, entries_ - index),
            static_cast<std::uint8_t>(opcode << 4 | owner)};
}

void CompletionQueue::fail() {
    if (broken_) return;
    broken_ = true;
    room_until_ = produced_;
    async_events.send(IBV_EVENT_CQ_ERR);
}

bool CompletionQueue::notify() {
    if (!completion_events.has_file()) return false;
    const std::uint32_t request = read_record(record_[arming_word]);
    // A request counts only if its sequence number shows that the program has had the last event.
    const bool is_new = request >> sequence_shift == (completion_events.sent() & sequence_mask);
    // No frame of a raw queue is solicited.
    const bool for_any_entry = (request & MLX5_CQ_DB_REQ_NOT_SOL) == 0;
    if (!is_new || !for_any_entry || ((produced_ - request) & index_mask) == 0 || !was_rung(request))
        return false;
    completion_events.send();
    return true;
}

/// A write to plain memory leaves no trace once another CQ's has replaced it. Then the record must do.
bool CompletionQueue::was_rung(std::uint32_t request) const {
    const std::uint64_t word = be64toh(std::atomic_ref(*doorbell_).load(std::memory_order_acquire));
    const auto number = static_cast<std::uint32_t>(word);
    return number == number_ ? word >> 32 == request : number != 0;
}

bool CompletionQueue::may_owe_event() const {
    return completion_events.has_file() &&
           ((produced_ - read_record(record_[consumer_word])) & index_mask) != 0;
}

bool CompletionQueue::is_attended() const {
    return read_record(record_[consumer_word]) != 0 || read_record(record_[arming_word]) != never_armed;
}

}  // namespace rdmascope::mlx5model
