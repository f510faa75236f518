#include "extcap/wireshark/toolbar.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <chrono>
#include <climits>
#include <utility>

#include "extcap/session/console.hpp"

namespace rdmascope::extcap {
namespace {

enum Control : std::uint8_t { received_count, dropped_count, trigger_button, log_button };

/// For reading and writing both, so that neither opening nor the other end's leaving can block or signal.
capture::Descriptor open_pipe(const std::string& path) {
    return capture::Descriptor(path.empty() ? -1 : open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
}

std::string_view overflow_advice(bool has_triggers) {
    return has_triggers
               ? "Wireshark cannot keep up with the windows around the triggers, so packets are dropped. "
                 "Choose rarer triggers or smaller windows."
               : "Wireshark cannot keep up with this link, so packets are dropped. Use trigger mode: in the "
                 "interface's options, choose events under Flight recorder. Every packet is then analysed, "
                 "and "
                 "only those around an event are shown. To keep all, record with `rdmadump -w FILE`.";
}

}  // namespace

std::string toolbar_declaration() {
    return fmt::format(
        "control {{number={}}}{{type=string}}{{display=Received}}{{tooltip=Packets that the adapter has "
        "delivered}}\n"
        "control {{number={}}}{{type=string}}{{display=Dropped}}{{tooltip=Packets that the capture has "
        "lost}}\n"
        "control {{number={}}}{{type=button}}{{display=Trigger now}}"
        "{{tooltip=Show the packets around this moment. Needs a trigger in the interface's options}}\n"
        "control {{number={}}}{{type=button}}{{role=logger}}{{display=Log}}{{tooltip=Link changes and "
        "warnings}}\n",
        +received_count, +dropped_count, +trigger_button, +log_button);
}

Toolbar::Toolbar(const Options& options)
    : has_triggers_(options.trigger.enabled),
      in_(open_pipe(options.control_in), trigger_button),
      out_(open_pipe(options.control_out)) {
    send(trigger_button, has_triggers_ ? ControlCommand::enable : ControlCommand::disable);
}

void Toolbar::send(std::uint8_t control, ControlCommand command, std::string_view payload) {
    if (!out_) return;
    // A write of up to PIPE_BUF bytes goes in whole or not at all.
    unsent_.push_back({control, command, std::string(payload.substr(0, PIPE_BUF - 6))});
    send_held();
}

void Toolbar::send_held() {
    if (!in_.initialized()) return;
    for (const ControlMessage& message : std::exchange(unsent_, {})) {
        const std::string bytes = encode_control(message);
        [[maybe_unused]] const ssize_t lost_if_full = write(out_.get(), bytes.data(), bytes.size());
    }
}

void Toolbar::wait_for_wireshark() {
    in_.start();
    if (in_.initialized(std::chrono::seconds(3))) send_held();
}

Bell* Toolbar::listen() {
    in_.start();
    return &in_.clicks();
}

void Toolbar::note(std::string_view line) {
    send(log_button, ControlCommand::add, fmt::format("{}\n", line));
}

void Toolbar::warn(std::string_view line) {
    note(line);
    send(0, ControlCommand::status_bar, line);
    complain(line);
}

void Toolbar::show_progress(const Statistics& statistics) {
    if (!in_.initialized()) return;
    send(received_count, ControlCommand::set, with_commas(statistics.feed.received));
    send(dropped_count, ControlCommand::set, dropped_text(statistics));
    if (statistics.feed.buffer_drops != 0 && out_ && !std::exchange(warned_of_overflow_, true)) {
        note(overflow_advice(has_triggers_));
        send(0, ControlCommand::warning, overflow_advice(has_triggers_));
    }
}

void Toolbar::show_summary(const Statistics& statistics) {
    wait_for_wireshark();
    const bool told_already = warned_of_overflow_;
    warned_of_overflow_ = true;
    show_progress(statistics);
    if (!statistics.live || statistics.known_drops() == 0) return;
    const std::string drops =
        fmt::format("packets dropped: {} ({}).", dropped_text(statistics), places_text(statistics));
    note(drops);
    // Wireshark shows standard error as a failure, so it is only for what has not been said in the toolbar.
    if (told_already) return;
    const bool overflowed = statistics.feed.buffer_drops + statistics.output_drops != 0;
    complain(overflowed ? fmt::format("{} {}", drops, overflow_advice(has_triggers_)) : drops);
}

}  // namespace rdmascope::extcap
