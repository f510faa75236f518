#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "capture/format/decoder.hpp"
#include "capture/format/link_types.hpp"
#include "capture/format/options.hpp"

namespace rdmascope::capture {
namespace {

using boost::endian::order;

constexpr std::uint32_t microsecond_magic = 0xa1b2c3d4;
constexpr std::uint32_t nanosecond_magic = 0xa1b23c4d;
/// Alexey Kuznetzov's variant, with eight more bytes in each record header.
constexpr std::uint32_t modified_magic = 0xa1b2cd34;
/// Ixia's two variants, for hardware and software captures.
constexpr std::array<std::uint32_t, 2> ixia_magics{0x1c0001ac, 0x1c0001ab};
constexpr std::size_t file_header_size = 24;
/// libpcap's largest snap length. Some writers state a smaller one than they use.
constexpr std::uint32_t usual_packet_limit = 262'144;

/// An ERF record begins with its own time, finer than pcap's: little-endian seconds in 32.32 fixed point.
std::int64_t erf_time(const std::uint8_t* record) {
    const auto time = load<std::uint64_t, order::little>(record);
    const std::uint64_t fraction = ((time & 0xffff'ffff) * nanoseconds_per_second + (1U << 31)) >> 32;
    return bounded_time((time >> 32) * nanoseconds_per_second + fraction);
}

template <order Order>
class PcapDecoder final : public Decoder {
public:
    explicit PcapDecoder(std::uint32_t magic)
        : tick_(magic == nanosecond_magic ? 1 : 1000), is_modified_(magic == modified_magic) {}

    Progress decode(std::span<const std::uint8_t> bytes, FileContents& contents) override {
        if (contents.interfaces.empty()) return decode_file_header(bytes, contents);
        if (contents.frames == 0) header_size_ = find_header_size(bytes);
        Progress progress = decode_records(bytes, contents);
        const std::span records(contents.records, contents.record_count);
        FileInterface& described = contents.interfaces.front();
        if (described.link_type == link_type_erf) {
            for (Record& record : records) {
                if (record.data.size() >= 8) record.time = erf_time(record.data.data());
            }
        }
        if (!described.first_time && !records.empty()) described.first_time = records.front().time;
        contents.frames += records.size();
        return progress;
    }

private:
    static std::uint32_t word(const std::uint8_t* at) { return load<std::uint32_t, Order>(at); }

    Progress decode_file_header(std::span<const std::uint8_t> bytes, FileContents& contents) {
        if (bytes.size() < file_header_size) return {.needed = file_header_size};
        const auto major_version = load<std::uint16_t, Order>(&bytes[4]);
        if (major_version != 2)
            throw ReadError(fmt::format("pcap version {} is not supported", major_version));
        const auto minor_version = load<std::uint16_t, Order>(&bytes[6]);
        const std::uint32_t link = word(&bytes[20]);
        // AIX numbers its link types as SNMP does: Ethernet, token ring, FDDI and loopback.
        if (minor_version == 2 && (link == 6 || link == 9 || link == 15 || link == 24))
            throw ReadError("it is AIX's variant of pcap: convert it with editcap -F pcapng");
        may_swap_lengths_ = minor_version < 4;
        const bool states_fcs = (link & 0x0400'0000) != 0;
        contents.interfaces.push_back({.link_type = canonical_link_type(link & 0xffff),
                                       .snap_length = word(&bytes[16]),
                                       .fcs_bytes = states_fcs ? (link >> 28) * 2 : 0});
        packet_limit_ = std::clamp(word(&bytes[16]), usual_packet_limit, max_block_size);
        return {.consumed = file_header_size};
    }

    /// Old variants have longer record headers under the same magic number: Nokia's and Red Hat 6.1's under
    /// the usual one, and SuSE 6.3's under the modified one. Only the place of the next records tells them
    /// apart.
    std::uint32_t find_header_size(std::span<const std::uint8_t> bytes) const {
        static constexpr std::array<std::uint32_t, 3> with_usual_magic{16, 20, 24};
        static constexpr std::array<std::uint32_t, 2> with_modified_magic{24, 28};
        using Sizes = std::span<const std::uint32_t>;
        const Sizes sizes = is_modified_ ? Sizes(with_modified_magic) : Sizes(with_usual_magic);
        if (tick_ == 1) return sizes.front();
        const auto found = std::ranges::find_if(
            sizes, [&](std::uint32_t size) { return count_sound_records(bytes, size).value_or(0) > 1; });
        return found != sizes.end() ? *found : sizes.front();
    }

    /// Of the first few. Nothing if one of them cannot be a record.
    std::optional<int> count_sound_records(std::span<const std::uint8_t> bytes,
                                           std::size_t header_size) const {
        constexpr int enough = 4;
        constexpr std::int64_t longest_pause_in_seconds = 366 * 86'400;
        int count = 0;
        for (std::size_t at = 0; count < enough && at + header_size <= bytes.size(); ++count) {
            const std::uint8_t* const header = &bytes[at];
            const auto [captured, wire_length] = lengths(header);
            if (word(header + 4) >= nanoseconds_per_second / tick_ || captured == 0 ||
                captured > wire_length || wire_length > packet_limit_ ||
                std::abs(std::int64_t{word(header)} - word(bytes.data())) > longest_pause_in_seconds)
                return std::nullopt;
            at += header_size + captured;
        }
        return count;
    }

    /// The captured length, and that on the wire.
    std::pair<std::uint32_t, std::uint32_t> lengths(const std::uint8_t* header) const {
        const std::uint32_t first = word(header + 8), second = word(header + 12);
        if (first > second && may_swap_lengths_) [[unlikely]]
            return {second, first};
        return {first, second};
    }

    Progress decode_records(std::span<const std::uint8_t> bytes, FileContents& contents) const {
        const std::size_t header_size = header_size_;
        const std::uint64_t tick = tick_;
        const std::uint32_t limit = packet_limit_;
        Progress progress{.needed = header_size};
        std::size_t at = 0;
        std::size_t count = 0;
        for (; count < max_batch_records && bytes.size() - at >= header_size; ++count) {
            const std::uint8_t* const header = bytes.data() + at;
            const auto [captured, wire_length] = lengths(header);
            if (captured > limit || (captured == 0 && wire_length == 0 && word(header) == 0)) [[unlikely]] {
                progress.damage =
                    fmt::format("a record claims {} bytes (the limits are 1 and {})", captured, limit);
                break;
            }
            if (captured > bytes.size() - at - header_size) {
                progress.needed = header_size + captured;
                break;
            }
            // Options, drops and interface are never set in this format, and so stay as they were made.
            Record& record = contents.records[count];
            record.data = {header + header_size, captured};
            record.time = bounded_time(word(header) * nanoseconds_per_second + word(header + 4) * tick);
            record.wire_length = wire_length;
            at += header_size + captured;
        }
        contents.record_count = count;
        progress.consumed = at;
        return progress;
    }

    /// Nanoseconds in one unit of a record's time.
    std::uint32_t tick_;
    bool is_modified_;
    /// Before version 2.4, the two lengths may stand in the other order.
    bool may_swap_lengths_ = false;
    std::uint32_t header_size_ = 0;
    std::uint32_t packet_limit_ = 0;
};

template <order Order>
std::unique_ptr<Decoder> make_decoder(std::span<const std::uint8_t, 4> bytes) {
    const auto magic = load<std::uint32_t, Order>(bytes.data());
    if (std::ranges::count(ixia_magics, magic) != 0)
        throw ReadError("it is Ixia's variant of pcap: convert it with editcap -F pcapng");
    if (magic != microsecond_magic && magic != nanosecond_magic && magic != modified_magic) return nullptr;
    return std::make_unique<PcapDecoder<Order>>(magic);
}

}  // namespace

std::unique_ptr<Decoder> make_pcap_decoder(std::span<const std::uint8_t, 4> magic) {
    if (auto decoder = make_decoder<order::little>(magic)) return decoder;
    return make_decoder<order::big>(magic);
}

}  // namespace rdmascope::capture
