// Follows the gaps between one host's requests, and sums them up in a HostTurns.
#pragma once

#include <optional>

#include "dissector/analysis/pace/wire_load.hpp"
#include "dissector/analysis/summaries/boxed.hpp"
#include "dissector/analysis/summaries/host_turns.hpp"
#include "dissector/wire/nccl.hpp"

namespace rdmascope::analysis {

/// A packet within a message only moves a time and a count. All else is done where a message begins.
class TurnLog {
public:
    /// Before note_request(), for the first packet of a message that is sent for the first time.
    [[gnu::always_inline]] void begin_message(Nanoseconds now, FrameNumber frame, std::uint32_t bytes) {
        if (received_ != 0 && frame_ != 0) end_gap(now, frame, bytes);
        frame_ = frame;
    }
    [[gnu::always_inline]] void note_request(Nanoseconds now, std::uint32_t bytes) {
        last_request_ = now;
        received_before_gap_ = received_;
        sent_ += bytes;
    }
    /// The adapter sends it by itself, so it says nothing of the application.
    void note_read_data(std::uint32_t bytes) { sent_ += bytes; }

    /// Before note_input(), for the first packet of a message from the host of `sender`.
    [[gnu::always_inline]] void begin_input(Nanoseconds now, const TurnLog& sender, std::uint32_t bytes) {
        const Nanoseconds latest = std::max(last_input_, last_request_);
        const bool goes_on = now - latest <= latest - last_request_;
        // Multiplied, because the traffic of many hosts would make a branch go wrong half of the time.
        const auto held = static_cast<std::int64_t>(received_ - received_before_burst());
        byte_time_ =
            (byte_time_ * static_cast<int>(last_start_ >= last_request_) +
             static_cast<double>(held) * static_cast<double>(now - std::max(last_start_, last_request_))) *
            static_cast<int>(goes_on);
        has_several_senders_ = goes_on & (held != 0) & (has_several_senders_ | (last_sender_ != &sender));
        burst_from_ = goes_on ? burst_from_ : now;
        received_before_burst_ = goes_on ? received_before_burst_ : received_;
        last_sender_ = &sender;
        last_start_ = now;
        if (wire::has_size_of_clear_to_send(bytes)) {
            last_data_ = last_data();
            received_with_clearance_ = received_ + bytes;
        }
        // An empty message is input too.
        received_ += bytes == 0;
    }
    [[gnu::always_inline]] void note_input(Nanoseconds now, std::uint32_t bytes) {
        last_input_ = now;
        received_ += bytes;
    }

    /// Nothing for a host that does not both send and receive.
    std::optional<HostTurns> summary(const wire::Address& address, const WireLoad& wire,
                                     Nanoseconds now) const;

private:
    std::uint64_t received_before_burst() const {
        return std::max(received_before_burst_, received_before_gap_);
    }
    /// By bytes and not by times, which may be equal on a coarse clock.
    Nanoseconds last_data() const { return received_ == received_with_clearance_ ? last_data_ : last_input_; }
    Gap gap_until(Nanoseconds now, FrameNumber frame) const {
        const Nanoseconds latest = std::max(last_input_, last_request_);
        return {{last_request_, std::max(now, latest)},
                {std::max(burst_from_, last_request_), latest},
                received_ - received_before_gap_,
                received_ - received_before_burst(),
                frame};
    }
    void end_gap(Nanoseconds now, FrameNumber frame, std::uint32_t bytes);
    void add_to_sums(const Gap& gap, std::uint32_t octave, bool ends_with_clearance);

    Nanoseconds last_request_ = 0;
    Nanoseconds last_input_ = 0;
    /// Payload bytes so far, and as they stood when the gap and its last burst began.
    std::uint64_t sent_ = 0;
    std::uint64_t received_ = 0;
    std::uint64_t received_before_gap_ = 0;
    std::uint64_t received_before_burst_ = 0;
    Nanoseconds burst_from_ = 0;
    /// When the latest message of input began, and Hold::byte_time of the burst up to then.
    Nanoseconds last_start_ = 0;
    double byte_time_ = 0;
    /// `received_` just after the latest input of the size of a clear-to-send, and the time of the latest
    /// input of any other size before it.
    std::uint64_t received_with_clearance_ = 0;
    Nanoseconds last_data_ = 0;
    /// Of the latest message that it sent. 0 before the first.
    FrameNumber frame_ = 0;
    /// Only to compare with.
    const TurnLog* last_sender_ = nullptr;
    /// A bit for each octave that has so many gaps that a sample of them is enough.
    std::uint64_t sampled_octaves_ = 0;
    bool has_several_senders_ = false;
    /// The octave of the habit that takes most time, and where `recent` begins once it is full.
    std::uint8_t main_octave_ = 0;
    std::uint8_t oldest_recent_ = 0;
    Boxed<HostTurns> turns_;
    /// By octave, once one is sampled: the count and the length of its gaps, which stay exact.
    std::vector<std::pair<std::uint64_t, Nanoseconds>> exact_;
};

}  // namespace rdmascope::analysis
