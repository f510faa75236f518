#include "dissector/plugin/recording.hpp"

#include <deque>
#include <exception>

#include "dissector/analysis/wording/report.hpp"
#include "dissector/plugin/compat.hpp"

namespace rdmascope::plugin {
namespace {

using analysis::StoredSummary;

/// A file has one summary, unless several files were joined with cat.
constexpr std::size_t most_summaries = 64;
/// Two more than the largest summary has, so that one with too many shows as damaged.
constexpr std::size_t most_parts = 5;

struct ReadSummary {
    analysis::OptionValues parts;
    bool is_of_open_file = true;
};
std::deque<ReadSummary> read_summaries;

Boolean read_summary_part(wtap_block_t, Boolean, unsigned length, const std::uint8_t* value, int*, char**) {
    const std::optional<std::size_t> part = analysis::summary_part({value, length});
    if (!part) return true;
    try {
        if (*part == 0 || read_summaries.empty() || !read_summaries.back().is_of_open_file)
            read_summaries.emplace_back();
        analysis::OptionValues& parts = read_summaries.back().parts;
        if (parts.size() < most_parts) parts.emplace_back(value, value + length);
        if (read_summaries.size() > most_summaries) read_summaries.pop_front();
    } catch (const std::exception&) {
        // Out of memory. The findings then say that the recording has no summary.
        read_summaries.clear();
    }
    return true;
}

bool may_be_of(const StoredSummary& stored, const SeenFrames& seen, bool is_of_open_file) {
    if (seen.count == 0 || stored.file_packets == 0) return is_of_open_file;
    return stored.file_time.from <= seen.time.to && seen.time.from <= stored.file_time.to;
}

std::vector<StoredSummary> unpack_matching(const SeenFrames& seen, bool of_open_file,
                                           std::vector<std::string>& warnings) {
    std::vector<StoredSummary> matching;
    for (const ReadSummary& read : read_summaries) {
        if (read.is_of_open_file != of_open_file) continue;
        try {
            std::optional<StoredSummary> stored = analysis::unpack_summary(read.parts);
            if (!stored || !may_be_of(*stored, seen, of_open_file)) continue;
            if (std::ranges::find(matching, *stored) == matching.end())
                matching.push_back(std::move(*stored));
        } catch (const analysis::BadSummary& error) {
            if (of_open_file) warnings.push_back(analysis::bad_summary_warning(error));
        }
    }
    return matching;
}

bool covers(std::span<const StoredSummary> summaries, const SeenFrames& seen) {
    std::uint64_t packets = 0;
    bool has_first = false, has_last = false;
    for (const StoredSummary& stored : summaries) {
        packets += stored.file_packets;
        has_first |= stored.file_packets != 0 && stored.file_time.from <= seen.time.from;
        has_last |= stored.file_packets != 0 && stored.file_time.to >= seen.time.to;
    }
    return seen.count == 0 || (packets >= seen.count && has_first && has_last);
}

bool has_same_numbers(const StoredSummary& stored, const SeenFrames& seen) {
    return !seen.are_renumbered &&
           (seen.last_time == stored.file_time.to ? seen.last_number == stored.file_packets
                                                  : seen.last_number <= stored.file_packets);
}

}  // namespace

void register_summary_reader() {
    register_pcapng_option_handler(interface_statistics_block, analysis::summary_option_code,
                                   read_summary_part, nullptr, nullptr);
}

void doubt_summaries() {
    const auto is_new = [](const ReadSummary& read) { return read.is_of_open_file; };
    // Those of the file before the last are of no more use.
    if (std::ranges::any_of(read_summaries, is_new)) std::erase_if(read_summaries, std::not_fn(is_new));
    for (ReadSummary& read : read_summaries) read.is_of_open_file = false;
}

analysis::StoredRuns summaries_for(const SeenFrames& seen, std::vector<std::string>& warnings) {
    const bool has_new = !read_summaries.empty() && read_summaries.back().is_of_open_file;
    std::vector<StoredSummary> matching = unpack_matching(seen, has_new, warnings);
    analysis::StoredRuns runs;
    if (!covers(matching, seen)) return runs;
    const bool cites_frames = matching.size() == 1 && has_same_numbers(matching.front(), seen);
    for (StoredSummary& stored : matching)
        runs.add(std::move(stored), cites_frames ? std::optional<analysis::FrameNumber>(0) : std::nullopt);
    return runs;
}

}  // namespace rdmascope::plugin
