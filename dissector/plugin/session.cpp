#include "dissector/plugin/session.hpp"

#include <exception>
#include <utility>

namespace rdmascope::plugin {

Session::Session(analysis::Options options, bool check_icrc) : engine_(with_callback(std::move(options))) {
    first_parser_.check_icrc(check_icrc);
    later_parser_.check_icrc(false);
}

analysis::Options Session::with_callback(analysis::Options options) {
    options.on_acknowledged = [this](analysis::FrameNumber request, analysis::FrameNumber response) {
        // With a read filter, Wireshark gives a rejected frame's number to the next frame.
        if (request < response && request < records_.size() && records_[request].is_request)
            records_[request].partner_frame = static_cast<std::uint32_t>(response);
    };
    return options;
}

bool Session::analyse(const analysis::Frame& frame) noexcept {
    if (failed_) return true;
    try {
        const bool is_request =
            frame.packet.content == wire::Content::transport && frame.packet.info.is_request();
        const Record record = pack(engine_.analyse(frame), is_request);
        while (records_.size() <= frame.number) records_.emplace_back();
        records_[frame.number] = record;
    } catch (const std::exception&) {
        failed_ = true;
    }
    return !failed_;
}

void Session::add_reported_drops(std::uint64_t drops) {
    facts_.reported_drops = facts_.reported_drops.value_or(0) + drops;
}

Session::Record Session::pack(const analysis::Result& result, bool is_request) {
    Record record{};
    record.flags = result.flags;
    record.flow = result.flow;
    record.relative_psn = result.relative_psn;
    record.new_bytes = result.new_bytes;
    record.is_request = is_request;
    record.is_present = true;
    if (is_request) {
        record.in_flight = {result.packets_in_flight, result.messages_in_flight};
    } else {
        record.ack_rtt = result.ack_rtt;
        record.partner_frame = static_cast<std::uint32_t>(result.acks_frame);
    }
    record.original_frame = static_cast<std::uint32_t>(result.original_frame);
    record.nak_for_frame = static_cast<std::uint32_t>(result.nak_for_frame);
    record.expected_psn = result.expected_psn;
    return record;
}

std::optional<FrameAnalysis> Session::find(std::uint32_t frame_number) const {
    if (frame_number >= records_.size()) return std::nullopt;
    const Record& record = records_[frame_number];
    if (!record.is_present) return std::nullopt;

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
    found.original_frame = record.original_frame;
    found.nak_for_frame = record.nak_for_frame;
    found.expected_psn = record.expected_psn;
    return found;
}

std::optional<std::uint32_t> Session::stream_of(analysis::FlowId flow) const {
    return flow == 0 ? std::nullopt : engine_.stream_of(flow);
}

std::optional<std::uint32_t> Session::source_qp_of(analysis::FlowId flow) const {
    return flow == 0 ? std::nullopt : engine_.source_qp_of(flow);
}

}  // namespace rdmascope::plugin
