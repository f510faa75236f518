#include "capture/verbs/queue.hpp"

#include <algorithm>
#include <bit>

#include "capture/verbs/failure.hpp"

namespace rdmascope::capture::verbs {
namespace {

// mlx5's doorbell counter has 16 bits, and a full ring must not look empty.
constexpr std::uint32_t deepest_ring = 32'768;
constexpr std::uint32_t shallowest_ring = 64;
constexpr std::uint32_t cache_line = 64;
// An Ethernet header, two VLAN tags and an FCS.
constexpr std::uint32_t link_overhead = 26;
constexpr std::uint32_t longest_tail = 64 << 10;

constexpr std::uint32_t whole_lines(std::uint32_t size) {
    return (size + cache_line - 1) & ~(cache_line - 1);
}

bool may_be_too_deep(const StepError& failure) {
    switch (failure.step()) {
        case Step::create_cq:
        case Step::create_qp:
        case Step::create_work_queue: return failure.error() == ENOMEM || failure.error() == EINVAL;
        case Step::register_memory: return failure.error() == ENOMEM;
        default: return false;
    }
}

}  // namespace

ReceiveQueues make_receive_queues(ibv_pd* pd, const Port& port, const ibv_device_attr& device, QueuePlan plan,
                                  std::uint32_t count) {
    plan.is_one_of_many = count > 1;
    plan.ring_depth = std::min<std::uint32_t>(deepest_ring, std::min(device.max_qp_wr, device.max_cqe));
    // mlx5 would round it up, and the direct path has a buffer for each place in the ring.
    if (port.driver == "mlx5") plan.ring_depth = std::bit_floor(plan.ring_depth);
    for (ReceiveQueues made;; made.queues.clear()) {
        try {
            while (made.queues.size() < count) made.queues.emplace_back(pd, port, device, plan);
            return made;
        } catch (const StepError& failure) {
            if (failure.error() == EOPNOTSUPP && plan.hardware_timestamps) {
                // An adapter whose clock has only the real-time format refuses the QP, not the CQ.
                plan.hardware_timestamps = false;
            } else if (may_be_too_deep(failure) && plan.ring_depth / 2 >= shallowest_ring) {
                if (failure.error() == ENOMEM && !made.wanted_depth) made.wanted_depth = plan.ring_depth;
                plan.ring_depth /= 2;
            } else {
                throw;
            }
        }
    }
}

ReceiveQueue::ReceiveQueue(ibv_pd* pd, const Port& port, const ibv_device_attr& device, const QueuePlan& plan)
    : pd_(pd), channel_(created(ibv_create_comp_channel(pd->context), port, Step::create_channel)) {
    features_.hardware_timestamps = plan.hardware_timestamps;
    features_.ring_depth = plan.ring_depth;
    plan_buffers(port, plan.snap_length, device);
    // The buffers come last: without privileges the QP fails at once, and names the real obstacle.
    create_cq(port);
    plan.is_one_of_many ? create_wq(port) : create_qp(port);
    register_buffers(port);
    if (wq_) {
        // The kernel binds no counter to a work queue.
        make_wq_ready(port);
        return;
    }
    if (port.device_index)
        private_counter_ =
            PrivateCounter::bind(open_rdma_netlink(), *port.device_index, port.number, qp_->qp_num);
    features_.private_counter = private_counter_.has_value();
    make_qp_ready(port);
}

void ReceiveQueue::plan_buffers(const Port& port, std::uint32_t snap_length, const ibv_device_attr& device) {
    if (port.infiniband) {
        // ConnectX-3's sniffer is only known to work with one page-aligned entry a request.
        // Its last line is room for the next buffer's ERF header.
        stride_ = 8192;
        buffer_size_ = stride_ - cache_line;
    } else {
        // Frames that are not RDMA are sniffed too, so the netdev's MTU counts, not the RDMA one.
        buffer_size_ = whole_lines(port.buffer_mtu() + link_overhead);
        if (snap_length != 0 && snap_length < buffer_size_ && device.max_sge >= 2) {
            buffer_size_ = whole_lines(snap_length);
            tail_size_ = longest_tail;
            null_mr_.reset(ibv_alloc_null_mr(pd_));
        }
        // With an odd number of lines, the buffers' first lines spread over all sets of the cache.
        stride_ = buffer_size_ | cache_line;
    }
    features_.null_memory_region = null_mr_ != nullptr;
}

void ReceiveQueue::create_qp(const Port& port) {
    ibv_qp_init_attr attributes{};
    attributes.send_cq = attributes.recv_cq = cq_.get();
    // mlx4 gives a QP a send queue in any case, and refuses to make one without entries.
    attributes.cap.max_send_wr = attributes.cap.max_send_sge = port.driver == "mlx5" ? 0 : 1;
    attributes.cap.max_recv_wr = features_.ring_depth;
    attributes.cap.max_recv_sge = entry_count();
    attributes.qp_type = port.infiniband ? IBV_QPT_UD : IBV_QPT_RAW_PACKET;
    qp_ = created(ibv_create_qp(pd_, &attributes), port, Step::create_qp);
}

void ReceiveQueue::create_wq(const Port& port) {
    ibv_wq_init_attr attributes{};
    attributes.wq_type = IBV_WQT_RQ;
    attributes.max_wr = features_.ring_depth;
    attributes.max_sge = entry_count();
    attributes.pd = pd_;
    attributes.cq = cq_.get();
    wq_ = created(ibv_create_wq(pd_->context, &attributes), port, Step::create_work_queue);
}

void ReceiveQueue::register_buffers(const Port& port) {
    memory_ = Memory(first_buffer_at + std::size_t{features_.ring_depth} * stride_, {port.numa_node, true});
    features_.huge_pages = memory_.in_reserved_huge_pages();
    mr_ = created(ibv_reg_mr(pd_, memory_.data(), memory_.size(), IBV_ACCESS_LOCAL_WRITE), port,
                  Step::register_memory);
}

/// As deep as the ring, so it cannot overrun: buffers are reposted only after their poll has ended.
void ReceiveQueue::create_cq(const Port& port) {
    ibv_context* const context = pd_->context;
    if (features_.hardware_timestamps) {
        ibv_cq_init_attr_ex attributes{};
        attributes.cqe = features_.ring_depth;
        attributes.channel = channel_.get();
        // Not the wall-clock flag: with it a poll can fail with EBUSY and lose the completion.
        attributes.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
        attributes.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS;
        attributes.flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED;
        extended_cq_ = ibv_create_cq_ex(context, &attributes);
    }
    ibv_cq* cq = extended_cq_ != nullptr ? ibv_cq_ex_to_cq(extended_cq_)
                                         : ibv_create_cq(context, static_cast<int>(features_.ring_depth),
                                                         nullptr, channel_.get(), 0);
    cq_ = created(cq, port, Step::create_cq);
    features_.hardware_timestamps = extended_cq_ != nullptr;
}

void ReceiveQueue::make_qp_ready(const Port& port) {
    ibv_qp_attr attributes{};
    attributes.qp_state = IBV_QPS_INIT;
    attributes.port_num = port.number;
    // Each type of QP takes exactly its own attributes (ibv_modify_qp(3)).
    const int of_type = port.infiniband ? IBV_QP_PKEY_INDEX | IBV_QP_QKEY : 0;
    int error = ibv_modify_qp(qp_.get(), &attributes, IBV_QP_STATE | IBV_QP_PORT | of_type);
    attributes.qp_state = IBV_QPS_RTR;
    if (error == 0) error = ibv_modify_qp(qp_.get(), &attributes, IBV_QP_STATE);
    if (error != 0) throw StepError(port, Step::modify_qp, error);
}

void ReceiveQueue::make_wq_ready(const Port& port) {
    ibv_wq_attr attributes{};
    attributes.attr_mask = IBV_WQ_ATTR_STATE;
    attributes.wq_state = IBV_WQS_RDY;
    if (const int error = ibv_modify_wq(wq_.get(), &attributes))
        throw StepError(port, Step::create_work_queue, error);
}

std::array<ibv_sge, 2> ReceiveQueue::entries(std::size_t number) const {
    // Without a null region every tail lands in one buffer, which saves memory but no PCIe traffic.
    return {ibv_sge{reinterpret_cast<std::uintptr_t>(buffer(number)), buffer_size_, mr_->lkey},
            null_mr_ ? ibv_sge{0, tail_size_, null_mr_->lkey}
                     : ibv_sge{reinterpret_cast<std::uintptr_t>(memory_.data()), tail_size_, mr_->lkey}};
}

}  // namespace rdmascope::capture::verbs
