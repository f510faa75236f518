// The direct path on mlx5: completions are read where the adapter wrote them, and each work request is
// written once. The layouts and the order of the steps are those of rdma-core's providers/mlx5.
#include <dlfcn.h>
#include <infiniband/mlx5dv.h>

#include <algorithm>
#include <bit>

#include "capture/verbs/barriers.hpp"
#include "capture/verbs/receiver.hpp"

namespace rdmascope::capture::verbs {
namespace {

// The two words of a CQ's doorbell record.
constexpr int consumer_index_word = 0, arm_word = 1;
// The widths of the counters in the doorbell records.
constexpr std::uint32_t cq_index_mask = 0xff'ffff, rq_index_mask = 0xffff;

/// Null unless libibverbs has loaded the real provider. That copy made the queues, so no other would do.
decltype(&mlx5dv_init_obj) find_init_obj() {
    void* provider = dlopen("libmlx5.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (provider == nullptr) return nullptr;
    // The older version of the symbol gives another kind of UAR pointer.
    void* function = dlvsym(provider, "mlx5dv_init_obj", "MLX5_1.2");
    dlclose(provider);
    return reinterpret_cast<decltype(&mlx5dv_init_obj)>(function);
}

ibv_wc_status status_of(std::uint8_t syndrome) {
    switch (syndrome) {
        case MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR: return IBV_WC_LOC_LEN_ERR;
        case MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR: return IBV_WC_LOC_QP_OP_ERR;
        case MLX5_CQE_SYNDROME_LOCAL_PROT_ERR: return IBV_WC_LOC_PROT_ERR;
        case MLX5_CQE_SYNDROME_WR_FLUSH_ERR: return IBV_WC_WR_FLUSH_ERR;
        case MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR: return IBV_WC_LOC_ACCESS_ERR;
        case MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR: return IBV_WC_REM_INV_REQ_ERR;
        case MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR: return IBV_WC_REM_ABORT_ERR;
        default: return IBV_WC_GENERAL_ERR;
    }
}

/// A doorbell record lies in host memory, where the adapter reads it.
void write_record(__be32& word, std::uint32_t value) {
    barrier::to_device();
    std::atomic_ref(word).store(htobe32(value), std::memory_order_release);
}

class DirectReceiver final : public Receiver {
public:
    DirectReceiver(ReceiveQueue& queue, const mlx5dv_rwq& rq, const mlx5dv_cq& cq)
        : Receiver(queue, false), rq_(rq), cq_(cq) {
        auto* segment = static_cast<mlx5_wqe_data_seg*>(rq_.buf);
        for (std::uint32_t buffer = 0; buffer < rq_.wqe_cnt; ++buffer) {
            const std::array<ibv_sge, 2> entries = queue.entries(buffer);
            for (const ibv_sge& entry : std::span(entries).first(queue.entry_count()))
                mlx5dv_set_data_seg(segment++, entry.length, entry.lkey, entry.addr);
        }
        write_record(rq_.dbrec[MLX5_RCV_DBR], rq_.wqe_cnt & rq_index_mask);
    }

private:
    /// Of a 128-byte entry only the second half counts.
    mlx5_cqe64* entry(std::uint32_t index) const {
        const std::size_t end = (std::size_t{index & (cq_.cqe_cnt - 1)} + 1) * cq_.cqe_size;
        return reinterpret_cast<mlx5_cqe64*>(static_cast<std::uint8_t*>(cq_.buf) + end) - 1;
    }

    /// The adapter writes it last.
    static std::uint8_t op_own_of(mlx5_cqe64& cqe) {
        return std::atomic_ref(cqe.op_own).load(std::memory_order_acquire);
    }

    /// Takes packets up to the end of the ring, or else one entry of another kind.
    Polled poll(Batch& records) override {
        // The queue is cyclic and has the CQ to itself, so each entry stands for the next buffer. The CQ's
        // size is a multiple of the ring's, so it does not wrap before the ring does.
        const std::uint32_t buffer = consumed_ & (rq_.wqe_cnt - 1);
        const std::uint32_t most = std::min(max_batch, rq_.wqe_cnt - buffer);
        mlx5_cqe64* const first = entry(consumed_);
        const std::size_t step = cq_.cqe_size / sizeof(mlx5_cqe64);
        // The adapter flips the owner bit on each lap. The format bits are 0, since the CQ is not compressed
        // and a raw queue gets no data in its entries.
        const std::uint8_t owner = (consumed_ & cq_.cqe_cnt) != 0 ? 1 : 0;
        const std::uint8_t packet = MLX5_CQE_RESP_SEND << 4 | owner;
        const std::uint8_t op_own = op_own_of(*first);
        // In the first lap only the opcode tells an unused entry.
        if (op_own >> 4 == MLX5_CQE_INVALID || (op_own & MLX5_CQE_OWNER_MASK) != owner) return {};
        if ((op_own & ~solicited_bit) != packet) return {0, take_unusual(*first) ? 1U : 0U, buffer};

        std::uint32_t count = 1;
        while (count != most && (op_own_of(first[count * step]) & ~solicited_bit) == packet) ++count;
        // One barrier serves for the batch, since all its owner bits were read before.
        barrier::from_device();
        fill(std::span(records).first(count), first, step, queue().buffer(buffer));

        records[0].dropped_before = take_untold_losses();
        consumed_ += count;
        return {count, count, buffer};
    }

    void fill(std::span<Record> records, const mlx5_cqe64* cqe, std::size_t step,
              const std::uint8_t* data) const {
        // Copies, which the stores to the records cannot change.
        const ClockLine line = clock();
        const std::size_t stride = queue().stride();
        const std::uint32_t buffer_size = queue().buffer_size();
        // After a short batch the next entries are those that the adapter is about to write.
        const std::size_t ahead = records.size() == max_batch ? max_batch * step : 0;

        for (Record& record : records) {
            __builtin_prefetch(cqe + ahead);
            __builtin_prefetch(data);

            const std::uint32_t length = be32toh(cqe->byte_cnt);
            record.data = {data, std::min(length, buffer_size)};
            record.wire_length = length;
            record.time = line.time_of(be64toh(cqe->timestamp));
            cqe += step;
            data += stride;
        }
    }

    /// Returns whether the queue lives on.
    bool take_unusual(const mlx5_cqe64& cqe) {
        barrier::from_device();
        if (cqe.op_own >> 4 != MLX5_CQE_RESP_ERR) {
            fail("the direct path does not know this adapter's completions (try --no-direct)");
            return false;
        }
        const auto error = std::bit_cast<mlx5_err_cqe>(cqe);
        if (!count_error({status_of(error.syndrome), error.vendor_err_synd})) return false;
        ++consumed_;
        return true;
    }

    /// The CQ first: the adapter must have room for an entry before it has a buffer to fill.
    void repost(std::uint32_t /*buffers*/) override {
        write_record(cq_.dbrec[consumer_index_word], consumed_ & cq_index_mask);
        write_record(rq_.dbrec[MLX5_RCV_DBR], (consumed_ + rq_.wqe_cnt) & rq_index_mask);
    }

    /// ibv_req_notify_cq() would name the provider's consumer index, which stays 0, and so fire at once.
    bool arm() override {
        const std::uint32_t sequence = events() & 3;
        const std::uint32_t request = sequence << 28 | MLX5_CQ_DB_REQ_NOT | (consumed_ & cq_index_mask);
        write_record(cq_.dbrec[arm_word], request);
        barrier::around_mmio();
        void* const doorbell = static_cast<std::uint8_t*>(cq_.cq_uar) + MLX5_CQ_DOORBELL;
        std::atomic_ref(*static_cast<std::uint64_t*>(doorbell))
            .store(htobe64(std::uint64_t{request} << 32 | cq_.cqn), std::memory_order_relaxed);
        barrier::around_mmio();
        return true;
    }

    static constexpr std::uint8_t solicited_bit = 2;

    mlx5dv_rwq rq_;
    mlx5dv_cq cq_;
    std::uint32_t consumed_ = 0;
};

}  // namespace

std::unique_ptr<Receiver> make_direct_receiver(ReceiveQueue& queue) {
    const auto init_obj = barrier::is_known ? find_init_obj() : nullptr;
    if (init_obj == nullptr) return nullptr;
    mlx5dv_qp qp{};
    mlx5dv_rwq rq{};
    mlx5dv_cq cq{};
    mlx5dv_obj objects{.qp = {queue.qp(), &qp}, .cq = {queue.cq(), &cq}, .rwq = {queue.wq(), &rq}};
    if (init_obj(&objects, queue.wq() != nullptr ? MLX5DV_OBJ_RWQ : MLX5DV_OBJ_QP) != 0) return nullptr;
    if (queue.wq() == nullptr) rq = {qp.rq.buf, qp.dbrec, qp.rq.wqe_cnt, qp.rq.stride};
    // MLX5_QP_SIGNATURE makes a request longer, by a signature that changes on each lap.
    const bool is_plain = rq.stride == queue.entry_count() * sizeof(mlx5_wqe_data_seg) &&
                          rq.wqe_cnt == queue.features().ring_depth;
    // The CQ comes last, because the provider gives it up for good.
    if (!is_plain || init_obj(&objects, MLX5DV_OBJ_CQ) != 0) return nullptr;
    return std::make_unique<DirectReceiver>(queue, rq, cq);
}

}  // namespace rdmascope::capture::verbs
