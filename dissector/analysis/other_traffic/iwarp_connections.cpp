#include "dissector/analysis/other_traffic/iwarp_connections.hpp"

namespace rdmascope::analysis {
namespace {

FlowKey key_of_tcp(const wire::Packet& packet) {
    const std::pair from(packet.source, packet.source_port), to(packet.destination, packet.destination_port);
    const auto& [low, high] = std::minmax(from, to);
    return {low.first, high.first, std::uint32_t{low.second} << 16 | high.second};
}

}  // namespace

IwarpConnections::Entry* IwarpConnections::find_or_open(const Frame& frame, const wire::TcpSegment& segment,
                                                        FlowTable& table) {
    const wire::Packet& packet = frame.packet;
    const FlowKey key = key_of_tcp(packet);
    if (segment.is_syn) open_.erase(key);
    if (const auto found = open_.find(key); found != open_.end()) return found->second;

    const std::optional<wire::MpaFrame> start = wire::parse_mpa_frame(segment);
    if (!start) {
        if (!wire::is_whole_ddp(segment)) return nullptr;
        if (suspected_.size() >= most_connections) suspected_.clear();
        // Its queue number and its length are proof enough for a Terminate.
        if (suspected_.insert(key).second && !wire::find_terminate(segment)) return nullptr;
    }
    if (entries_.size() >= most_connections) {
        unlisted_ += start && !start->is_reply;
        return nullptr;
    }
    ConnectionSummary summary{
        .stream = table.take_stream(), .transport = wire::Transport::iwarp, .pairing = Pairing::established};
    static_cast<Party&>(summary.a) = {.address = packet.source, .tcp_port = packet.source_port};
    static_cast<Party&>(summary.b) = {.address = packet.destination, .tcp_port = packet.destination_port};
    if (start && start->is_reply) std::swap(summary.a, summary.b);
    return open_[key] = &entries_.emplace_back(Entry{std::move(summary)});
}

/// For a segment with new bytes. Returns the fault that it tells of.
std::optional<Event> IwarpConnections::read(Entry& entry, std::size_t side, const wire::TcpSegment& segment,
                                            const Frame& frame) {
    Side& own = entry.sides[side];
    const Side& other = entry.sides[1 - side];
    if (const auto start = wire::parse_mpa_frame(segment)) {
        entry.ready_to_receive = start->ready_to_receive;
        own.latest_frame = frame.number;
        if (start->rejects) return Event{event::MpaReject{}, 0, frame.number, other.latest_frame};
    } else if (const auto terminate = wire::find_terminate(segment)) {
        event::Terminated terminated{*terminate, other.latest_operation};
        if (side == 1 && other.messages == 1 && other.latest_operation != entry.ready_to_receive)
            terminated.agreed_first = entry.ready_to_receive;
        return Event{terminated, 0, frame.number, other.latest_frame};
    } else if (const auto operation = wire::first_operation(segment)) {
        ++own.messages;
        own.latest_operation = operation;
        own.latest_frame = frame.number;
    }
    return std::nullopt;
}

bool IwarpConnections::take(const Frame& frame, Nanoseconds now, bool counts, FlowTable& table,
                            Events& events) {
    const wire::Packet& packet = frame.packet;
    const std::optional<wire::TcpSegment> segment = wire::parse_tcp(packet.other);
    Entry* entry = segment ? find_or_open(frame, *segment, table) : nullptr;
    if (!segment || entry == nullptr) return false;
    ConnectionSummary& connection = entry->summary;
    const bool is_from_a =
        connection.a.address == packet.source && connection.a.tcp_port == packet.source_port;
    const std::size_t side = is_from_a ? 0 : 1;

    std::optional<std::uint32_t>& next = entry->sides[side].next_sequence;
    const std::uint32_t end = segment->sequence + segment->length;
    const auto advance = static_cast<std::int32_t>(end - next.value_or(segment->sequence));
    const std::uint32_t new_bytes = std::min<std::uint32_t>(std::max(advance, 0), segment->length);
    if (new_bytes != 0) next = end;
    std::optional<Event> fault = new_bytes != 0 ? read(*entry, side, *segment, frame) : std::nullopt;
    if (!counts) return true;

    if (connection.first_frame == 0)
        std::tie(connection.first_frame, connection.first_time) = std::pair(frame.number, now);
    connection.last_frame = frame.number;
    connection.last_time = std::max(connection.last_time, now);
    End& sender = is_from_a ? connection.a : connection.b;
    ++sender.packets;
    sender.bytes += new_bytes;
    if (fault) {
        fault->time = now;
        // As with a NAK, the trouble belongs to the end whose request was refused.
        (is_from_a ? connection.b : connection.a).troubles.add(events.emplace_back(*fault));
    }
    return true;
}

void IwarpConnections::list(std::vector<ConnectionSummary>& connections) const {
    for (const Entry& entry : entries_) {
        if (entry.summary.first_frame != 0) connections.push_back(entry.summary);
    }
}

}  // namespace rdmascope::analysis
