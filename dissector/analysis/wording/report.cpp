#include "dissector/analysis/wording/report.hpp"

#include <fmt/format.h>

#include <cctype>

#include "dissector/analysis/wording/units.hpp"

namespace rdmascope::analysis {
namespace {

std::string describe(Obstacle obstacle, const Reading& reading) {
    switch (obstacle) {
        case Obstacle::one_direction: return "the capture has only one direction of most of the traffic";
        case Obstacle::sample: return "the capture has only a sample of the packets";
        case Obstacle::unknown_opcodes: return "most packets have opcodes that the analysis does not know";
        case Obstacle::empty_selection: return "no connection in this capture matches --qp and --host";
        case Obstacle::omissions: break;
    }
    if (reading.packets == 0U && !reading.recorder && reading.omitted_packets != 0) {
        return fmt::format("no trigger fired, so the recorder kept none of {}",
                           format_count(reading.omitted_packets, "packet"));
    }
    return "this is a flight recording, and no summary covers the packets that it left out";
}

std::string_view remedy(Obstacle obstacle) {
    switch (obstacle) {
        case Obstacle::one_direction:
            return "Without both directions, loss and timeouts may go unnoticed. Capture both, on one of "
                   "the two hosts if you can.";
        case Obstacle::sample:
            return "Loss and timeouts do not show in a sample. Capture every packet, or run "
                   "rdmadump --trigger fault on one of the two hosts.";
        case Obstacle::unknown_opcodes:
            return "Vendor, reserved and RD opcodes are only counted. Loss and timeouts among them go "
                   "unnoticed.";
        case Obstacle::omissions:
            return "Faults, goodput and resent packets outside the windows are unknown. The recorder stores "
                   "its summary at the end of each file. It is missing if the recorder is still running, was "
                   "killed or is an older one, if tshark is reading live, or if another tool has copied the "
                   "packets.";
        case Obstacle::empty_selection: break;
    }
    return "Leave these options out to list the connections.";
}

std::string no_trigger_fired(const Reading& reading) {
    if (!reading.recorder || reading.recorder->triggers != 0 || reading.packets > 0U) return {};
    return fmt::format("No trigger fired: the recorder watched {} and kept none.",
                       format_count(reading.recorder->packets, "packet"));
}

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

std::string headline(const Report& report, const Reading& reading) {
    if (report.outcome == Outcome::problems) {
        const std::size_t problems = std::ranges::count_if(report.verdict, [](const Finding& finding) {
            return !finding.caused_by && finding.severity != Severity::info;
        });
        // A knock-on effect may be the only warning.
        return fmt::format("Found {}{}.", format_count(std::max<std::size_t>(problems, 1), "problem"),
                           problems > 1 ? ", the costliest first" : "");
    }
    if (report.obstacle) return fmt::format("Not judged: {}.", describe(*report.obstacle, reading));
    if (report.outcome == Outcome::no_rdma) {
        const std::uint64_t packets =
            reading.recorder ? reading.recorder->packets : reading.packets.value_or(0);
        return fmt::format("No RDMA traffic in this capture of {}.", format_count(packets, "packet"));
    }
    const std::string connections = format_count(report.connections.size(), "connection");
    if (!report.verdict.empty())
        return fmt::format("No harm to the traffic was found in {}, but note:", connections);
    return fmt::format("Healthy{}: no fault was found in {}.",
                       reading.has_warnings ? " as far as it could be read" : "", connections);
}

std::string headline_advice(const Report& report, const Reading& reading) {
    if (report.obstacle && report.outcome == Outcome::problems) {
        return fmt::format("There may be more: {}. {}", describe(*report.obstacle, reading),
                           remedy(*report.obstacle));
    }
    if (report.obstacle) return std::string(remedy(*report.obstacle));
    if (report.outcome != Outcome::no_rdma) return no_trigger_fired(reading);
    return "RDMA bypasses ordinary capture: the adapter sends and receives it without the kernel, so "
           "tcpdump and Wireshark do not see it on the network interface. Capture with rdmadump "
           "(rdmadump -D lists the ports) or on a mirror port. If RoCEv2 runs on another UDP port than "
           "4791, name it with --port.";
}

std::string table_headline(const Report& report, const Reading& reading) {
    if (report.outcome == Outcome::problems) return headline_advice(report, reading);
    if (report.obstacle) return headline(report, reading) + " " + headline_advice(report, reading);
    if (report.outcome == Outcome::no_rdma)
        return "There is no RDMA in this capture. RDMA bypasses ordinary capture: choose an rdma- interface.";
    if (!report.verdict.empty()) return headline(report, reading);
    const std::string all_clear =
        fmt::format("No trouble found in {}{}.", format_count(report.rdma_packets, "RDMA packet"),
                    reading.has_warnings ? ", as far as they could be read" : "");
    const std::string advice = no_trigger_fired(reading);
    return advice.empty() ? all_clear : all_clear + " " + advice;
}

std::string finding_title(const Finding& finding) {
    std::string kind(name(finding.kind));
    std::ranges::replace(kind, '_', ' ');
    kind.front() = static_cast<char>(std::toupper(kind.front()));
    if (finding.kind == FindingKind::mtu_black_hole) kind = "MTU black hole";
    if (finding.kind == FindingKind::one_sided_capture) kind = "One-sided capture";
    const Nanoseconds lost = finding.time_lost.value_or(0);
    return fmt::format("{} ({}, {}{})", kind, name(finding.severity), name(finding.confidence),
                       lost > 0 ? "; cost " + format_duration(lost) : "");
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
    if (recorder.unlisted_connections != 0) {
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

std::string unused_setting_warning(std::string_view setting) {
    return fmt::format("{} does not change what the recorder has concluded", setting);
}

std::string uncovered_pipe_warning() {
    return "packets that no summary of the recorder covers were not analysed, because a pipe cannot be read "
           "again; save it to a file";
}

std::string restarted_numbers_warning() {
    return "no frames are cited, because tshark has restarted its frame numbers (-M, or a ring buffer)";
}

}  // namespace rdmascope::analysis
