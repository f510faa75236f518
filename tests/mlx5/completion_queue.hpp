// The adapter's side of a completion queue.
#pragma once

#include "tests/mlx5/events.hpp"
#include "tests/mlx5/memory.hpp"

namespace rdmascope::mlx5model {

/// Entries that follow each other in the ring. The program does not look into one before its last byte is
/// stored.
struct CqeRun {
    mlx5_cqe64* first;
    /// 2 where entries have 128 bytes. Then only their second halves are used.
    std::uint32_t step;
    std::uint32_t count;
    /// The last byte.
    std::uint8_t op_own;

    mlx5_cqe64& operator[](std::size_t index) const { return first[index * step]; }
    [[nodiscard]] bool is_error() const { return op_own >> 4 == MLX5_CQE_RESP_ERR; }

    void publish() const {
        const CqeRun run = *this;
        for (std::size_t i = 0; i < run.count; ++i)
            std::atomic_ref(run[i].op_own).store(run.op_own, std::memory_order_release);
    }
};

class CompletionQueue {
public:
    struct Setup {
        std::uint32_t number;
        std::uint32_t entries;
        /// IB_UVERBS_CQ_FLAGS_*
        std::uint32_t flags;
        mlx5_ib_create_cq layout;
        /// The word of the UAR page that all CQs of a context ring.
        std::uint64_t* doorbell;
    };

    CompletionQueue(simnic::Accounts& accounts, const Setup& setup);

    /// Whether there is a free entry. If not, the queue has overrun.
    bool make_room();
    /// The entries that are known to be free, as far as the end of the ring.
    [[nodiscard]] CqeRun free_entries(std::uint8_t opcode) const;
    /// Publish them before the next `notify`.
    void claim(std::uint32_t count) { produced_ += count; }

    /// Sends a completion event, if the program has asked for one and it is due. Returns whether it did.
    bool notify();
    void fail();

    [[nodiscard]] bool wants_raw_ticks() const {
        return (flags_ & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION) != 0;
    }
    /// Whether arming the queue now would cause an event at once.
    [[nodiscard]] bool may_owe_event() const;
    /// Whether the program has ever taken an entry or armed the queue.
    [[nodiscard]] bool is_attended() const;

    EventSource completion_events;
    EventSource async_events;

private:
    [[nodiscard]] bool was_rung(std::uint32_t request) const;

    PinnedPages ring_;
    std::uint32_t number_;
    std::uint32_t entries_;
    std::uint32_t step_;
    std::uint32_t flags_;
    std::uint32_t* record_;
    std::uint64_t* doorbell_;
    std::uint32_t produced_ = 0;
    /// By the last reading of the record.
    std::uint32_t room_until_ = 0;
    bool broken_ = false;
};

}  // namespace rdmascope::mlx5model
