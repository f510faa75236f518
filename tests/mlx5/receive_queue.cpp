#include "tests/mlx5/receive_queue.hpp"

#include <algorithm>

namespace rdmascope::mlx5model {
namespace {

std::uint64_t length_and_key(const mlx5_wqe_data_seg& entry) {
    std::uint64_t both = 0;
    std::memcpy(&both, &entry, sizeof both);
    return both;
}

/// What the CQEs of a run have in common, in network order.
struct CqeFields {
    std::uint32_t user_index;
    std::uint32_t queue_number;
    std::uint32_t length;

    /// Leaves the timestamp and the last byte for later.
    void write(mlx5_cqe64& cqe, std::uint16_t wqe_counter) const {
        std::memset(&cqe, 0, offsetof(mlx5_cqe64, timestamp));
        cqe.srqn_uidx = user_index;
        cqe.byte_cnt = length;
        cqe.sop_drop_qpn = queue_number;
        cqe.wqe_counter = htobe16(wqe_counter);
    }
};

/// What follows the head of a request that is kept whole.
[[gnu::noinline]] void write_rest(std::uint8_t* to, const simnic::RequestRun::Request& request,
                                  const simnic::IcrcChange& psn_change) {
    constexpr std::uint32_t head_size = simnic::FrameTemplate::head_size;
    const simnic::FrameTemplate& frame = *request.frame;
    if (frame.icrc_offset > head_size) std::memset(to + head_size, 0, frame.icrc_offset - head_size);
    const std::uint32_t icrc = htole32(frame.icrc ^ psn_change(request.psn));
    std::memcpy(to + frame.icrc_offset, &icrc, sizeof icrc);
}

}  // namespace

ReceiveQueue::ReceiveQueue(simnic::Accounts& accounts, Setup setup)
    : setup_(std::move(setup)),
      ring_(accounts, setup_.ring, std::size_t{setup_.depth} << setup_.wqe_shift),
      // A signature takes the place of the first entry.
      first_entry_(reinterpret_cast<const mlx5_wqe_data_seg*>(ring_.data()) + (setup_.has_signature ? 1 : 0)),
      wqe_stride_((1U << setup_.wqe_shift) / sizeof(mlx5_wqe_data_seg)),
      wqe_entries_(wqe_stride_ - (setup_.has_signature ? 1 : 0)),
      compared_entries_{0, std::min(1U, wqe_entries_ - 1), std::min(2U, wqe_entries_ - 1)} {}

void ReceiveQueue::set_state(State state) {
    if (state == State::reset) taken_ = 0;
    posted_ = taken_;
    state_ = state;
}

void ReceiveQueue::fail() {
    set_state(State::error);
    async_events.send(setup_.fatal_event);
}

bool ReceiveQueue::read_doorbell() {
    if (setup_.depth == 0) return false;
    posted_ = read_record(at_address<std::uint32_t>(setup_.record)[MLX5_RCV_DBR]);
    if (static_cast<std::uint16_t>(posted_ - taken_) > setup_.depth)
        misuse("a receive doorbell record counts more WQEs than the queue has, or has gone back");
    return posted_ != taken_;
}

const Window* ReceiveQueue::find_window(const mlx5_wqe_data_seg& entry) const {
    const std::vector<Window>& windows = setup_.pd->windows;
    const auto found = std::ranges::find(windows, be32toh(entry.lkey), &Window::key);
    return found == windows.end() ? nullptr : &*found;
}

/// Finds where an entry points; false if its key does not allow a write there.
bool ReceiveQueue::resolve(const mlx5_wqe_data_seg& entry, simnic::Segment& segment) const {
    // The adapter reads a length of 0 as 2 GiB.
    segment = {nullptr, entry.byte_count == 0 ? 1U << 31 : be32toh(entry.byte_count)};
    if (be32toh(entry.lkey) == null_key) return setup_.has_null_key;
    const Window* window = find_window(entry);
    if (window == nullptr) return false;
    const std::uint64_t offset = be64toh(entry.addr) - window->iova;
    if (offset > window->length || segment.length > window->length - offset) return false;
    segment.data = window->data + offset;
    return true;
}

std::uint8_t ReceiveQueue::scatter(simnic::Traffic& frame) {
    const mlx5_wqe_data_seg* entries = entries_of(taken_);
    std::array<simnic::Segment, max_wqe_size / sizeof *entries> segments;
    std::uint32_t count = 0;
    std::uint64_t capacity = 0;
    for (; count < wqe_entries_ && be32toh(entries[count].lkey) != MLX5_INVALID_LKEY; ++count) {
        if (!resolve(entries[count], segments[count])) return MLX5_CQE_SYNDROME_LOCAL_PROT_ERR;
        capacity += segments[count].length;
    }
    if (count == 0 || frame.length() > capacity) return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
    frame.write({segments.data(), count});
    remember(entries, {segments.data(), count}, capacity);
    return no_error;
}

void ReceiveQueue::remember(const mlx5_wqe_data_seg* entries, std::span<const simnic::Segment> segments,
                            std::uint64_t capacity) {
    const simnic::Segment& buffer = segments[0];
    const bool discards_rest = segments.size() == 1 || (segments.size() == 2 && segments[1].data == nullptr);
    if (buffer.data == nullptr || buffer.length < simnic::FrameTemplate::head_size || !discards_rest) return;
    const Window& window = *find_window(entries[0]);
    usual_ = {{}, capacity, buffer.length, window.iova, window.length - buffer.length, window.data};
    std::ranges::transform(compared_entries_, usual_.entries.begin(),
                           [&](std::size_t index) { return length_and_key(entries[index]); });
}

CqeRun ReceiveQueue::complete(std::uint8_t syndrome, std::uint32_t length) {
    const bool good = syndrome == no_error;
    CqeRun run = cq().free_entries(good ? MLX5_CQE_RESP_SEND : MLX5_CQE_RESP_ERR);
    cq().claim(run.count = 1);
    // An error has no length, and its syndrome is where the timestamp would end.
    CqeFields{htobe32(setup_.user_index), htobe32(setup_.number), good ? htobe32(length) : 0}.write(run[0],
                                                                                                    taken_++);
    run[0].timestamp = htobe64(syndrome);
    return run;
}

CqeRun ReceiveQueue::receive_quickly(std::span<const simnic::RequestRun::Request> requests,
                                     const simnic::IcrcChange& psn_change) {
    constexpr std::size_t prefetch_distance = 16;
    // Copies, since a write to a buffer might change any member, as far as the compiler knows.
    const UsualWqe usual = usual_;
    const std::array compared = compared_entries_;
    const std::size_t stride = wqe_stride_;
    const simnic::FrameTemplate& typical = *requests[0].frame;
    const CqeFields fields{htobe32(setup_.user_index), htobe32(setup_.number), htobe32(typical.length)};
    // Nobody can check an ICRC that is discarded, so then the payload may be whatever the buffer holds.
    const bool keeps_icrc = usual.buffer_size > typical.icrc_offset;
    if (typical.length > (keeps_icrc ? usual.buffer_size : usual.capacity)) return {};

    CqeRun run = cq().free_entries(MLX5_CQE_RESP_SEND);
    const std::size_t wqes = std::min<std::size_t>(static_cast<std::uint16_t>(posted_ - taken_),
                                                   setup_.depth - (taken_ & (setup_.depth - 1)));
    const std::size_t step = run.step;
    const mlx5_wqe_data_seg* entries = entries_of(taken_);
    const mlx5_wqe_data_seg* const end_of_prefetch =
        entries + (wqes - std::min(wqes, prefetch_distance)) * stride;
    mlx5_cqe64* cqe = run.first;
    std::uint16_t counter = taken_;
    for (const simnic::RequestRun::Request& request :
         requests.first(std::min({requests.size(), wqes, std::size_t{run.count}}))) {
        const std::uint64_t offset = be64toh(entries->addr) - usual.iova;
        if (length_and_key(*entries) != usual.entries[0] ||
            length_and_key(entries[compared[1]]) != usual.entries[1] ||
            length_and_key(entries[compared[2]]) != usual.entries[2] || offset > usual.last_offset)
            [[unlikely]]
            break;
        if (entries < end_of_prefetch) [[likely]]
            __builtin_prefetch(at_address<void>(be64toh(entries[prefetch_distance * stride].addr)), 1);
        __builtin_prefetch(cqe + 2 * prefetch_distance, 1);
        request.frame->write_head(usual.data + offset, request.psn);
        if (keeps_icrc) [[unlikely]]
            write_rest(usual.data + offset, request, psn_change);
        fields.write(*cqe, counter++);
        entries += stride;
        cqe += step;
    }
    cq().claim(run.count = static_cast<std::uint16_t>(counter - taken_));
    taken_ = counter;
    return run;
}

void ReceiveQueue::flush() {
    if (state_ != State::error || !read_doorbell()) return;
    while (taken_ != posted_ && cq().make_room()) complete(MLX5_CQE_SYNDROME_WR_FLUSH_ERR, 0).publish();
    posted_ = taken_;
}

}  // namespace rdmascope::mlx5model
