// The receive queue that a sniffer flow feeds, with its buffers, in the best form that the adapter allows.
#pragma once

#include <optional>

#include "capture/system/memory.hpp"
#include "capture/verbs/handles.hpp"
#include "capture/verbs/private_counter.hpp"
#include "capture/verbs/sniffer.hpp"

namespace rdmascope::capture::verbs {

class ReceiveQueue {
public:
    /// Ends in RTR with every buffer posted. Throws StepError.
    ReceiveQueue(ibv_context* context, const Port& port, std::uint32_t snap_length,
                 const ibv_device_attr_ex& device, bool hardware_timestamps);

    const SnifferFeatures& features() const { return features_; }
    /// The depth that the device offered, if too little memory could be locked for it.
    std::optional<std::uint32_t> wanted_depth() const { return wanted_depth_; }
    const std::optional<PrivateCounter>& private_counter() const { return private_counter_; }

    ibv_qp* qp() const { return qp_.get(); }
    ibv_cq* cq() const { return cq_.get(); }
    /// Null without hardware timestamps.
    ibv_cq_ex* extended_cq() const { return extended_cq_; }
    ibv_comp_channel* channel() const { return channel_.get(); }

    /// A work request's id is the number of its buffer.
    std::uint8_t* buffer(std::uint64_t id) const { return memory_.data() + first_buffer_at + id * stride_; }
    std::uint32_t buffer_size() const { return buffer_size_; }

    /// Posts up to max_chain buffers with one doorbell. Returns an errno value.
    int post(std::span<const std::uint32_t> ids);
    static constexpr std::size_t max_chain = 64;

private:
    /// Before it lie the shared tail buffer, and the first buffer's ERF header.
    static constexpr std::size_t first_buffer_at = 68 << 10;

    void plan_buffers(const Port& port, std::uint32_t snap_length, const ibv_device_attr& device);
    void create_with_fallbacks(ibv_context* context, const Port& port);
    void create(ibv_context* context, const Port& port);
    void create_cq(ibv_context* context, const Port& port);
    void make_ready(const Port& port);
    void post_all(const Port& port);

    SnifferFeatures features_;
    std::optional<std::uint32_t> wanted_depth_;
    std::uint32_t buffer_size_ = 0;
    std::uint32_t stride_ = 0;
    /// The length of each request's second entry, which takes what is not wanted; 0 if there is none.
    std::uint32_t tail_size_ = 0;
    std::vector<ibv_recv_wr> requests_;
    std::vector<ibv_sge> entries_;

    // Destroyed from the bottom up: the adapter must be done with the memory before it is given back.
    Memory memory_;
    Handle<ibv_pd> pd_;
    Handle<ibv_mr> null_mr_;
    Handle<ibv_mr> mr_;
    Handle<ibv_comp_channel> channel_;
    Handle<ibv_cq> cq_;
    ibv_cq_ex* extended_cq_ = nullptr;
    Handle<ibv_qp> qp_;
    std::optional<PrivateCounter> private_counter_;
};

}  // namespace rdmascope::capture::verbs
