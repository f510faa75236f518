// The adapter's side of a receive queue.
#pragma once

#include "tests/mlx5/completion_queue.hpp"
#include "tests/simnic/common/traffic.hpp"

namespace rdmascope::mlx5model {

/// In place of a syndrome.
inline constexpr std::uint8_t no_error = 0;

/// Of a raw queue pair, or a work queue.
class ReceiveQueue {
public:
    enum class State { reset, ready, error };

    struct Setup {
        std::uint32_t number;
        std::uint32_t user_index;
        std::uint64_t ring;
        std::uint64_t record;
        std::uint32_t depth;
        std::uint32_t wqe_shift;
        bool has_signature;
        bool has_null_key;
        ibv_event_type fatal_event;
        std::shared_ptr<ProtectionDomain> pd;
        std::shared_ptr<CompletionQueue> cq;
    };

    ReceiveQueue(simnic::Accounts& accounts, Setup setup);

    [[nodiscard]] std::uint32_t number() const { return setup_.number; }
    [[nodiscard]] std::uint32_t depth() const { return setup_.depth; }
    [[nodiscard]] CompletionQueue& cq() const { return *setup_.cq; }
    [[nodiscard]] State state() const { return state_; }
    void set_state(State state);
    /// Enters the error state, and tells the program by an event.
    void fail();

    /// Whether a frame can be received.
    bool has_wqe() { return taken_ != posted_ || (state_ == State::ready && read_doorbell()); }
    /// Writes the frame to where the next WQE points. Returns a syndrome, or `no_error`.
    std::uint8_t scatter(simnic::Traffic& frame);
    /// Uses up the next WQE and CQE, which must both exist.
    CqeRun complete(std::uint8_t syndrome, std::uint32_t length);
    /// Does both for the first few requests, at a fraction of the cost. It stops at the end of a ring, and at
    /// a WQE that is not like the last that `scatter` has checked.
    CqeRun receive_quickly(std::span<const simnic::RequestRun::Request> requests,
                           const simnic::IcrcChange& psn_change);
    /// Call it when a key is revoked.
    void forget_checks() { usual_ = {}; }
    /// In the error state, completes whatever is posted.
    void flush();

    EventSource async_events;
    /// Where the current traffic counts this queue's frames.
    std::uint64_t* delivered = nullptr;

private:
    /// A checked WQE that has one buffer, and discards the rest of a frame if it has room for any.
    struct UsualWqe {
        /// The lengths and keys of the `compared_entries_`, as they are in the WQE.
        std::array<std::uint64_t, 3> entries;
        /// 0 if there is no such WQE.
        std::uint64_t capacity;
        std::uint32_t buffer_size;
        /// The buffer may start at `iova`, or up to `last_offset` later.
        std::uint64_t iova;
        std::uint64_t last_offset;
        std::uint8_t* data;
    };

    [[nodiscard]] const mlx5_wqe_data_seg* entries_of(std::uint32_t index) const {
        return first_entry_ + std::size_t{index & (setup_.depth - 1)} * wqe_stride_;
    }
    bool read_doorbell();
    [[nodiscard]] const Window* find_window(const mlx5_wqe_data_seg& entry) const;
    bool resolve(const mlx5_wqe_data_seg& entry, simnic::Segment& segment) const;
    void remember(const mlx5_wqe_data_seg* entries, std::span<const simnic::Segment> segments,
                  std::uint64_t capacity);

    Setup setup_;
    PinnedPages ring_;
    const mlx5_wqe_data_seg* first_entry_;
    /// Both in scatter entries.
    std::uint32_t wqe_stride_;
    std::uint32_t wqe_entries_;
    /// The first three. In a shorter WQE the last one is repeated.
    std::array<std::size_t, 3> compared_entries_;
    UsualWqe usual_{};
    State state_ = State::reset;
    std::uint16_t taken_ = 0;
    /// By the last reading of the record. Equal to `taken_` unless the queue is ready.
    std::uint16_t posted_ = 0;
};

}  // namespace rdmascope::mlx5model
