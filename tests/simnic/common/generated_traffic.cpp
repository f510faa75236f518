// Healthy RC SEND traffic at an even pace. The connections take turns, one frame each.
#include <endian.h>

#include <bit>
#include <vector>

#include "tests/simnic/common/frame_template.hpp"
#include "tests/simnic/common/traffic.hpp"

namespace rdmascope::simnic {
namespace {

constexpr std::uint32_t roce_overhead = 58;
/// FCS, preamble and gap between frames.
constexpr std::uint32_t wire_overhead = 24;
constexpr std::uint32_t packets_per_ack = 64;
constexpr std::uint32_t go_back = 4;
constexpr std::uint32_t oversize_length = 16'000;
constexpr std::uint32_t psn_mask = 0xff'ffff;
constexpr std::uint32_t msn_in_bth = 13;
constexpr std::array<std::uint8_t, oversize_length> zeros{};
/// With the EtherType for local experiments.
constexpr std::array<std::uint8_t, 14> oversize_header{2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 0x88, 0xb5};

enum Kind : std::uint8_t { first, middle, last, ack, nak };

enum class Side { requester, responder };

Endpoint host(unsigned device, std::uint32_t pair, Side side) {
    const unsigned offset = side == Side::requester ? 1 : 2;
    if (pair == 0) {
        const auto number = static_cast<std::uint16_t>(2 * device + offset);
        return {number, 0xc000'0200U + number};
    }
    // From 198.18.0.0/15. The responders are shuffled: a symmetric hash sees only how two addresses differ.
    const std::uint32_t serial = device * most_host_pairs + pair;
    return {static_cast<std::uint16_t>(0x100 + 2 * pair + offset),
            side == Side::requester ? 0xc612'0000 + serial : 0xc613'0000 + (serial * 0x9e37 & 0xffff)};
}

struct Connection {
    /// By Kind.
    std::array<FrameTemplate, 5> frames;
    std::uint32_t first_psn;
    /// Requests that have been acknowledged: a multiple of packets_per_ack.
    std::uint64_t acknowledged = 0;
    /// Requests sent since, less those to be sent again. With packets_per_ack of them, the ACK is next.
    std::uint32_t position = 0;
    std::uint64_t most_sent = 0;

    [[nodiscard]] std::uint64_t sent() const { return acknowledged + position; }
    void pass_over(std::uint64_t turns) {
        turns += position;
        acknowledged += turns / (packets_per_ack + 1) * packets_per_ack;
        position = turns % (packets_per_ack + 1);
    }
};

class GeneratedTraffic final : public Traffic {
public:
    GeneratedTraffic(const TrafficSettings& settings, unsigned device)
        : settings_(settings),
          device_(device),
          payload_((settings.frame - roce_overhead) & ~3U),
          fills_mtu_(payload_ >= 256 && std::has_single_bit(payload_)),
          interval_((settings.frame + wire_overhead) * 8 / settings.gbps),
          rate_(1 / interval_),
          next_nak_(settings.nak_every),
          next_oversize_(settings.oversize_every),
          request_psn_change_(payload_) {
        connections_.reserve(settings.connections);
        for (std::uint32_t i = 0; i < settings.connections; ++i) connections_.push_back(connect(serial_++));
        next();
    }

    void write(std::span<const Segment> segments) override {
        if (frame_ == nullptr) {
            write_oversize(segments);
        } else if (hides_payload(segments)) {
            // Nobody can check an ICRC that is discarded, so the payload may be whatever the buffer holds.
            write_head(segments[0].data);
        } else {
            write_whole(segments);
        }
    }

    void next() override {
        if (count_ == settings_.packets) {
            due_ = ended;
            return;
        }
        due_ =
            static_cast<std::int64_t>(static_cast<double>(static_cast<std::int64_t>(count_++)) * interval_);
        is_injected_nak_ = false;
        if (count_ == next_oversize_) {
            next_oversize_ += settings_.oversize_every;
            frame_ = nullptr;
            length_ = oversize_length;
            headers_ = oversize_header;
            path_ = unique_path;
            return;
        }
        const std::uint32_t index = turn_;
        Connection& connection = take_turn();
        if (settings_.lifetime != 0 && connection.position == 0 &&
            connection.acknowledged >= settings_.lifetime * packets_per_ack)
            connection = connect(serial_++);
        kind_ = step(connection);
        frame_ = &connection.frames[kind_];
        length_ = frame_->length;
        headers_ = frame_->head;
        path_ = 2 * index + (kind_ >= ack ? 1 : 0);
    }

    std::uint64_t skip(std::int64_t time, std::uint64_t most) override {
        const std::uint64_t frames = std::min(ordinary_frames_due(time), most);
        std::uint64_t rest = frames;
        if (rest >= settings_.connections) {
            for (Connection& connection : connections_) connection.pass_over(frames / settings_.connections);
            rest %= settings_.connections;
        }
        for (; rest != 0; --rest) take_turn().pass_over(1);
        count_ += frames;
        return frames;
    }

    RequestRun look_ahead(std::int64_t time, std::uint64_t most) override {
        const std::size_t wanted = std::min({ordinary_frames_due(time), most, std::uint64_t{ahead_.size()}});
        const std::size_t count = plan_requests(std::span(ahead_).first(wanted));
        return {std::span(ahead_).first(count), static_cast<double>(count_) * interval_, interval_,
                &request_psn_change_};
    }

private:
    /// How many of the frames after the current one are due by `time`, before the next that is injected.
    [[nodiscard]] std::uint64_t ordinary_frames_due(std::int64_t time) const {
        const auto due = static_cast<std::int64_t>(static_cast<double>(time) * rate_);
        const std::uint64_t end =
            std::min({static_cast<std::uint64_t>(due), settings_.packets, next_nak_ - 1, next_oversize_ - 1});
        return end > count_ ? end - count_ : 0;
    }

    /// Fills `requests` with the frames after the current one. Returns how many come before the next ACK.
    std::size_t plan_requests(std::span<RequestRun::Request> requests) const {
        const std::span connections(connections_);
        std::size_t count = 0;
        std::uint32_t furthest = 0;
        for (std::size_t index = turn_; count != std::min(requests.size(), connections.size()); ++count) {
            const Connection& connection = connections[index];
            if (connection.position == packets_per_ack) return count;
            requests[count] = {
                &connection.frames[kind_at(connection.position)],
                static_cast<std::uint32_t>((connection.first_psn + connection.sent()) & psn_mask),
                static_cast<std::uint32_t>(2 * index)};
            furthest = std::max(furthest, connection.position);
            if (++index == connections.size()) index = 0;
        }
        // Later rounds follow from the first, for as long as each request is in the middle of its message.
        const std::size_t rounds = std::max(1U, packets_per_ack - 1 - furthest);
        for (const std::size_t end = std::min(requests.size(), rounds * connections.size()); count < end;
             ++count) {
            const RequestRun::Request& before = requests[count - connections.size()];
            requests[count] = {&connections[before.path / 2].frames[middle], (before.psn + 1) & psn_mask,
                               before.path};
        }
        return count;
    }

    static Kind kind_at(std::uint32_t position) {
        return position == packets_per_ack - 1 ? last : position == 0 ? first : middle;
    }

    [[nodiscard]] Connection connect(std::uint32_t serial) const {
        const std::uint32_t index = serial % settings_.qp_numbers;
        const Endpoint requester = host(device_, index % settings_.hosts, Side::requester);
        const Endpoint responder = host(device_, index % settings_.hosts, Side::responder);
        const auto port = static_cast<std::uint16_t>(0xc000 | index);
        const auto request = [&](Opcode opcode, bool ack_request) {
            return FrameTemplate({settings_.infiniband, requester, responder, port, 0x8000 + index,
                                  fills_mtu_ ? opcode : Opcode::send_only, ack_request, 0, payload_});
        };
        const auto response = [&](std::uint8_t syndrome) {
            return FrameTemplate({settings_.infiniband, responder, requester, port, 0x100 + index,
                                  Opcode::acknowledge, false, syndrome, 0});
        };
        // Steps of the golden ratio keep the connections' PSNs far apart.
        return {{request(Opcode::send_first, false), request(Opcode::send_middle, false),
                 request(Opcode::send_last, true), response(0x1f), response(0x60)},
                (serial + 1) * 0x9e'3779 & psn_mask};
    }

    Connection& take_turn() {
        Connection& connection = connections_[turn_];
        if (++turn_ == settings_.connections) turn_ = 0;
        return connection;
    }

    /// Chooses the connection's next frame, and sets `psn_` and, for a response, `msn_`.
    Kind step(Connection& connection) {
        const std::uint32_t position = connection.position;
        if (position == packets_per_ack) {
            connection.pass_over(1);
            number_response(connection, connection.sent() - 1);
            return ack;
        }
        if (count_ >= next_nak_ && position >= go_back && connection.sent() > connection.most_sent) {
            next_nak_ += settings_.nak_every;
            is_injected_nak_ = true;
            connection.most_sent = connection.sent();
            connection.position -= go_back;
            number_response(connection, connection.sent());
            return nak;
        }
        psn_ = (connection.first_psn + connection.sent()) & psn_mask;
        ++connection.position;
        return kind_at(position);
    }

    void number_response(const Connection& connection, std::uint64_t request) {
        psn_ = (connection.first_psn + request) & psn_mask;
        msn_ = (fills_mtu_ ? connection.acknowledged / packets_per_ack : connection.sent()) & psn_mask;
    }

    [[nodiscard]] bool hides_payload(std::span<const Segment> segments) const {
        return segments.size() == 2 && segments[0].data != nullptr && segments[1].data == nullptr &&
               segments[0].length >= FrameTemplate::head_size && segments[0].length <= frame_->icrc_offset;
    }

    void write_head(std::uint8_t* to) const {
        frame_->write_head(to, psn_);
        if (kind_ >= ack) put(to + frame_->bth_offset + msn_in_bth, msn_, 3);
    }

    void write_whole(std::span<const Segment> segments) const {
        std::array<std::uint8_t, FrameTemplate::head_size> head{};
        write_head(head.data());
        const std::uint32_t in_head = std::min(length_, FrameTemplate::head_size);
        scatter(segments, 0, std::span(head).first(in_head));
        scatter(segments, in_head, std::span(zeros).first(length_ - in_head));
        const std::uint32_t change =
            kind_ >= ack ? response_psn_change_(psn_) ^ msn_change_(msn_) : request_psn_change_(psn_);
        scatter(segments, frame_->icrc_offset,
                std::bit_cast<std::array<std::uint8_t, 4>>(htole32(frame_->icrc ^ change)));
    }

    static void write_oversize(std::span<const Segment> segments) {
        scatter(segments, 0, zeros);
        scatter(segments, 0, oversize_header);
    }

    TrafficSettings settings_;
    unsigned device_;
    /// How many connections have been made.
    std::uint32_t serial_ = 0;
    std::uint32_t payload_;
    /// Only a payload that is a path MTU can be part of a longer message.
    bool fills_mtu_;
    double interval_;
    double rate_;
    std::vector<Connection> connections_;
    std::uint64_t count_ = 0;
    std::uint64_t next_nak_;
    std::uint64_t next_oversize_;
    std::uint32_t turn_ = 0;
    std::array<RequestRun::Request, 256> ahead_{};

    /// Null for an oversize frame.
    const FrameTemplate* frame_ = nullptr;
    Kind kind_ = first;
    std::uint32_t psn_ = 0;
    std::uint32_t msn_ = 0;

    IcrcChange request_psn_change_;
    IcrcChange response_psn_change_{4};
    IcrcChange msn_change_{0};
};

}  // namespace

std::unique_ptr<Traffic> generated_traffic(const TrafficSettings& settings, unsigned device) {
    return std::make_unique<GeneratedTraffic>(settings, device);
}

}  // namespace rdmascope::simnic
