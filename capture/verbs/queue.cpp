#include "capture/verbs/queue.hpp"

#include <algorithm>
#include <numeric>

#include "capture/verbs/failure.hpp"

namespace rdmascope::capture::verbs {
namespace {

// mlx5's doorbell counter has 16 bits, and a full ring must not look empty.
constexpr std::uint32_t deepest_ring = 32'768;
constexpr std::uint32_t shallowest_ring = 64;
constexpr std::uint32_t cache_line = 64;
constexpr std::uint32_t jumbo_mtu = 9216;
// An Ethernet header, two VLAN tags and an FCS.
constexpr std::uint32_t link_overhead = 26;
constexpr std::uint32_t longest_tail = 64 << 10;

constexpr std::uint32_t whole_lines(std::uint32_t size) {
    return (size + cache_line - 1) & ~(cache_line - 1);
}

template <typename Object>
Handle<Object> created(Object* object, const Port& port, Step step) {
    const int error = errno;
    if (object == nullptr) throw StepError(port.name(), step, error);
    return Handle<Object>(object);
}

}  // namespace

ReceiveQueue::ReceiveQueue(ibv_context* context, const Port& port, std::uint32_t snap_length,
                           const ibv_device_attr_ex& device, bool hardware_timestamps)
    : pd_(created(ibv_alloc_pd(context), port, Step::allocate_pd)),
      channel_(created(ibv_create_comp_channel(context), port, Step::create_channel)) {
    features_.hardware_timestamps = hardware_timestamps;
    plan_buffers(port, snap_length, device.orig_attr);
    create_with_fallbacks(context, port);
    if (const int index = ibv_get_device_index(context->device); index >= 0) {
        private_counter_ = PrivateCounter::bind(open_rdma_netlink(), index, port.number, qp_->qp_num);
    }
    features_.private_counter = private_counter_.has_value();
    make_ready(port);
    post_all(port);
}

void ReceiveQueue::plan_buffers(const Port& port, std::uint32_t snap_length, const ibv_device_attr& device) {
    features_.ring_depth = std::min<std::uint32_t>(deepest_ring, std::min(device.max_qp_wr, device.max_cqe));
    if (port.infiniband) {
        // ConnectX-3's sniffer is only known to work with one page-aligned entry a request.
        // Its last line is room for the next buffer's ERF header.
        stride_ = 8192;
        buffer_size_ = stride_ - cache_line;
    } else {
        // Frames that are not RDMA are sniffed too, so the netdev's MTU counts, not the RDMA one.
        buffer_size_ = whole_lines(port.mtu.value_or(jumbo_mtu) + link_overhead);
        if (snap_length != 0 && snap_length < buffer_size_ && device.max_sge >= 2) {
            buffer_size_ = whole_lines(snap_length);
            tail_size_ = longest_tail;
            null_mr_.reset(ibv_alloc_null_mr(pd_.get()));
        }
        // With an odd number of lines, the buffers' first lines spread over all sets of the cache.
        stride_ = buffer_size_ | cache_line;
    }
    features_.null_memory_region = null_mr_ != nullptr;
}

void ReceiveQueue::create_with_fallbacks(ibv_context* context, const Port& port) {
    for (;;) {
        try {
            create(context, port);
            return;
        } catch (const StepError& failure) {
            qp_.reset();
            cq_.reset();
            mr_.reset();
            const int error = failure.error();
            const bool too_deep =
                error == ENOMEM || (error == EINVAL && failure.step() != Step::register_memory);
            if (error == EOPNOTSUPP && features_.hardware_timestamps) {
                // An adapter whose clock has only the real-time format refuses the QP, not the CQ.
                features_.hardware_timestamps = false;
            } else if (too_deep && features_.ring_depth / 2 >= shallowest_ring) {
                if (error == ENOMEM && !wanted_depth_) wanted_depth_ = features_.ring_depth;
                features_.ring_depth /= 2;
            } else {
                throw;
            }
        }
    }
}

void ReceiveQueue::create(ibv_context* context, const Port& port) {
    // The QP comes before the buffers: without privileges it fails at once, and names the real obstacle.
    create_cq(context, port);
    ibv_qp_init_attr attributes{};
    attributes.send_cq = attributes.recv_cq = cq_.get();
    // mlx4 gives a QP a send queue in any case, and refuses to make one without entries.
    attributes.cap.max_send_wr = attributes.cap.max_send_sge = port.driver == "mlx5" ? 0 : 1;
    attributes.cap.max_recv_wr = features_.ring_depth;
    attributes.cap.max_recv_sge = tail_size_ != 0 ? 2 : 1;
    attributes.qp_type = port.infiniband ? IBV_QPT_UD : IBV_QPT_RAW_PACKET;
    qp_ = created(ibv_create_qp(pd_.get(), &attributes), port, Step::create_qp);

    memory_ = Memory(first_buffer_at + std::size_t{features_.ring_depth} * stride_, {port.numa_node, true});
    features_.huge_pages = memory_.in_reserved_huge_pages();
    mr_ = created(ibv_reg_mr(pd_.get(), memory_.data(), memory_.size(), IBV_ACCESS_LOCAL_WRITE), port,
                  Step::register_memory);
}

/// As deep as the ring, so it cannot overrun: buffers are reposted only after their poll has ended.
void ReceiveQueue::create_cq(ibv_context* context, const Port& port) {
    extended_cq_ = nullptr;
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

void ReceiveQueue::make_ready(const Port& port) {
    ibv_qp_attr attributes{};
    attributes.qp_state = IBV_QPS_INIT;
    attributes.port_num = port.number;
    // Each type of QP takes exactly its own attributes (ibv_modify_qp(3)).
    const int of_type = port.infiniband ? IBV_QP_PKEY_INDEX | IBV_QP_QKEY : 0;
    int error = ibv_modify_qp(qp_.get(), &attributes, IBV_QP_STATE | IBV_QP_PORT | of_type);
    attributes.qp_state = IBV_QPS_RTR;
    if (error == 0) error = ibv_modify_qp(qp_.get(), &attributes, IBV_QP_STATE);
    if (error != 0) throw StepError(port.name(), Step::modify_qp, error);
}

void ReceiveQueue::post_all(const Port& port) {
    requests_.resize(max_chain);
    entries_.resize(2 * max_chain);
    for (std::size_t i = 0; i < max_chain; ++i) {
        entries_[2 * i] = {0, buffer_size_, mr_->lkey};
        // Without a null region every tail lands in one buffer, which saves memory but no PCIe traffic.
        entries_[2 * i + 1] =
            null_mr_ ? ibv_sge{0, tail_size_, null_mr_->lkey}
                     : ibv_sge{reinterpret_cast<std::uintptr_t>(memory_.data()), tail_size_, mr_->lkey};
        requests_[i].sg_list = &entries_[2 * i];
        requests_[i].num_sge = tail_size_ != 0 ? 2 : 1;
    }
    std::vector<std::uint32_t> ids(features_.ring_depth);
    std::iota(ids.begin(), ids.end(), 0);
    for (std::size_t at = 0; at < ids.size(); at += max_chain) {
        const int error = post(std::span(ids).subspan(at, std::min(max_chain, ids.size() - at)));
        if (error != 0) throw StepError(port.name(), Step::post_buffers, error);
    }
}

int ReceiveQueue::post(std::span<const std::uint32_t> ids) {
    if (ids.empty()) return 0;
    for (std::size_t i = 0; i < ids.size(); ++i) {
        requests_[i].wr_id = ids[i];
        requests_[i].next = requests_.data() + i + 1;
        entries_[2 * i].addr = reinterpret_cast<std::uintptr_t>(buffer(ids[i]));
    }
    requests_[ids.size() - 1].next = nullptr;
    ibv_recv_wr* refused = nullptr;
    return ibv_post_recv(qp_.get(), requests_.data(), &refused);
}

}  // namespace rdmascope::capture::verbs
