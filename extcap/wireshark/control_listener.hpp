// Reads what Wireshark's toolbar sends. It has a thread of its own, so that it knows the time of a click.
#pragma once

#include <chrono>
#include <future>
#include <thread>

#include "capture/system/descriptor.hpp"
#include "extcap/select/bell.hpp"

namespace rdmascope::extcap {

class ControlListener {
public:
    /// `pipe` may be closed: then nothing comes. `button` is the number of the control that rings clicks().
    ControlListener(capture::Descriptor pipe, std::uint8_t button);
    ControlListener(const ControlListener&) = delete;
    ControlListener& operator=(const ControlListener&) = delete;
    ~ControlListener();

    /// The thread gets the caller's CPUs and capabilities. A second call does nothing.
    void start();
    /// Whether Wireshark has set the toolbar up. Waits up to `patience` for that. True without a pipe.
    bool initialized(std::chrono::seconds patience = {}) const;
    Bell& clicks() { return clicks_; }

private:
    void listen();

    capture::Descriptor pipe_;
    /// An eventfd that ends the thread.
    capture::Descriptor stop_;
    std::uint8_t button_;
    Bell clicks_;
    std::promise<void> initialize_;
    std::future<void> initialized_ = initialize_.get_future();
    std::thread thread_;
};

}  // namespace rdmascope::extcap
