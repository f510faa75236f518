#include "dissector/cli/compare/cursor.hpp"

#include "dissector/cli/compare/identity.hpp"

namespace rdmascope::cli {
namespace {

/// The part of a management datagram that names the message: its transaction and attribute IDs.
constexpr std::size_t mad_name_at = 8, mad_name_end = 18;

Role role_of(const wire::Packet& packet, const analysis::Result& result) {
    using analysis::Flag;
    if (packet.is_management())
        return packet.payload().size() >= mad_name_end ? Role::management : Role::none;
    if (!wire::is_reliable(packet.info.transport) || result.requester == 0 || result.relative_psn < 0 ||
        result.flags.any_of({Flag::duplicate, Flag::unexpected_ack})) {
        return Role::none;
    }
    if (packet.info.is_request()) return Role::request;
    if (!packet.info.is_response()) return Role::none;
    if (packet.info.operation != wire::Operation::acknowledge) return Role::data_response;
    if (!packet.has_extension) return Role::none;
    if (packet.aeth.type() == wire::AckType::ack) return Role::ack;
    return packet.aeth.is_sequence_nak() ? Role::sequence_nak : Role::other_nak;
}

/// A management message keeps its name when it is sent again, but not its PSN.
std::int64_t position_of(const wire::Packet& packet, const analysis::Result& result, Role role) {
    if (role != Role::management) return result.relative_psn;
    const std::uint8_t* const name = &packet.payload()[mad_name_at];
    return static_cast<std::int64_t>(
        mix(mix(direction_hash(packet), wire::be64(name)), wire::be16(name + 8)));
}

}  // namespace

Cursor::Cursor(Point point, const InputFile& file, const Setting& setting, std::string label)
    : point_(point), setting_(setting), pass_({&file, 1}, setting.options, std::move(label)) {
    read_batch();
}

[[gnu::always_inline]] inline Sighting& Cursor::add(const wire::Packet& packet, analysis::FrameNumber number,
                                                    analysis::Nanoseconds time, std::uint32_t flow) {
    const std::uint64_t place = std::uint64_t{flow} << 32 | packet.psn << 8 | packet.opcode;
    const std::uint64_t extension = setting_.has_extensions ? extension_hash(packet) : 0;
    Sighting& sighting = *end_++;
    sighting = {
        .identity = fold(fold(place, std::uint64_t{packet.payload_length} << 16 | packet.ip_id), extension),
        .frame = number,
        .time = setting_.clocks.time(point_, time),
        .flow = flow,
        .qpn = packet.destination_qp,
        .psn = packet.psn,
        .point = point_,
        .opcode = packet.opcode,
        .traffic_class = packet.traffic_class,
        .icrc = packet.icrc};
    return sighting;
}

[[gnu::always_inline]] inline void Cursor::add_plain(const wire::Packet& packet,
                                                     const capture::Record& record,
                                                     analysis::FrameNumber number,
                                                     const analysis::Result& result) {
    const bool is_request = packet.info.is_request();
    if (wire::rarely(result.flow >= plain_flows_.size())) plain_flows_.resize(result.flow + 1);
    std::uint32_t& flow = plain_flows_[result.flow][is_request ? 0 : 1];
    if (wire::rarely(flow == 0)) flow = 1 + number_flow_of(record);

    Sighting& sighting = add(packet, number, record.time, flow - 1);
    sighting.relative_psn = result.relative_psn;
    sighting.requester = result.requester;
    if (result.relative_psn >= 0) sighting.role = is_request ? Role::request : Role::ack;
    // The skimmer takes no packet with a wrong ICRC.
    if (packet.captured == packet.network_length - wire::plain_bth_at &&
        setting_.options.parser.checks_icrc())
        sighting.icrc = wire::Icrc::good;
}

/// It parses the record again, so that add_plain() need not have a whole packet in memory.
std::uint32_t Cursor::number_flow_of(const capture::Record& record) const {
    wire::Packet packet;
    setting_.options.parser.parse(wire::LinkType::ethernet, record.data, packet);
    return setting_.flows.number_of(packet);
}

void Cursor::add_other(const analysis::Frame& frame, const analysis::Result& result) {
    const wire::Packet& packet = frame.packet;
    if (packet.content != wire::Content::transport) return;
    Sighting& sighting = add(packet, frame.number, frame.time, setting_.flows.number_of(packet));
    sighting.role = role_of(packet, result);
    sighting.relative_psn = position_of(packet, result, sighting.role);
    sighting.requester = sighting.role == Role::management ? 0 : result.requester;
    sighting.is_after_omission = frame.after_omission;
}

void Cursor::read_batch() {
    next_ = end_ = batch_.data();
    const auto plain = [&](const auto&... arguments) __attribute__((always_inline)) {
        add_plain(arguments...);
    };
    const auto other = [&](const auto&... arguments) { add_other(arguments...); };
    while (!has_read_all_ && end_ - next_ + capture::max_batch_records <= batch_size)
        has_read_all_ = !pass_.next(plain, other);
}

}  // namespace rdmascope::cli
