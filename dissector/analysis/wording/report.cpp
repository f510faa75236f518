#include "dissector/analysis/wording/report.hpp"

#include <fmt/format.h>

#include <cctype>

#include "dissector/analysis/wording/units.hpp"

namespace rdmascope::analysis {
namespace {

std::string missed_packets(const Report& report) {
    if (report.missed_packets != 0) {
        return fmt::format("The PSNs show {} that the capture missed and the network delivered.",
                           format_count(report.missed_packets, "packet"));
    }
    const auto is_sample = [](const Finding& finding) {
        return finding.kind == FindingKind::capture_loss && !finding.streams.empty();
    };
    if (report.obstacle == Obstacle::sample || std::ranges::any_of(report.findings, is_sample))
        return "The PSNs show that the capture has only a sample of the packets.";
    if (report.obstacle) return "The PSNs cannot show whether the capture missed packets.";
    return "The PSNs show no packet that the capture missed.";
}

}  // namespace

std::string kind_title(FindingKind kind) {
    std::string title(name(kind));
    std::ranges::replace(title, '_', ' ');
    title.front() = static_cast<char>(std::toupper(title.front()));
    if (kind == FindingKind::mtu_black_hole) title = "MTU black hole";
    if (kind == FindingKind::one_sided_capture) title = "One-sided capture";
    if (kind == FindingKind::psn_mismatch) title = "PSN mismatch";
    return title;
}

std::string finding_title(const Finding& finding) {
    return fmt::format("{} ({}, {})", kind_title(finding.kind), name(finding.severity),
                       name(finding.confidence));
}

std::string finding_time(const Finding& finding) {
    if (!finding.when) return {};
    std::string start = format_time(finding.when->from);
    if (finding.when->length() == 0) return start;
    // The end's date and zone are mostly those of the start.
    const std::string end = format_time(finding.when->to);
    const std::size_t time_at = start.find(' ') + 1;
    const bool is_same_day = end.starts_with(start.substr(0, time_at));
    return fmt::format("{} to {}", start.substr(0, start.rfind(' ')),
                       is_same_day ? end.substr(time_at) : end);
}

std::string list_steps(const std::vector<CheckStep>& steps, std::string_view separator) {
    std::string text;
    for (std::size_t i = 0; i < steps.size(); ++i) {
        text += fmt::format("{0}{1}. On {2}, run:{3}{4}{3}{5}", i == 0 ? "" : separator, i + 1, steps[i].host,
                            separator, steps[i].command, steps[i].look_for);
    }
    return text;
}

std::string coverage(const Report& report, const Reading& reading) {
    std::string text = missed_packets(report);
    const std::optional<std::uint64_t> drops = reading.facts().reported_drops;
    text += drops ? fmt::format(" The capturing tool reported {}.", format_count(*drops, "drop"))
                  : " The file does not say whether the capturing tool dropped any.";
    if (reading.omitted_packets != 0) {
        text += fmt::format(" The recorder left out {} on purpose.",
                            format_count(reading.omitted_packets, "packet"));
    }
    return text;
}

std::string recorder_note(const RecorderFacts& recorder) {
    if (recorder.is_reduced)
        return fmt::format(
            "This report comes from {} of {}, so it cites no frames.{}",
            recorder.runs == 1 ? "a summary" : format_count(recorder.runs, "file") + " with summaries",
            format_count(recorder.packets, "packet"),
            recorder.unlisted_connections == 0 ? ""
                                               : " The summaries list only some of the healthy connections.");
    return fmt::format("This report comes from the recorder, which analysed {} over {}{}, with {}.{}",
                       format_count(recorder.packets, "packet"), format_duration(recorder.time.length()),
                       recorder.runs > 1 ? " in " + format_count(recorder.runs, "run") : "",
                       format_count(recorder.triggers, "trigger"),
                       recorder.is_finished
                           ? ""
                           : " It went on after that: its last file has the summary of the whole run.");
}

std::vector<std::string> limit_warnings(const Report& report, const Reading& reading,
                                        std::uint32_t max_flows) {
    std::vector<std::string> warnings;
    if (report.evicted_flows != 0) {
        warnings.push_back(fmt::format(
            "{} had to be forgotten to stay within the limit of {}; their packets count in the totals only",
            format_count(report.evicted_flows, "idle flow"), fmt::group_digits(max_flows)));
    }
    const RecorderFacts recorder = reading.recorder.value_or(RecorderFacts{});
    // A reduced summary leaves out healthy connections on purpose, and its note says so.
    if (recorder.unlisted_connections != 0 && (!recorder.is_reduced || recorder.unlisted_troubles != 0)) {
        warnings.push_back(
            fmt::format("the recorder's summary had no room for {}{}; their packets count in the totals only",
                        format_count(recorder.unlisted_connections, "more connection"),
                        recorder.unlisted_troubles == 0 ? ", all healthy" : ""));
    }
    if (recorder.unlisted_troubles != 0) {
        warnings.push_back(
            fmt::format("the recorder's summary has only the worst trouble: it lacks that of {} more "
                        "connections, hosts or ports",
                        fmt::group_digits(recorder.unlisted_troubles)));
    }
    return warnings;
}

std::string bad_summary_warning(const BadSummary& error) {
    return fmt::format("the recorder's summary is not used, because {}", error.what());
}

std::string changed_file_warning() {
    return "the packets are not those that the recorder wrote; its conclusions are kept, but not its frame "
           "numbers";
}

std::string undivided_summary_warning() {
    return "the recorder's summary is of the whole run, so --since and --until use only the packets in the "
           "files";
}

std::string unused_setting_warning(std::string_view setting) {
    return fmt::format("{} does not change what the recorder has concluded", setting);
}

std::string several_hosts_warning() {
    return "the files were read as one rotated capture, but they overlap in time or are of different hosts, "
           "so the findings may be wrong; for the captures of several hosts, run rdmascope job FILE...";
}

std::string uncovered_pipe_warning() {
    return "packets that no summary of the recorder covers were not analysed, because a pipe cannot be read "
           "again; save it to a file";
}

std::string restarted_numbers_warning() {
    return "no frames are cited, because tshark has restarted its frame numbers (-M, or a ring buffer)";
}

}  // namespace rdmascope::analysis
