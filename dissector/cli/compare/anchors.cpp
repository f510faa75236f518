#include "dissector/cli/compare/anchors.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <stdexcept>

#include "dissector/cli/compare/identity.hpp"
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
    void add(const analysis::Frame& frame) {
        const wire::Packet& packet = frame.packet;
        const std::uint64_t hash = position_hash(packet);
        if (hash > ceiling_) return;
        Sample& sample = samples_[hash];
        if (sample.count == 0) {
            sample = {.from = packet.source,
                      .to = packet.destination,
                      .time = frame.time,
                      .frame = frame.number,
                      .extension = extension_hash(packet),
                      .ip_id = packet.ip_id,
                      .hop_limit = hop_limit(packet)};
        } else if (packet.ip_id != sample.ip_id) {
            sample.resent = true;
        } else if (frame.number - sample.frame <= mirror_distance) {
            sample.doubled = true;
        }
        ++sample.count;
        if (samples_.size() > max_samples) {
            ceiling_ /= 2;
            boost::unordered::erase_if(samples_, [&](const auto& entry) { return entry.first > ceiling_; });
        }
    }

    const auto& samples() const { return samples_; }

private:
    boost::unordered_flat_map<std::uint64_t, Sample> samples_;
    std::uint64_t ceiling_ = ~std::uint64_t{0};
};

CaptureSummary read_samples(const InputFile& file, const wire::Parser& parser, Sampler& sampler) {
    FrameReader reader({&file, 1}, parser, "Aligning");
    while (reader.next()) {
        for (const analysis::Frame& frame : reader.frames()) {
            if (frame.packet.content == wire::Content::transport) sampler.add(frame);
        }
    }
    if (sampler.samples().empty()) {
        reader.summary().refuse_if_unreadable();
        throw std::runtime_error(file.name + " has no RDMA traffic (RDMA bypasses ordinary capture)");
    }
    return reader.summary();
}

}  // namespace

Survey survey(std::span<const InputFile, 2> files, const wire::Parser& parser) {
    Survey result;
    std::array<Sampler, 2> samplers;
    for (const Point point : {0, 1})
        result.captures[point] = read_samples(files[point], parser, samplers[point]);
    for (const auto& [hash, at_a] : samplers[0].samples()) {
        const auto at_b = samplers[1].samples().find(hash);
        if (at_b != samplers[1].samples().end()) result.anchors.push_back({at_a, at_b->second});
    }
    if (result.anchors.empty()) {
        throw std::runtime_error(files[0].name + " and " + files[1].name +
                                 " have no RDMA packet in common: they show different traffic or times, or "
                                 "nothing got from one point to the other");
    }
    std::ranges::sort(result.anchors, {}, [](const Anchor& anchor) { return anchor[0].frame; });
    return result;
}

}  // namespace rdmascope::cli
