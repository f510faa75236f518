#include "dissector/analysis/summaries/stored.hpp"

#include <libdeflate.h>
#include <boost/endian/conversion.hpp>

#include <memory>
#include <set>
#include <utility>

namespace rdmascope::analysis {
namespace {

using Bytes = std::vector<std::uint8_t>;

/// Each option is the magic word, one byte with the part's number, and a piece of the gzip data.
constexpr std::string_view magic = "rdmascope summary";
constexpr std::size_t part_header = magic.size() + 1;
/// An option's length has 16 bits.
constexpr std::size_t part_bytes = 65'000;
constexpr std::size_t most_json_bytes = 4 << 20;
/// Of each list. About so many connections fit into most_summary_bytes.
constexpr std::size_t most_listed = 2048;

Bytes compress(std::string_view text) {
    constexpr int level = 6;
    const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
        libdeflate_alloc_compressor(level), libdeflate_free_compressor);
    if (!compressor) throw std::bad_alloc();
    Bytes packed(libdeflate_gzip_compress_bound(compressor.get(), text.size()));
    packed.resize(
        libdeflate_gzip_compress(compressor.get(), text.data(), text.size(), packed.data(), packed.size()));
    return packed;
}

std::string decompress(const Bytes& packed) {
    // gzip ends with the length of its content.
    if (packed.size() < 4) throw BadSummary("it is cut off");
    const std::size_t length = boost::endian::load_little_u32(&packed[packed.size() - 4]);
    if (length > most_json_bytes) throw BadSummary("it is damaged, or too large");
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!decompressor) throw std::bad_alloc();
    std::string text(length, '\0');
    if (libdeflate_gzip_decompress(decompressor.get(), packed.data(), packed.size(), text.data(), length,
                                   nullptr) != LIBDEFLATE_SUCCESS) {
        throw BadSummary("it is damaged");
    }
    return text;
}

std::size_t count_troubles(const Summary& summary) {
    return std::ranges::count_if(summary.connections, &ConnectionSummary::is_troubled) +
           summary.hosts.size() + summary.handshakes.size() + summary.pauses.size() + summary.notices.size();
}

/// Keeps the `count` items of most worth, in their order.
template <class Item, class Worth>
void keep_best(std::vector<Item>& items, std::size_t count, Worth worth) {
    if (items.size() <= count) return;
    std::vector<const Item*> best;
    best.reserve(items.size());
    for (const Item& item : items) best.push_back(&item);
    std::ranges::stable_sort(best, std::greater(), [&](const Item* item) { return worth(*item); });
    best.resize(count);
    std::ranges::sort(best);
    std::vector<Item> kept;
    kept.reserve(count);
    for (const Item* item : best) kept.push_back(*item);
    items = std::move(kept);
}

void place_frames(StoredSummary& stored, const std::function<FrameNumber(FrameNumber)>& find_in_file) {
    std::set<FrameNumber> cited;
    stored.summary.renumber_frames([&](FrameNumber frame) { return *cited.insert(frame).first; });
    stored.places.clear();
    for (const FrameNumber frame : cited) {
        if (const FrameNumber in_file = find_in_file(frame)) stored.places.push_back({frame, in_file});
    }
}

OptionValues split(std::span<const std::uint8_t> packed) {
    OptionValues options;
    for (std::size_t at = 0; at < packed.size(); at += part_bytes) {
        const auto piece = packed.subspan(at, std::min(part_bytes, packed.size() - at));
        Bytes& option = options.emplace_back(part_header + piece.size());
        *std::ranges::copy(magic, option.begin()).out = static_cast<std::uint8_t>(at / part_bytes);
        std::ranges::copy(piece, option.begin() + part_header);
    }
    return options;
}

}  // namespace

void shorten(StoredSummary& stored, std::size_t count) {
    Summary& summary = stored.summary;
    const std::size_t connections = summary.connections.size(), troubles = count_troubles(summary);
    // That count is for the engine's limit on flows alone.
    const std::uint64_t evicted_flows = summary.totals.evicted_flows;
    summary.keep_connections(count);
    summary.totals.evicted_flows = evicted_flows;
    keep_best(summary.hosts, count, [](const HostSummary& one) { return one.unproven_icrcs.count; });
    // The rules for a job need all of its hosts or none. The gaps that are only for show go first.
    constexpr std::size_t recent_gaps_for_each_entry = 2;
    const std::size_t most_recent =
        count * recent_gaps_for_each_entry / std::max<std::size_t>(1, summary.turns.size());
    for (HostTurns& host : summary.turns) {
        if (host.recent.size() > most_recent)
            host.recent.erase(host.recent.begin(),
                              host.recent.end() - static_cast<std::ptrdiff_t>(most_recent));
    }
    if (summary.turns.size() > count) summary.turns.clear();
    keep_best(summary.pauses, count, [](const PauseSummary& one) { return one.paused.time_lost; });
    keep_best(summary.notices, count, [](const NoticeSummary& one) { return one.notices.count; });
    keep_best(summary.handshakes, count,
              [](const HandshakeSummary& one) { return std::pair(!one.answered, one.requests.time_lost); });
    stored.unlisted_connections +=
        std::exchange(summary.unlisted_connections, 0) + connections - summary.connections.size();
    stored.unlisted_troubles +=
        std::exchange(summary.unlisted_troubles, 0) + troubles - count_troubles(summary);
}

OptionValues pack_summary(StoredSummary stored, const std::function<FrameNumber(FrameNumber)>& find_in_file,
                          std::size_t most_bytes) {
    for (std::size_t count = most_listed; count != 0; count /= 2) {
        shorten(stored, count);
        place_frames(stored, find_in_file);
        const std::string text = summary_to_json(stored);
        if (text.size() > most_json_bytes) continue;
        const Bytes packed = compress(text);
        if (packed.size() <= std::min(most_bytes, most_summary_bytes)) return split(packed);
    }
    return {};
}

std::optional<std::size_t> summary_part(std::span<const std::uint8_t> option) {
    if (option.size() < part_header || !std::ranges::equal(option.first(magic.size()), magic))
        return std::nullopt;
    return option[magic.size()];
}

std::optional<StoredSummary> unpack_summary(const OptionValues& options) {
    Bytes packed;
    std::size_t parts = 0;
    for (const Bytes& option : options) {
        const std::optional<std::size_t> part = summary_part(option);
        if (!part) continue;
        if (*part != parts++) throw BadSummary("a part of it is missing");
        packed.insert(packed.end(), option.begin() + part_header, option.end());
    }
    if (parts == 0) return std::nullopt;
    return summary_from_json(decompress(packed));
}

}  // namespace rdmascope::analysis
