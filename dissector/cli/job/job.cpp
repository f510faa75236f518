#include "dissector/cli/job/job.hpp"

#include <future>
#include <random>

#include "capture/format/encoder.hpp"
#include "capture/format/section_comments.hpp"
#include "dissector/analysis/job/points.hpp"
#include "dissector/analysis/wording/printable.hpp"

namespace rdmascope::cli {
namespace {

/// Below this, a file is read faster than threads for it are started. So several such are read at once.
constexpr std::uint64_t small_file = 1 << 20;

struct Point {
    Diagnosis diagnosis;
    analysis::Summary summary;
};

std::vector<Point> read_points(std::span<const InputFile> files, const Options& options) {
    std::vector<Point> points(files.size());
    const bool are_small =
        std::ranges::all_of(files, [](const InputFile& file) { return file.size && file.size < small_file; });
    const std::size_t readers = are_small ? std::min<std::size_t>(options.threads, files.size()) : 1;
    Options own = options;
    if (are_small) own.threads = 1;
    const auto read_share = [&](std::size_t first) {
        for (std::size_t i = first; i < files.size(); i += readers) {
            points[i].summary = summarise(files.subspan(i, 1), own, points[i].diagnosis);
            points[i].diagnosis.capture.files.front().recorder_summaries = {};
        }
    };
    std::vector<std::future<void>> others;
    for (std::size_t first = 1; first < readers; ++first)
        others.push_back(std::async(std::launch::async, read_share, first));
    read_share(0);
    for (std::future<void>& other : others) other.get();
    return points;
}

/// A sum is known if all its parts are, or if it is not 0.
std::optional<std::uint64_t> sum_of_drops(const std::vector<Point>& points) {
    std::uint64_t sum = 0;
    bool knows_all = true;
    for (const Point& point : points) {
        const std::optional<std::uint64_t> drops = point.diagnosis.reading.facts().reported_drops;
        sum += drops.value_or(0);
        knows_all &= drops.has_value();
    }
    return knows_all || sum != 0 ? std::optional(sum) : std::nullopt;
}

void add_recorder(const analysis::RecorderFacts& own, analysis::Reading& reading) {
    if (!reading.recorder) reading.recorder = {.time = own.time, .is_reduced = true};
    analysis::RecorderFacts& all = *reading.recorder;
    all.runs += own.runs;
    all.packets += own.packets;
    all.rdma_packets += own.rdma_packets;
    all.triggers += own.triggers;
    all.time = {std::min(all.time.from, own.time.from), std::max(all.time.to, own.time.to)};
    all.is_finished &= own.is_finished;
    all.is_reduced &= own.is_reduced;
    all.unlisted_connections += own.unlisted_connections;
    all.unlisted_troubles += own.unlisted_troubles;
}

}  // namespace

Diagnosis diagnose_job(std::span<const InputFile> files, const Options& options) {
    std::vector<Point> points = read_points(files, options);
    Diagnosis all{.is_job = true};
    std::vector<analysis::CapturePointSummary> summaries;
    analysis::FrameNumber frames = 0;
    bool has_unseen_omissions = false;
    for (Point& point : points) {
        Diagnosis& own = point.diagnosis;
        FileSummary& file = all.capture.files.emplace_back(std::move(own.capture.files.front()));
        file.frames_before = std::exchange(frames, frames + file.frames);
        point.summary.renumber_frames(
            [&](analysis::FrameNumber frame) { return frame + file.frames_before; });
        summaries.push_back(
            {analysis::printable(file.host.empty() ? file.name : file.host), std::move(point.summary)});
        all.capture.host_log.merge(std::move(own.capture.host_log));
        all.capture.packets += own.capture.packets;
        all.capture.omitted_packets += own.capture.omitted_packets;
        all.rdma_packets += own.rdma_packets;
        has_unseen_omissions |= own.reading.facts().has_unseen_omissions;
        if (own.reading.recorder) add_recorder(*own.reading.recorder, all.reading);
        if (summaries.back().summary.totals.rdma_packets == 0)
            own.warnings.emplace_back("it has no RDMA packet");
        for (const std::string& warning : own.warnings)
            all.warnings.push_back(warning.starts_with(file.name) ? warning : file.name + ": " + warning);
    }
    all.reading.packets = all.capture.packets;
    all.reading.omitted_packets = all.capture.omitted_packets;
    all.reading.reported_drops = all.capture.reported_drops = sum_of_drops(points);
    if (all.reading.recorder) {
        all.reading.recorder->reported_drops = all.reading.reported_drops;
        all.reading.recorder->has_unseen_omissions = has_unseen_omissions;
    }
    conclude(analysis::merge_points(std::move(summaries)), options, all);
    return all;
}

bool is_summary_file(const std::filesystem::path& path) {
    std::error_code missing;
    if (!std::filesystem::is_regular_file(path, missing)) return false;
    try {
        capture::Reader reader(path);
        while (reader.next()) {
            if (reader.frames() != 0) return false;
        }
        // A recording in which no trigger fired has no packets either.
        return reader.frames() == 0 && reader.summaries().size() == 1 &&
               analysis::unpack_summary(reader.summaries().front().parts)
                   .value_or(analysis::StoredSummary{})
                   .is_reduced;
    } catch (const capture::ReadError&) {
        return false;
    } catch (const analysis::BadSummary&) {
        return false;
    }
}

std::vector<std::string> write_summary(std::span<const InputFile> files, const Options& options,
                                       Output& out) {
    namespace format = capture::format;
    Diagnosis diagnosis;
    analysis::StoredSummary stored{
        .summary = summarise(files, options, diagnosis), .run = std::random_device()(), .ends_run = true};
    const analysis::Reading& reading = diagnosis.reading;
    const analysis::RecorderFacts recorder = reading.recorder.value_or(analysis::RecorderFacts{});
    stored.seen_packets = std::max(recorder.packets, diagnosis.capture.packets);
    stored.reported_drops = reading.facts().reported_drops;
    stored.has_unseen_omissions = reading.facts().has_unseen_omissions;
    stored.unlisted_connections = recorder.unlisted_connections;
    stored.unlisted_troubles = recorder.unlisted_troubles;
    const analysis::Interval time = stored.summary.totals.time;
    analysis::reduce(stored);

    format::SectionDescription section{
        .application = "rdmascope " RDMASCOPE_VERSION,
        .comments = {"A capture's summary for rdmascope job. It has no packets."}};
    if (!diagnosis.capture.host.empty())
        section.comments.push_back(
            format::make_comment(format::section_comment::host, diagnosis.capture.host));
    const format::InterfaceStatistics statistics{
        .start_time = time.from,
        .end_time = time.to,
        .summary_parts = analysis::pack_summary(std::move(stored), [](analysis::FrameNumber) { return 0; })};
    format::Buffer bytes;
    format::append_section_header(bytes, section);
    format::append_interface(bytes, {});
    format::append_statistics(bytes, statistics);
    out.write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    return diagnosis.warnings;
}

}  // namespace rdmascope::cli
