#include "dissector/plugin/frame_store.hpp"

namespace rdmascope::plugin {

/// One huge page, where the system grants it: faults on small pages were a quarter of the plugin's time.
void FrameStore::add_chunk() { chunks_.emplace_back(chunk_records); }

void FrameStore::put(std::uint32_t frame, const analysis::Result& result, bool is_request) {
    while (!has_room(frame)) add_chunk();
    const bool has_trouble =
        result.original_frame != 0 || result.nak_for_frame != 0 || result.expected_psn >= 0;
    if (has_trouble)
        troubles_.push_back({static_cast<std::uint32_t>(result.original_frame),
                             static_cast<std::uint32_t>(result.nak_for_frame), result.expected_psn});

    // Made apart and stored whole: setting bit fields in place would wait for a cache miss.
    Record record{};
    record.flags = result.flags;
    record.flow = result.flow;
    record.relative_psn = result.relative_psn;
    record.new_bytes = result.new_bytes;
    record.is_request = is_request;
    record.is_present = true;
    if (is_request)
        record.in_flight = {result.packets_in_flight, result.messages_in_flight};
    else
        record.ack_rtt = result.ack_rtt;
    record.partner_frame = is_request ? 0 : static_cast<std::uint32_t>(result.acks_frame);
    record.trouble = has_trouble ? troubles_.size() : 0;
    at(frame) = record;
}

void FrameStore::acknowledge(std::uint32_t request, std::uint32_t response) {
    if (request < response && has_room(request) && at(request).is_request)
        at(request).partner_frame = response;
}

std::optional<FrameAnalysis> FrameStore::find(std::uint32_t frame) const {
    if (!has_room(frame) || !at(frame).is_present) return std::nullopt;
    const Record& record = at(frame);

    FrameAnalysis found;
    found.flags = record.flags;
    found.flow = record.flow;
    found.relative_psn = record.relative_psn;
    found.new_bytes = record.new_bytes;
    if (record.is_request) {
        found.packets_in_flight = record.in_flight.packets;
        found.messages_in_flight = record.in_flight.messages;
        found.acked_in = record.partner_frame;
    } else {
        found.ack_rtt = record.ack_rtt;
        found.acks_frame = record.partner_frame;
    }
    if (record.trouble != 0) {
        const Trouble& trouble = troubles_[record.trouble - 1];
        found.original_frame = trouble.original_frame;
        found.nak_for_frame = trouble.nak_for_frame;
        found.expected_psn = trouble.expected_psn;
    }
    return found;
}

}  // namespace rdmascope::plugin
