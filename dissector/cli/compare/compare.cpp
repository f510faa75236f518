#include "dissector/cli/compare/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "dissector/cli/compare/identity.hpp"
#include "dissector/cli/compare/judge.hpp"
#include "dissector/cli/compare/matcher.hpp"
#include "dissector/cli/io/frame_reader.hpp"

namespace rdmascope::cli {
namespace {

constexpr std::size_t max_paths = 250'000;
constexpr std::size_t max_omissions = 100'000;

/// The part of a management datagram that names the message: its transaction and attribute IDs.
constexpr std::size_t mad_name_at = 8, mad_name_end = 18;

Role role_of(const wire::Packet& packet, const analysis::Result& result) {
    using analysis::Flag;
    if (packet.is_management())
        return packet.payload().size() >= mad_name_end ? Role::management : Role::none;
    const bool is_reliable =
        packet.info.transport == wire::Transport::rc || packet.info.transport == wire::Transport::xrc;
    if (!is_reliable || result.requester == 0 || result.relative_psn < 0 ||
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

/// One capture, a packet at a time, with its own analysis.
class Cursor {
public:
    Cursor(const InputFile& file, const Options& options, std::string label)
        : reader_({&file, 1}, options.parser, std::move(label)),
          engine_(options.engine),
          results_(capture::max_batch_records) {
        seek();
    }

    bool ended() const { return ended_; }
    const analysis::Frame& frame() const { return reader_.frames()[index_]; }
    const analysis::Result& result() const { return results_[index_]; }
    void advance() {
        ++index_;
        seek();
    }

private:
    void seek() {
        for (;;) {
            for (; index_ < reader_.frames().size(); ++index_) {
                if (frame().packet.content == wire::Content::transport) return;
            }
            ended_ = !reader_.next();
            if (ended_) return;
            engine_.analyse(reader_.frames(), results_);
            index_ = 0;
        }
    }

    FrameReader reader_;
    analysis::Engine engine_;
    std::vector<analysis::Result> results_;
    std::size_t index_ = 0;
    bool ended_ = false;
};

/// Merges the two captures by time, and passes their packets through the matcher to the judge.
class SecondPass {
public:
    SecondPass(Alignment& alignment, Comparison& comparison)
        : alignment_(alignment), matcher_(alignment.paths), judge_(alignment.paths, coverage_, comparison) {
        for (const Point point : {0, 1}) {
            const CaptureSummary& capture = comparison.points[point].capture;
            coverage_[point].from = alignment.clocks.time(point, capture.first_time().value_or(0));
            coverage_[point].to = alignment.clocks.time(point, capture.last_time().value_or(0));
            has_extensions_ &= capture.cut_extensions == 0;
        }
        for (const Path& path : alignment.paths) {
            const wire::Packet packet{.source = path.direction.from, .destination = path.direction.to};
            path_numbers_.emplace(direction_hash(packet), path_numbers_.size());
        }
    }

    void run(Cursor& a, Cursor& b) {
        const Clocks& clocks = alignment_.clocks;
        while (!a.ended() || !b.ended()) {
            const bool from_a =
                b.ended() || (!a.ended() && clocks.time(0, a.frame().time) <= clocks.time(1, b.frame().time));
            take(from_a ? 0 : 1, from_a ? a : b);
            if (matcher_.size() > window_size) judge_.add(matcher_.pop());
        }
        while (matcher_.size() != 0) judge_.add(matcher_.pop());
        judge_.finish();
    }

private:
    void take(Point point, Cursor& cursor) {
        const wire::Packet& packet = cursor.frame().packet;
        const Time time = alignment_.clocks.time(point, cursor.frame().time);
        const Role role = role_of(packet, cursor.result());
        const std::uint32_t number = path_number(packet);
        const Path& path = alignment_.paths[number];
        const Time margin = 2 * std::abs(path.lag) + 8 * path.jitter;
        const Coverage& covered = coverage_[other(point)];
        matcher_.push({.identity = mix(mix(position_hash(packet), packet.ip_id),
                                       has_extensions_ ? extension_hash(packet) : 0),
                       .frame = cursor.frame().number,
                       .time = time,
                       .relative_psn = position_of(packet, cursor.result(), role),
                       .requester = role == Role::management ? 0 : cursor.result().requester,
                       .path = number,
                       .qpn = packet.destination_qp,
                       .psn = packet.psn,
                       .point = point,
                       .role = role,
                       .opcode = packet.opcode,
                       .traffic_class = packet.traffic_class,
                       .icrc = packet.icrc,
                       .is_outside = time + margin < covered.from || time - margin > covered.to});
        cursor.advance();
        if (!cursor.ended() && cursor.frame().after_omission) {
            auto& omissions = coverage_[point].omissions;
            omissions.emplace_back(time, alignment_.clocks.time(point, cursor.frame().time));
            if (omissions.size() > max_omissions) omissions.pop_front();
        }
    }

    std::uint32_t path_number(const wire::Packet& packet) {
        const auto [entry, is_new] = path_numbers_.try_emplace(direction_hash(packet), path_numbers_.size());
        if (is_new) {
            if (path_numbers_.size() > max_paths) {
                throw std::runtime_error(fmt::format(
                    "the captures have more than {} pairs of sender and receiver, which is compare's limit",
                    max_paths));
            }
            // The sample has none of its packets. Until one is matched, the first path's scatter stands in.
            Path path{.direction = {.from = packet.source, .to = packet.destination}};
            path.spread = alignment_.paths.front().spread + std::abs(alignment_.paths.front().lag);
            path.jitter = path.spread;
            alignment_.orient_by_hosts(path.direction);
            alignment_.paths.push_back(path);
        }
        return entry->second;
    }

    Alignment& alignment_;
    std::array<Coverage, 2> coverage_;
    /// Whether both snap lengths keep every AETH and RETH.
    bool has_extensions_ = true;
    boost::unordered_flat_map<std::uint64_t, std::uint32_t> path_numbers_;
    Matcher matcher_;
    Judge judge_;
};

Alignment first_pass(std::span<const InputFile, 2> files, const Options& options, Comparison& comparison) {
    const Survey found = survey(files, options.parser);
    for (const Point point : {0, 1})
        comparison.points[point] = {found.captures[point], found.has_rdma[point]};
    Alignment alignment = align(found.anchors);
    const Clocks& clocks = alignment.clocks;
    comparison.clock_offset =
        clocks.origin[1] - clocks.origin[0] + std::llround(std::clamp(clocks.offset, -4e18, 4e18));
    comparison.offset_includes_delay = alignment.offset_includes_delay;
    if (clocks.drift != 0) comparison.drift_ppm = clocks.drift * 1e6;
    if (clocks.is_coarse()) comparison.clock_tick = clocks.tick;
    return alignment;
}

}  // namespace

Comparison compare(std::span<const InputFile, 2> files, const Options& options) {
    Comparison comparison;
    Alignment alignment = first_pass(files, options, comparison);
    Cursor a(files[0], options, "Comparing");
    Cursor b(files[1], options, "");
    SecondPass(alignment, comparison).run(a, b);
    return comparison;
}

}  // namespace rdmascope::cli
