#include "extcap/wireshark/control_listener.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <climits>
#include <system_error>
#include <utility>

#include "capture/system/time.hpp"
#include "extcap/wireshark/control.hpp"

namespace rdmascope::extcap {

ControlListener::ControlListener(capture::Descriptor pipe, std::uint8_t button)
    : pipe_(std::move(pipe)), stop_(eventfd(0, EFD_CLOEXEC)), button_(button) {
    if (!stop_) throw std::system_error(errno, std::generic_category(), "cannot listen to the toolbar");
}

ControlListener::~ControlListener() {
    eventfd_write(stop_.get(), 1);
    if (thread_.joinable()) thread_.join();
}

void ControlListener::start() {
    if (pipe_ && !thread_.joinable()) thread_ = std::thread([this] { listen(); });
}

bool ControlListener::initialized(std::chrono::seconds patience) const {
    return !pipe_ || initialized_.wait_for(patience) == std::future_status::ready;
}

void ControlListener::listen() {
    std::string received;
    std::array<char, PIPE_BUF> bytes;
    bool greeted = false;
    for (;;) {
        std::array<pollfd, 2> waits{{{pipe_.get(), POLLIN, 0}, {stop_.get(), POLLIN, 0}}};
        poll(waits.data(), waits.size(), -1);
        if (waits[1].revents != 0) return;
        const std::int64_t time = capture::system_time();
        const ssize_t count = read(pipe_.get(), bytes.data(), bytes.size());
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
        if (count <= 0) return;
        received.append(bytes.data(), count);
        for (ParsedControl parsed; (parsed = parse_control(received)).consumed != 0;
             received.erase(0, parsed.consumed)) {
            if (!parsed.message) continue;
            const ControlMessage& message = *parsed.message;
            if (message.command == ControlCommand::initialized && !std::exchange(greeted, true))
                initialize_.set_value();
            if (message.command == ControlCommand::set && message.control == button_) clicks_.ring(time);
        }
    }
}

}  // namespace rdmascope::extcap
