#include "dissector/cli/io/capture_summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "dissector/analysis/wording/headline.hpp"
#include "dissector/analysis/wording/units.hpp"
#include "dissector/wire/parser.hpp"

namespace rdmascope::cli {
namespace {

using analysis::format_count;
using analysis::Nanoseconds;

constexpr std::string_view snap_advice = "capture with -s 128, or -s 192 for a tunnel";

std::string describe_cut(const CaptureSummary& capture) {
    return fmt::format(
        "the snap length cut {} to {} bytes or fewer, before the end of the RDMA transport header; {}",
        format_count(capture.cut_packets, "packet"), capture.cut_length, snap_advice);
}

std::string describe_unsupported(std::uint32_t link_type, std::uint64_t packets) {
    if (static_cast<wire::LinkType>(link_type) == wire::LinkType::ipoib)
        return fmt::format("link type {} ({}) is IPoIB. {}", link_type, format_count(packets, "packet"),
                           analysis::ipoib_note);
    return fmt::format(
        "link type {} ({}) is not supported; Ethernet, Linux cooked, raw IP, ERF and InfiniBand are",
        link_type, format_count(packets, "packet"));
}

/// Rotated files may overlap a little, when several interfaces feed them; two captures of one event do so
/// mostly.
bool overlap(const FileSummary& earlier, const FileSummary& later) {
    if (!earlier.first_time || !later.first_time) return false;
    const Nanoseconds shorter =
        std::min(earlier.last_time - *earlier.first_time, later.last_time - *later.first_time);
    return earlier.last_time - *later.first_time > std::max<Nanoseconds>(shorter / 2, 0);
}

/// A ring that is started again overwrites its files one by one, and the rest stay from before.
std::optional<std::string> describe_mixed_runs(const std::vector<FileSummary>& files) {
    std::set<std::string> runs;
    const FileSummary* latest = nullptr;
    const FileSummary* first_of_later = nullptr;
    for (const FileSummary& file : files) {
        // A file that rdmadump has not rotated, or that is from a release that named no runs, is of another
        // run.
        if (file.host.empty() || (latest != nullptr && file.host != latest->host)) continue;
        if (runs.insert(file.run).second) first_of_later = &file;
        latest = &file;
    }
    if (runs.size() < 2) return std::nullopt;
    return fmt::format(
        "the files are from {} runs of rdmadump, and the last run begins with {}; nothing was captured "
        "between "
        "the runs, so read each run by itself",
        runs.size(), first_of_later->name);
}

}  // namespace

std::optional<Nanoseconds> CaptureSummary::first_time() const {
    std::optional<Nanoseconds> first;
    for (const FileSummary& file : files) {
        if (file.first_time) first = std::min(*file.first_time, first.value_or(*file.first_time));
    }
    return first;
}

std::optional<Nanoseconds> CaptureSummary::last_time() const {
    std::optional<Nanoseconds> last;
    for (const FileSummary& file : files) {
        if (file.first_time) last = std::max({file.last_time, *file.first_time, last.value_or(0)});
    }
    return last;
}

std::optional<Nanoseconds> CaptureSummary::duration() const {
    const auto first = first_time();
    const auto last = last_time();
    return first && last ? std::optional(*last - *first) : std::nullopt;
}

std::vector<std::string> CaptureSummary::warnings() const {
    std::vector<std::string> all;
    for (const FileSummary& file : files) {
        if (!file.warning.empty()) all.push_back(file.name + ": " + file.warning);
    }
    if (const auto earlier = std::ranges::adjacent_find(files, overlap); earlier != files.end()) {
        all.push_back(fmt::format(
            "{} and {} overlap in time but were read one after the other, so packets may seem repeated; join "
            "interfaces with mergecap, and use rdmascope compare for two capture points",
            earlier->name, std::next(earlier)->name));
    }
    if (std::optional<std::string> mixed = describe_mixed_runs(files)) all.push_back(std::move(*mixed));
    for (const auto& [link_type, count] : unsupported_packets)
        all.push_back(describe_unsupported(link_type, count));
    if (cut_packets != 0) all.push_back(describe_cut(*this));
    if (cut_extensions != 0) {
        all.push_back(fmt::format(
            "the snap length cut the AETH or RETH of {}, which hides NAKs and the length of READs; {}",
            format_count(cut_extensions, "packet"), snap_advice));
    }
    if (too_deep_packets != 0) {
        all.push_back(fmt::format("tunnels nest deeper than the limit of {} in {}, which were not analysed",
                                  wire::max_tunnel_depth, format_count(too_deep_packets, "packet")));
    }
    return all;
}

void CaptureSummary::refuse_if_unreadable() const {
    const std::string prefix = files.size() == 1 ? files.front().name + ": " : "";
    if (cut_packets != 0) throw std::runtime_error(prefix + describe_cut(*this));
    for (const auto& [link_type, count] : unsupported_packets) {
        if (count == packets) throw std::runtime_error(prefix + describe_unsupported(link_type, count));
    }
}

}  // namespace rdmascope::cli
