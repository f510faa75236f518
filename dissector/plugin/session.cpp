#include "dissector/plugin/session.hpp"

#include <exception>
#include <utility>

#include "dissector/analysis/wording/host.hpp"
#include "dissector/analysis/wording/report.hpp"
#include "dissector/plugin/host_notes.hpp"

namespace rdmascope::plugin {
namespace {

/// The preferences that differ from what the recorder uses.
std::vector<std::string> changed_settings(const analysis::Options& options, bool checks_icrc) {
    std::vector<std::string> names;
    if (options.path_mtu) names.emplace_back("rdma.path_mtu");
    if (options.stall_threshold != analysis::Options{}.stall_threshold)
        names.emplace_back("rdma.stall_threshold");
    if (options.slow_command != analysis::Options{}.slow_command) names.emplace_back("rdma.slow_command");
    if (!checks_icrc) names.emplace_back("rdma.check_icrc");
    return names;
}

}  // namespace

Session::Session(analysis::Options options, bool check_icrc)
    : unused_settings_(changed_settings(options, check_icrc)), engine_(with_callback(std::move(options))) {
    first_parser_.check_icrc(check_icrc);
    later_parser_.check_icrc(false);
}

analysis::Options Session::with_callback(analysis::Options options) {
    options.tell_acknowledgements = true;
    options.on_event = [this](const analysis::Event& event) {
        if (event.as<analysis::event::Acknowledged>() != nullptr && arrival_of(event.context) != 0)
            frames_.acknowledge(arrival_of(event.context), arrival_of(event.frame));
        if (const auto* sent = event.as<analysis::event::CommandSent>())
            commands_.put(arrival_of(event.frame), *sent);
        if (const auto* command = event.as<analysis::event::Command>();
            command != nullptr && event.frame != 0)
            commands_.put(arrival_of(event.context), arrival_of(event.frame), *command);
    };
    return options;
}

bool Session::analyse(analysis::Frame& frame) noexcept {
    if (failed_) return true;
    try {
        const bool is_request =
            frame.packet.content == wire::Content::transport && frame.packet.info.is_request();
        marks_.put_on(frame);
        count(frame);
        analysis::Result result = pass_to_engine(frame);
        for (analysis::FrameNumber* link :
             {&result.acks_frame, &result.original_frame, &result.nak_for_frame})
            *link = arrival_of(*link);
        highest_flow_ = std::max(highest_flow_, result.flow);
        frames_.put(arrival_of(frame.number), result, is_request);
    } catch (const std::exception&) {
        failed_ = true;
    }
    return !failed_;
}

bool Session::observe(analysis::Frame& frame) noexcept {
    if (failed_) return true;
    try {
        if (frame.packet.content == wire::Content::other) {
            pass_to_engine(frame);
        } else {
            numbers_.arrive(frame.number);
        }
    } catch (const std::exception&) {
        failed_ = true;
    }
    return !failed_;
}

analysis::Result Session::pass_to_engine(analysis::Frame& frame) {
    frame.number = numbered_before_ + numbers_.arrive(frame.number);
    if (frame.packet.stamp.time != 0) frame.time = switch_clock_.time_of(frame.packet.stamp, frame.time);
    return engine_.analyse(frame);
}

void Session::count(const analysis::Frame& frame) {
    if (seen_.count++ == 0) seen_.time = {frame.time, frame.time};
    seen_.time = {std::min(seen_.time.from, frame.time), std::max(seen_.time.to, frame.time)};
    seen_.last_number = frame.number;
    seen_.last_time = frame.time;
}

void Session::restart_numbers() {
    numbered_before_ += std::exchange(numbers_, {}).last_arrival();
    seen_.are_renumbered = true;
    frames_ = {};
    commands_ = {};
}

void Session::add_reported_drops(std::uint64_t drops) {
    reported_drops_ = reported_drops_.value_or(0) + drops;
}

Diagnosis Session::diagnose() const {
    Diagnosis diagnosis{
        .reading = {.omitted_packets = marks_.omitted_packets(), .reported_drops = reported_drops_}};
    std::vector<std::string>& warnings = diagnosis.warnings;
    analysis::Summary summary = engine_.summary();
    SeenFrames seen = seen_;
    if (numbers_.has_gaps()) {
        seen.are_renumbered = true;
        summary.renumber_frames(
            [&](analysis::FrameNumber frame) { return numbers_.number_of(arrival_of(frame)); });
    }
    if (const analysis::StoredRuns runs = summaries_for(seen, warnings); !runs.empty()) {
        summary = runs.combine(summary);
        diagnosis.reading.recorder = runs.facts();
        for (const std::string& name : unused_settings_)
            warnings.push_back(analysis::unused_setting_warning(name));
    }
    if (numbered_before_ != 0) summary.renumber_frames([](analysis::FrameNumber) { return 0; });
    diagnosis.report = make_report(std::move(summary), diagnosis.reading.facts());
    name_owners(diagnosis.report, host_log());
    const std::vector<const analysis::PortLog*> ports = host_log().ports_during(seen_.time);
    for (const auto& lines :
         {describe_addresses(ports, diagnosis.report), describe_link_changes(ports), describe_rises(ports)})
        diagnosis.host_remarks.insert(diagnosis.host_remarks.end(), lines.begin(), lines.end());
    for (std::string& warning :
         limit_warnings(diagnosis.report, diagnosis.reading, analysis::Options{}.max_flows))
        warnings.push_back(std::move(warning));
    diagnosis.reading.has_warnings = failed_ || !warnings.empty();
    if (numbered_before_ != 0 && !diagnosis.report.verdict.empty())
        warnings.push_back(analysis::restarted_numbers_warning());
    return diagnosis;
}

std::optional<FrameAnalysis> Session::analysis_of(std::uint32_t frame) const {
    std::optional<FrameAnalysis> found = frames_.find(numbers_.arrival_of(frame));
    if (!found || !numbers_.has_gaps()) return found;
    for (analysis::FrameNumber* link : {&found->acks_frame, &found->original_frame, &found->nak_for_frame})
        *link = numbers_.number_of(*link);
    found->acked_in = numbers_.number_of(found->acked_in);
    return found;
}

std::optional<std::uint32_t> Session::stream_of_frame(std::uint32_t frame) const {
    const auto found = frames_.find(numbers_.arrival_of(frame));
    return found ? stream_of(found->flow) : std::nullopt;
}

std::uint32_t Session::stream_count() const {
    std::uint32_t count = 0;
    for (analysis::FlowId flow = 1; flow <= highest_flow_; ++flow) {
        if (const auto stream = stream_of(flow)) count = std::max(count, *stream + 1);
    }
    return count;
}

std::optional<std::uint32_t> Session::stream_of(analysis::FlowId flow) const {
    return flow == 0 ? std::nullopt : engine_.stream_of(flow);
}

std::optional<std::uint32_t> Session::source_qp_of(analysis::FlowId flow) const {
    return flow == 0 ? std::nullopt : engine_.source_qp_of(flow);
}

}  // namespace rdmascope::plugin
