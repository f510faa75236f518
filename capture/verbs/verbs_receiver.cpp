// Receives through the verbs, as every driver can.
#include <algorithm>
#include <numeric>

#include "capture/verbs/receiver.hpp"

namespace rdmascope::capture::verbs {
namespace {

class VerbsReceiver final : public Receiver {
public:
    VerbsReceiver(ReceiveQueue& queue, const Port& port) : Receiver(queue, port.infiniband) {
        for (std::uint32_t i = 0; i < max_batch; ++i) {
            entries_[i] = queue.entries(0);
            requests_[i].sg_list = entries_[i].data();
            requests_[i].num_sge = static_cast<int>(queue.entry_count());
        }
        const std::uint32_t depth = queue.features().ring_depth;
        for (std::uint32_t first = 0; first < depth; first += max_batch) {
            std::iota(taken_.begin(), taken_.end(), first);
            if (const int error = post(std::min(max_batch, depth - first)))
                throw StepError(port, Step::post_buffers, error);
        }
    }

private:
    Polled poll(Batch& records) override {
        batch_ = {};
        queue().extended_cq() != nullptr ? poll_with_timestamps(records) : poll_plain(records);
        batch_.first_buffer = taken_[0];
        return batch_;
    }

    void repost(std::uint32_t buffers) override {
        if (post(buffers) != 0) fail("a buffer could not be posted");
    }

    bool arm() override { return ibv_req_notify_cq(queue().cq(), 0) == 0; }

    /// One chain takes one doorbell. Returns an errno value.
    int post(std::uint32_t buffers) {
        for (std::uint32_t i = 0; i < buffers; ++i) {
            requests_[i].wr_id = taken_[i];
            requests_[i].next = requests_.data() + i + 1;
            entries_[i][0].addr = reinterpret_cast<std::uintptr_t>(queue().buffer(taken_[i]));
        }
        requests_[buffers - 1].next = nullptr;
        ibv_recv_wr* refused = nullptr;
        return queue().wq() != nullptr ? ibv_post_wq_recv(queue().wq(), requests_.data(), &refused)
                                       : ibv_post_recv(queue().qp(), requests_.data(), &refused);
    }

    Record& add_packet(Batch& records, std::uint64_t buffer, std::uint32_t length) {
        taken_[batch_.buffers++] = static_cast<std::uint32_t>(buffer);
        const std::uint8_t* data = queue().buffer(buffer);
        // The adapter has just written the headers, so they are in none of this core's caches.
        __builtin_prefetch(data);
        __builtin_prefetch(data + 64);
        Record& record = records[batch_.packets++];
        record.data = {data, std::min(length, queue().buffer_size())};
        record.wire_length = length;
        record.dropped_before = take_untold_losses();
        return record;
    }

    void add_error(std::uint64_t buffer, CompletionError error) {
        if (!count_error(error)) return;
        taken_[batch_.buffers++] = static_cast<std::uint32_t>(buffer);
    }

    void poll_with_timestamps(Batch& records) {
        ibv_cq_ex* cq = queue().extended_cq();
        ibv_poll_cq_attr attributes{};
        int error = ibv_start_poll(cq, &attributes);
        // Only a poll that has started may be ended (ibv_create_cq_ex(3)).
        if (error == 0) {
            std::size_t room = max_batch;
            do {
                if (cq->status == IBV_WC_SUCCESS) [[likely]] {
                    add_packet(records, cq->wr_id, ibv_wc_read_byte_len(cq)).time =
                        clock().time_of(ibv_wc_read_completion_ts(cq));
                } else {
                    add_error(cq->wr_id, {cq->status, ibv_wc_read_vendor_err(cq)});
                }
            } while (--room != 0 && (error = ibv_next_poll(cq)) == 0);
            ibv_end_poll(cq);
        }
        if (error != 0 && error != ENOENT) fail("the completion queue could not be polled");
    }

    void poll_plain(Batch& records) {
        std::array<ibv_wc, max_batch> completions;
        const int count = ibv_poll_cq(queue().cq(), completions.size(), completions.data());
        if (count < 0) return fail("the completion queue could not be polled");
        for (const ibv_wc& completion : std::span(completions).first(count)) {
            if (completion.status == IBV_WC_SUCCESS) [[likely]] {
                add_packet(records, completion.wr_id, completion.byte_len);
            } else {
                add_error(completion.wr_id, {completion.status, completion.vendor_err});
            }
        }
    }

    Polled batch_;
    /// The buffers of the last poll. A work request's id is the number of its buffer.
    std::array<std::uint32_t, max_batch> taken_{};
    std::array<ibv_recv_wr, max_batch> requests_{};
    std::array<std::array<ibv_sge, 2>, max_batch> entries_{};
};

}  // namespace

std::unique_ptr<Receiver> make_verbs_receiver(ReceiveQueue& queue, const Port& port) {
    return std::make_unique<VerbsReceiver>(queue, port);
}

}  // namespace rdmascope::capture::verbs
