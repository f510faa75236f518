#include "dissector/plugin/session.hpp"

#include <exception>
#include <utility>

namespace rdmascope::plugin {

Session::Session(analysis::Options options, bool check_icrc) : engine_(with_callback(std::move(options))) {
    first_parser_.check_icrc(check_icrc);
    later_parser_.check_icrc(false);
}

analysis::Options Session::with_callback(analysis::Options options) {
    options.tell_acknowledgements = true;
    options.on_event = [this](const analysis::Event& event) {
        if (event.as<analysis::event::Acknowledged>() != nullptr)
            frames_.acknowledge(event.context, event.frame);
    };
    return options;
}

bool Session::analyse(const analysis::Frame& frame) noexcept {
    if (failed_) return true;
    try {
        const bool is_request =
            frame.packet.content == wire::Content::transport && frame.packet.info.is_request();
        frames_.put(frame.number, engine_.analyse(frame), is_request);
    } catch (const std::exception&) {
        failed_ = true;
    }
    return !failed_;
}

void Session::add_reported_drops(std::uint64_t drops) {
    facts_.reported_drops = facts_.reported_drops.value_or(0) + drops;
}

std::optional<std::uint32_t> Session::stream_of(analysis::FlowId flow) const {
    return flow == 0 ? std::nullopt : engine_.stream_of(flow);
}

std::optional<std::uint32_t> Session::source_qp_of(analysis::FlowId flow) const {
    return flow == 0 ? std::nullopt : engine_.source_qp_of(flow);
}

}  // namespace rdmascope::plugin
