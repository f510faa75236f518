#include "extcap/anonymize/notes.hpp"

#include <regex>

#include "capture/format/counters.hpp"
#include "capture/format/section_comments.hpp"
#include "dissector/analysis/host/host_note.hpp"
#include "dissector/analysis/recorder_marks.hpp"
#include "dissector/analysis/summaries/stored.hpp"

namespace rdmascope::extcap {

namespace format = capture::format;

std::optional<std::string> safe_comment(std::string_view comment, Pseudonyms& pseudonyms) {
    using format::section_comment::host;
    if (comment.starts_with(host))
        return format::make_comment(host,
                                    pseudonyms.of_name("host", std::string(comment.substr(host.size()))));
    if (const auto counters = format::parse_counters_comment(comment))
        return format::counters_comment(*counters);
    if (const auto packets = analysis::parse_omission_comment(comment))
        return analysis::omission_comment(*packets);
    if (analysis::Frame marked; read_recorder_mark(comment, marked), marked.trigger) {
        const analysis::RecordedTrigger& trigger = *marked.trigger;
        const std::string cause = trigger.fault && trigger.is_fault_elsewhere
                                      ? unplaced_fault_cause(*trigger.fault)
                                      : trigger_cause(trigger);
        return analysis::trigger_comment(cause.empty() ? "a signal or a counter" : cause);
    }
    // Of these only the part that matches is kept. For `rdmascope annotate`, that is the name of the flag or
    // the finding.
    static const std::regex harmless(
        "Run: [0-9a-f]{8}|Dropped at the output: \\d+"
        "|Flight recorder: [\\d,]+ triggers?, [\\d,]+ packets? left out on purpose"
        "|Drops since the capture began: adapter ring (\\d+|unknown)( \\([a-z' ,]+\\))?(, [a-z ]+ \\d+)*"
        "|rdmascope: [A-Za-z -]+ (\\[[a-z_]+\\]|\\([a-z]+, [a-z]+\\))");
    // The library's matching recurses with the length.
    constexpr std::size_t longest = 200;
    const std::string start(comment.substr(0, longest));
    std::smatch match;
    if (!std::regex_search(start, match, harmless, std::regex_constants::match_continuous))
        return std::nullopt;
    return match.str();
}

void scrub_interface(format::InterfaceDescription& description, Pseudonyms& pseudonyms) {
    description.name = pseudonyms.of_name("port", description.name);
    description.description.clear();
    description.filter.clear();
}

std::vector<format::Buffer> scrub_host_notes(const std::vector<format::Buffer>& notes,
                                             Pseudonyms& pseudonyms) {
    std::vector<format::Buffer> scrubbed;
    for (const format::Buffer& packed : notes) {
        std::optional<analysis::HostNote> note = analysis::unpack_note(packed);
        if (!note) continue;
        note->port = pseudonyms.of_name("port", note->port);
        for (analysis::PortAddress& entry : note->addresses) {
            entry.address = pseudonyms.of(entry.address);
            entry.netdev = pseudonyms.of_name("netdev", entry.netdev);
        }
        // A kernel module says what the QP is for. Processes and pods say who the user is.
        std::erase_if(note->holdings, [](const analysis::Holding& one) { return one.owner.module.empty(); });
        for (analysis::Holding& holding : note->holdings) holding.owner = {.module = holding.owner.module};
        std::ranges::move(pack_note(*note), std::back_inserter(scrubbed));
    }
    return scrubbed;
}

std::vector<format::Buffer> scrub_summary(const std::vector<format::Buffer>& parts, std::size_t room,
                                          Pseudonyms& pseudonyms) try {
    const std::optional<analysis::StoredSummary> stored = analysis::unpack_summary(parts);
    if (!stored) return {};
    const auto find_in_file = [&](analysis::FrameNumber frame) -> analysis::FrameNumber {
        const auto found = std::ranges::find(stored->places, frame, &analysis::FramePlace::in_run);
        return found != stored->places.end() ? found->in_file : 0;
    };
    return pack_summary(with_other_addresses(
                            *stored, [&](const wire::Address& address) { return pseudonyms.of(address); },
                            [&](std::span<std::uint8_t> mac) { pseudonyms.replace_mac(mac); }),
                        find_in_file, room);
} catch (const analysis::BadSummary&) {
    return {};
}

}  // namespace rdmascope::extcap
