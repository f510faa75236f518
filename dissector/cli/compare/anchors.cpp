#include "dissector/cli/compare/anchors.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "dissector/cli/compare/identity.hpp"
#include "dissector/cli/compare/mirror.hpp"
#include "dissector/cli/io/frame_reader.hpp"

namespace rdmascope::cli {
namespace {

constexpr std::size_t max_samples = 100'000;

std::uint8_t hop_limit(const wire::Packet& packet) {
    if (packet.network != wire::Network::roce_v2 || packet.too_short) return 0;
    const unsigned pad = packet.bth[1] >> 4 & 3;
    const std::size_t transport_length = packet.info.header_length + packet.payload_length + pad + 4;
    const std::uint8_t* const ip_header = packet.bth - (packet.network_length - transport_length);
    return ip_header[0] >> 4 == 4 ? ip_header[8] : ip_header[7];
}

/// Keeps the packets with the lowest hashes, so that two captures keep the same ones.
class Sampler {
public:
    void add(std::uint64_t hash, const analysis::Frame& frame) {
        const wire::Packet& packet = frame.packet;
        const bool is_tcp = packet.content != wire::Content::transport;
        if (hash > ceiling_) return;
        auto& [sample, copies, latest_ip_id] = samples_[hash];
        if (sample.count == 0) {
            sample = {.from = packet.source,
                      .to = packet.destination,
                      .time = frame.time,
                      .frame = frame.number,
                      .extension = is_tcp ? 0 : extension_hash(packet),
                      .ip_id = packet.ip_id,
                      .hop_limit = is_tcp ? std::uint8_t{0} : hop_limit(packet),
                      .is_tcp = is_tcp};
        } else if (packet.ip_id != latest_ip_id) {
            sample.resent = true;
            copies = {};
        }
        latest_ip_id = packet.ip_id;
        sample.copies += copies.is_copy(frame.number) ? 1 : 0;
        ++sample.count;
        if (samples_.size() > max_samples) {
            ceiling_ /= 2;
            boost::unordered::erase_if(samples_, [&](const auto& entry) { return entry.first > ceiling_; });
        }
    }

    const auto& samples() const { return samples_; }

private:
    struct Entry {
        Sample sample;
        MirrorCopies copies;
        std::uint16_t latest_ip_id = 0;
    };

    boost::unordered_flat_map<std::uint64_t, Entry> samples_;
    std::uint64_t ceiling_ = ~std::uint64_t{0};
};

struct Samples {
    Sampler rdma;
    /// Most programs exchange their QP numbers over TCP.
    Sampler tcp;
};

void sample_tcp(const FrameReader& reader, const wire::Parser& parser, Sampler& sampler) {
    constexpr std::size_t through_flags = 14;
    analysis::Frame frame{.number = reader.batch().first_frame - 1};
    for (const capture::Record& record : reader.batch().records) {
        ++frame.number;
        frame.time = record.time;
        wire::Packet& packet = frame.packet;
        packet.bth_offset = 0;
        const auto link_type =
            static_cast<wire::LinkType>(reader.file().interfaces()[record.interface_id].link_type);
        if (parser.parse(link_type, record.data, packet) != wire::Content::other || packet.bth_offset == 0 ||
            record.data.size() < packet.bth_offset + through_flags) {
            continue;
        }
        const std::uint8_t* const tcp = &record.data[packet.bth_offset];
        sampler.add(mix(mix(direction_hash(packet), wire::be64(tcp)), wire::be64(tcp + through_flags - 8)),
                    frame);
    }
}

CaptureSummary read_samples(const InputFile& file, const wire::Parser& parser, Samples& samples) {
    FrameReader reader({&file, 1}, parser, "Aligning");
    while (reader.next()) {
        for (const analysis::Frame& frame : reader.frames()) {
            if (frame.packet.content == wire::Content::transport)
                samples.rdma.add(position_hash(frame.packet), frame);
        }
        if (reader.frames().size() != reader.batch().records.size()) sample_tcp(reader, parser, samples.tcp);
    }
    if (samples.rdma.samples().empty()) reader.summary().refuse_if_unreadable();
    return reader.summary();
}

std::vector<Anchor> in_both(const Sampler& a, const Sampler& b) {
    std::vector<Anchor> anchors;
    for (const auto& [hash, at_a] : a.samples()) {
        const auto at_b = b.samples().find(hash);
        if (at_b != b.samples().end()) anchors.push_back({at_a.sample, at_b->second.sample});
    }
    return anchors;
}

/// Senders and receivers.
class HostPairs {
public:
    HostPairs() = default;
    explicit HostPairs(std::span<const Anchor> anchors) {
        for (const Anchor& anchor : anchors) add(anchor[0]);
    }
    void add(const Sample& sample) { pairs_.emplace(sample.from, sample.to); }
    /// How many of the two directions between the sample's hosts there are.
    std::size_t ways(const Sample& sample) const {
        return pairs_.count({sample.from, sample.to}) + pairs_.count({sample.to, sample.from});
    }

private:
    std::set<std::pair<wire::Address, wire::Address>> pairs_;
};

/// It takes traffic both ways to tell the offset from the delay. Where RDMA crosses one way or not at all, as
/// with UC or a dead path, TCP between the same hosts stands in.
void add_tcp_anchors(const std::array<Samples, 2>& samples, std::vector<Anchor>& anchors) {
    const std::vector<Anchor> segments = in_both(samples[0].tcp, samples[1].tcp);
    if (segments.empty()) return;
    const HostPairs rdma_crosses(anchors);
    const HostPairs tcp_crosses(segments);
    HostPairs rdma_is_sent;
    for (const Samples& at_point : samples) {
        for (const auto& [hash, entry] : at_point.rdma.samples()) rdma_is_sent.add(entry.sample);
    }
    std::ranges::copy_if(segments, std::back_inserter(anchors), [&](const Anchor& segment) {
        return rdma_is_sent.ways(segment[0]) != 0 && rdma_crosses.ways(segment[0]) < 2 &&
               tcp_crosses.ways(segment[0]) == 2;
    });
}

}  // namespace

Survey survey(std::span<const InputFile, 2> files, wire::Parser parser) {
    parser.check_icrc(false);
    Survey result;
    std::array<Samples, 2> samples;
    for (const Point point : {0, 1}) {
        result.captures[point] = read_samples(files[point], parser, samples[point]);
        result.has_rdma[point] = !samples[point].rdma.samples().empty();
    }
    result.anchors = in_both(samples[0].rdma, samples[1].rdma);
    add_tcp_anchors(samples, result.anchors);
    if (result.anchors.empty()) {
        for (const Point point : {0, 1}) {
            if (!result.has_rdma[point])
                throw std::runtime_error(
                    files[point].name +
                    " has no RDMA traffic: either none got there, or it bypassed that capture");
        }
        throw std::runtime_error(files[0].name + " and " + files[1].name +
                                 " have no RDMA packet in common: they show different traffic or times, or "
                                 "nothing got from one point to the other");
    }
    std::ranges::sort(result.anchors, {}, [](const Anchor& anchor) { return anchor[0].frame; });
    return result;
}

}  // namespace rdmascope::cli
