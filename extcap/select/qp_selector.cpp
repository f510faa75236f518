#include "extcap/select/qp_selector.hpp"

#include <algorithm>
#include <limits>

#include "capture/format/reader.hpp"

namespace rdmascope::extcap {
namespace {

/// Twice the largest record, so that one always fits when nothing is held.
constexpr std::size_t holding_bytes = 2 * capture::RecordRing::footprint(capture::max_block_size);
/// Live, the file must stay less than a second behind.
constexpr std::int64_t live_patience = 400'000'000;
constexpr std::int64_t file_patience = 60'000'000'000;
constexpr std::int64_t never = std::numeric_limits<std::int64_t>::min();

}  // namespace

QpSelector::QpSelector(std::vector<std::uint32_t> qpns, const capture::Feed& feed, const wire::Parser& parser,
                       Sink& next)
    : qpns_(std::move(qpns)),
      patience_(feed.is_live() ? live_patience : file_patience),
      feed_(feed),
      analyser_(parser),
      outlet_(next),
      held_(holding_bytes, {}) {}

bool QpSelector::is_wanted(std::uint32_t qpn) const { return std::ranges::find(qpns_, qpn) != qpns_.end(); }

QpSelector::Clue QpSelector::examine(const wire::Packet& packet, analysis::FlowId flow) {
    if (packet.content != wire::Content::transport)
        return {.wanted = packet.content == wire::Content::pause, .has_bth = false};
    if (is_wanted(packet.destination_qp)) return {flow, true};
    if (const std::optional<wire::CmMessage> message = wire::parse_cm(packet))
        return {.handshake = handshakes_.take(packet, *message, message->qpn && is_wanted(*message->qpn))};
    if (packet.info.transport == wire::Transport::ud) {
        // A datagram names its sender, in the second word of the DETH.
        constexpr std::uint32_t source_qp_at = 16;
        return {flow,
                packet.captured >= source_qp_at + 4 && is_wanted(wire::low24(packet.bth + source_qp_at))};
    }
    return flow == 0 ? Clue{flow, false} : Clue{flow};
}

std::optional<bool> QpSelector::decide(const Clue& clue) const {
    if (clue.wanted) return clue.wanted;
    if (clue.handshake) return clue.handshake->wanted;
    const std::optional<std::uint32_t> source = analyser_.engine().source_qp_of(clue.flow);
    return source ? std::optional(is_wanted(*source)) : std::nullopt;
}

void QpSelector::settle(const capture::Record& record, const Clue& clue, bool wanted) {
    if (!wanted) {
        mark_.take_from(record);
        return outlet_.leave_out(record);
    }
    mark_.pending() && clue.has_bth ? outlet_.pass_with_options(record, mark_.give_to(record))
                                    : outlet_.pass(record);
}

void QpSelector::write(std::span<const capture::Record> records) {
    analyser_.learn_links(feed_);
    analyser_.for_each(records, [&](const capture::Record& record, const analysis::Frame& frame,
                                    const analysis::Result& result) {
        const Clue clue = examine(frame.packet, result.flow);
        if (clues_.empty()) {
            if (const std::optional<bool> wanted = decide(clue)) return settle(record, clue, *wanted);
        }
        while (!held_.push(record)) release(never, 256);
        clues_.push_back(clue);
    });
    release(records.empty() ? never : std::max(records.back().time, never + patience_) - patience_);
}

/// Settles held packets from the oldest on, up to the first that can still wait for its pairing.
void QpSelector::release(std::int64_t overdue_before, std::size_t at_least) {
    held_.publish();
    capture::Record record;
    for (std::size_t count = 0; held_.front(record); ++count) {
        const std::optional<bool> wanted = decide(clues_.front());
        if (!wanted && record.time >= overdue_before && count >= at_least) break;
        settle(record, clues_.front(), wanted.value_or(false));
        held_.pop();
        clues_.pop_front();
    }
    outlet_.flush();
    held_.release();
}

void QpSelector::idle(std::int64_t time) {
    release(std::max(time, never + patience_) - patience_);
    capture::Record oldest;
    outlet_.next().idle(held_.front(oldest) ? std::min(time, oldest.time) : time);
}

void QpSelector::finish() {
    release(never, clues_.size());
    outlet_.next().finish();
}

}  // namespace rdmascope::extcap
