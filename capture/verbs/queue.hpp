// A receive queue that a flow feeds, with its buffers, in the best form that the adapter allows.
#pragma once

#include <array>
#include <deque>
#include <optional>

#include "capture/system/memory.hpp"
#include "capture/verbs/handles.hpp"
#include "capture/verbs/private_counter.hpp"
#include "capture/verbs/sniffer.hpp"

namespace rdmascope::capture::verbs {

struct QueuePlan {
    std::uint32_t snap_length = 0;
    bool hardware_timestamps = false;
    /// A work queue, for RSS, in place of a QP.
    bool is_one_of_many = false;
    std::uint32_t ring_depth = 0;
};

class ReceiveQueue {
public:
    /// Ends ready to receive, with no buffer posted. Throws StepError.
    ReceiveQueue(ibv_pd* pd, const Port& port, const ibv_device_attr& device, const QueuePlan& plan);

    const SnifferFeatures& features() const { return features_; }
    const std::optional<PrivateCounter>& private_counter() const { return private_counter_; }

    /// One of these two is null.
    ibv_qp* qp() const { return qp_.get(); }
    ibv_wq* wq() const { return wq_.get(); }
    ibv_cq* cq() const { return cq_.get(); }
    /// Null without hardware timestamps.
    ibv_cq_ex* extended_cq() const { return extended_cq_; }
    ibv_comp_channel* channel() const { return channel_.get(); }

    /// There are as many buffers as the ring is deep.
    std::uint8_t* buffer(std::size_t number) const {
        return memory_.data() + first_buffer_at + number * stride_;
    }
    std::uint32_t buffer_size() const { return buffer_size_; }
    std::uint32_t stride() const { return stride_; }

    /// The scatter entries of a buffer's work request. Only the first entry_count() are used.
    std::array<ibv_sge, 2> entries(std::size_t number) const;
    std::uint32_t entry_count() const { return tail_size_ != 0 ? 2 : 1; }

private:
    /// Before it lie the shared tail buffer, and the first buffer's ERF header.
    static constexpr std::size_t first_buffer_at = 68 << 10;

    void plan_buffers(const Port& port, std::uint32_t snap_length, const ibv_device_attr& device);
    void create_cq(const Port& port);
    void create_qp(const Port& port);
    void create_wq(const Port& port);
    void register_buffers(const Port& port);
    void make_qp_ready(const Port& port);
    void make_wq_ready(const Port& port);

    ibv_pd* pd_;
    SnifferFeatures features_;

    std::uint32_t buffer_size_ = 0;
    std::uint32_t stride_ = 0;
    /// The length of each request's second entry, which takes what is not wanted; 0 if there is none.
    std::uint32_t tail_size_ = 0;

    // Destroyed from the bottom up: the adapter must be done with the memory before it is given back.
    Memory memory_;

    Handle<ibv_mr> null_mr_;
    Handle<ibv_mr> mr_;
    Handle<ibv_comp_channel> channel_;
    Handle<ibv_cq> cq_;
    ibv_cq_ex* extended_cq_ = nullptr;
    Handle<ibv_qp> qp_;
    Handle<ibv_wq> wq_;
    std::optional<PrivateCounter> private_counter_;
};

struct ReceiveQueues {
    std::deque<ReceiveQueue> queues;
    /// The depth that the device offered, if too little memory could be locked for it.
    std::optional<std::uint32_t> wanted_depth;
};

/// Makes `count` queues of one depth, the deepest that all can have. It sets the plan's `ring_depth` and
/// `is_one_of_many` itself. Throws StepError.
ReceiveQueues make_receive_queues(ibv_pd* pd, const Port& port, const ibv_device_attr& device, QueuePlan plan,
                                  std::uint32_t count);

}  // namespace rdmascope::capture::verbs
