#include "dissector/analysis/recorder_marks.hpp"

#include <charconv>
#include <utility>

#include "dissector/analysis/wording/units.hpp"

namespace rdmascope::analysis {
namespace {

constexpr std::string_view omission_prefix = "rdmadump: packets left out on purpose before this one: ";
constexpr std::string_view remark_prefix = "Flight recorder: ", remark_suffix = " left out on purpose";
constexpr std::string_view trigger_prefix = "rdmadump trigger: ", separator = ", ";
constexpr std::string_view elsewhere_suffix = " (not of this packet)";

}  // namespace

std::string omission_comment(std::uint64_t packets) {
    return std::string(omission_prefix) + std::to_string(packets);
}

std::optional<std::uint64_t> parse_omission_comment(std::string_view comment) {
    if (!comment.starts_with(omission_prefix)) return std::nullopt;
    std::uint64_t packets = 0;
    const auto parsed =
        std::from_chars(comment.data() + omission_prefix.size(), comment.data() + comment.size(), packets);
    return parsed.ec == std::errc{} ? std::optional(packets) : std::nullopt;
}

std::string trigger_comment(std::string_view cause) { return std::string(trigger_prefix).append(cause); }

std::string trigger_cause(const RecordedTrigger& trigger) {
    std::string text = trigger.fault ? std::string(fault_cause_prefix).append(name(*trigger.fault)) : "";
    for (const FlagDefinition& definition : flag_definitions) {
        if (trigger.flags.has(definition.flag))
            text.append(text.empty() ? "" : separator).append(definition.name);
    }
    return text;
}

std::string unplaced_fault_cause(FindingKind fault) {
    return trigger_cause({.fault = fault}).append(elsewhere_suffix);
}

std::string closing_remark(std::uint64_t triggers, std::uint64_t left_out) {
    return std::string(remark_prefix)
        .append(format_count(triggers, "trigger"))
        .append(separator)
        .append(format_count(left_out, "packet"))
        .append(remark_suffix);
}

std::uint64_t parse_closing_remark(std::string_view comment) {
    const std::size_t last_separator = comment.rfind(separator);
    if (!comment.starts_with(remark_prefix) || !comment.ends_with(remark_suffix) ||
        last_separator == std::string_view::npos)
        return 0;
    std::string count(comment.substr(last_separator + separator.size()));
    std::erase(count, ',');
    std::uint64_t packets = 0;
    std::from_chars(count.data(), count.data() + count.size(), packets);
    return packets;
}

void RecorderMarks::hand_over(Frame& frame) {
    const bool has_bth = frame.packet.content == wire::Content::transport;
    if (has_bth) frame.after_omission = std::exchange(waiting_.after_omission, false);
    if (has_bth || frame.packet.content == wire::Content::pause)
        frame.trigger = std::exchange(waiting_.trigger, std::nullopt);
}

std::uint64_t read_recorder_mark(std::string_view comment, Frame& frame) {
    if (const auto packets = parse_omission_comment(comment)) {
        frame.after_omission = true;
        return *packets;
    }
    if (!comment.starts_with(trigger_prefix)) return 0;
    RecordedTrigger& trigger = frame.trigger ? *frame.trigger : frame.trigger.emplace();
    if (comment.ends_with(elsewhere_suffix)) {
        // One that is of this packet says more.
        if (trigger.fault) return 0;
        trigger.is_fault_elsewhere = true;
        comment.remove_suffix(elsewhere_suffix.size());
    } else if (comment.find(fault_cause_prefix) != std::string_view::npos) {
        trigger.is_fault_elsewhere = false;
    }
    for (std::size_t at = trigger_prefix.size(); at < comment.size();) {
        const std::string_view word = comment.substr(at, comment.find(separator, at) - at);
        if (const auto flag = find_flag(word)) trigger.flags.set(*flag);
        if (word.starts_with(fault_cause_prefix))
            trigger.fault = find_finding_kind(word.substr(fault_cause_prefix.size()));
        at += word.size() + separator.size();
    }
    return 0;
}

}  // namespace rdmascope::analysis
