#include "dissector/cli/compare/anchors.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "dissector/cli/compare/identity.hpp"
#include "dissector/cli/compare/mirror.hpp"
#include "dissector/cli/io/frame_reader.hpp"
#include "dissector/records/plain_packet.hpp"

namespace rdmascope::cli {
namespace {

constexpr std::size_t max_samples = 100'000;

/// Keeps the packets with the lowest hashes, so that two captures keep the same ones.
class Sampler {
public:
    Sampler() { samples_.reserve(max_samples + 1); }

    bool wants(std::uint64_t hash) const { return hash <= ceiling_; }
    void add(std::uint64_t hash, const analysis::Frame& frame) {
        const wire::Packet& packet = frame.packet;
        const bool is_tcp = packet.content != wire::Content::transport;
        if (!wants(hash)) return;
        const auto [found, is_new] = index_.try_emplace(hash, samples_.size());
        if (is_new) samples_.push_back({hash});
        auto& [same_hash, sample, copies, latest_ip_id] = samples_[found->second];
        if (sample.count == 0) {
            sample = {.from = packet.source,
                      .to = packet.destination,
                      .time = frame.time,
                      .frame = frame.number,
                      .extension = is_tcp ? 0 : extension_hash(packet),
                      .ip_id = packet.ip_id,
                      .hop_limit = is_tcp || packet.network != wire::Network::roce_v2 ? std::uint8_t{0}
                                                                                      : packet.hop_limit,
                      .is_tcp = is_tcp};
        } else if (packet.ip_id != latest_ip_id) {
            sample.resent = true;
            copies = {};
        }
        latest_ip_id = packet.ip_id;
        sample.copies += copies.is_copy(frame.number) ? 1 : 0;
        ++sample.count;
        if (samples_.size() > max_samples) thin_out();
    }

    const auto& samples() const { return samples_; }
    const Sample* find(std::uint64_t hash) const {
        const auto found = index_.find(hash);
        return found == index_.end() ? nullptr : &samples_[found->second].sample;
    }

private:
    struct Entry {
        std::uint64_t hash = 0;
        Sample sample;
        MirrorCopies copies;
        std::uint16_t latest_ip_id = 0;
    };

    void thin_out() {
        ceiling_ /= 2;
        std::erase_if(samples_, [&](const Entry& entry) { return !wants(entry.hash); });
        index_.clear();
        for (const Entry& entry : samples_) index_.emplace(entry.hash, index_.size());
    }

    /// The samples are large, so they stand apart from the table that is searched.
    std::vector<Entry> samples_;
    boost::unordered_flat_map<std::uint64_t, std::uint32_t> index_;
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
        if (parser.parse(reader.link_type(record), record.data, packet) != wire::Content::other ||
            packet.other.kind != wire::Other::Kind::tcp || packet.other.body.size() < through_flags) {
            continue;
        }

        const std::uint8_t* const tcp = packet.other.body.data();
        sampler.add(mix(mix(direction_hash(packet), wire::be64(tcp)), wire::be64(tcp + through_flags - 8)),
                    frame);
    }
}

/// direction_hash() of IPv4 addresses, which is most of the work for a packet that is not sampled.
class RecentDirections {
public:
    [[gnu::always_inline]] std::uint64_t hash_of(const wire::Packet& packet) {
        const std::uint64_t addresses = packet.source.low << 32 | (packet.destination.low & 0xffff'ffff);
        Entry& entry = entries_[addresses * 0x9e37'79b9'7f4a'7c15 >> (64 - bits)];
        if (wire::rarely(entry.addresses != addresses)) entry = {addresses, direction_hash(packet)};
        return entry.hash;
    }

private:
    static constexpr int bits = 12;
    struct Entry {
        std::uint64_t addresses = 0;
        std::uint64_t hash = direction_hash(wire::Address::ipv4(0), wire::Address::ipv4(0));
    };

    std::vector<Entry> entries_{1 << bits};
};

CaptureSummary read_samples(const InputFile& file, const wire::Parser& parser, unsigned threads,
                            Samples& samples) {
    FrameReader reader({&file, 1}, parser, threads, "Aligning");
    RecentDirections directions;
    while (reader.next()) {
        std::size_t rdma_frames = 0;
        const auto pass_over = [&](const capture::Record& record, analysis::FrameNumber, bool)
            __attribute__((always_inline)) {
            const std::uint8_t* const ip = wire::find_plain_ipv4(parser, record.data);
            if (!records::has_plain_headers(record.data, ip)) return false;
            const wire::Packet packet = records::read_plain(record.data, ip);
            const bool is_unwanted = !samples.rdma.wants(position_hash(packet, directions.hash_of(packet)));
            rdma_frames += is_unwanted ? 1 : 0;
            return is_unwanted;
        };
        reader.skim(pass_over, [&](const analysis::Frame& frame) {
            if (frame.packet.content != wire::Content::transport) return;
            samples.rdma.add(position_hash(frame.packet, direction_hash(frame.packet)), frame);
            ++rdma_frames;
        });
        if (rdma_frames != reader.batch().records.size()) sample_tcp(reader, parser, samples.tcp);
    }
    if (samples.rdma.samples().empty()) reader.summary().refuse_if_unreadable();
    return reader.summary();
}

std::vector<Anchor> in_both(const Sampler& a, const Sampler& b) {
    std::vector<Anchor> anchors;
    anchors.reserve(std::min(a.samples().size(), b.samples().size()));
    for (const auto& at_a : a.samples()) {
        if (const Sample* at_b = b.find(at_a.hash)) anchors.push_back({at_a.sample, *at_b});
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
        for (const auto& entry : at_point.rdma.samples()) rdma_is_sent.add(entry.sample);
    }
    std::ranges::copy_if(segments, std::back_inserter(anchors), [&](const Anchor& segment) {
        return rdma_is_sent.ways(segment[0]) != 0 && rdma_crosses.ways(segment[0]) < 2 &&
               tcp_crosses.ways(segment[0]) == 2;
    });
}

}  // namespace

Survey survey(std::span<const InputFile, 2> files, wire::Parser parser, unsigned threads) {
    parser.check_icrc(false);
    Survey result;
    std::array<Samples, 2> samples;
    for (const Point point : {0, 1}) {
        result.captures[point] = read_samples(files[point], parser, threads, samples[point]);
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
