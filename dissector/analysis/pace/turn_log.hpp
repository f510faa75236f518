// Follows the gaps between one host's requests, and sums them up in a HostTurns.
#pragma once

#include <optional>

#include "dissector/analysis/pace/wire_load.hpp"
#include "dissector/analysis/summaries/boxed.hpp"
#include "dissector/analysis/summaries/host_turns.hpp"
#include "dissector/wire/nccl.hpp"

namespace rdmascope::analysis {

class TurnLog {
public:
    /// For each packet of a request. Only the first of a message, sent for the first time, `ends_gap`.
    [[gnu::always_inline]] void note_request(Nanoseconds now, FrameNumber frame, std::uint32_t bytes,
                                             bool ends_gap) {
        if (ends_gap && received_bytes_ != 0) end_gap(now, frame, bytes);
        last_request_ = last_input_ = last_data_ = burst_from_ = std::max(now, last_input_);
        frame_ = frame;
        gap_bytes_ = 0;
        sent_bytes_ += bytes;
    }
    /// The adapter sends it by itself, so it says nothing of the application.
    void note_read_data(std::uint32_t bytes) { sent_bytes_ += bytes; }
    /// For a packet from the host of `sender`.
    [[gnu::always_inline]] void note_input(Nanoseconds now, const TurnLog& sender, std::uint32_t bytes) {
        if (frame_ == 0) return;
        // An empty message is input too.
        bytes = std::max(bytes, 1U);
        const bool begins_burst = now - last_input_ > last_input_ - last_request_;
        const bool goes_on = gap_bytes_ != 0 && !begins_burst;
        burst_from_ = begins_burst ? now : burst_from_;
        burst_bytes_ = (goes_on ? burst_bytes_ : 0) + bytes;
        burst_delay_ =
            goes_on ? burst_delay_ + static_cast<double>(bytes) * static_cast<double>(now - burst_from_) : 0;
        has_several_senders_ = goes_on && (has_several_senders_ || last_sender_ != &sender);
        last_sender_ = &sender;
        last_input_ = std::max(now, last_input_);
        last_data_ = wire::has_size_of_clear_to_send(bytes) ? last_data_ : last_input_;
        gap_bytes_ += bytes;
        received_bytes_ += bytes;
    }

    /// Nothing for a host that does not both send and receive.
    std::optional<HostTurns> summary(const wire::Address& address, const WireLoad& wire,
                                     Nanoseconds now) const;

private:
    Gap gap_until(Nanoseconds now, FrameNumber frame) const {
        return {{last_request_, now},
                {burst_from_, last_input_},
                gap_bytes_,
                gap_bytes_ != 0 ? burst_bytes_ : 0,
                frame};
    }
    void end_gap(Nanoseconds now, FrameNumber frame, std::uint32_t bytes);

    /// Of the latest request. 0 before the first.
    FrameNumber frame_ = 0;
    Nanoseconds last_request_ = 0;
    Nanoseconds last_input_ = 0;
    Nanoseconds last_data_ = 0;
    Nanoseconds burst_from_ = 0;
    std::uint64_t gap_bytes_ = 0;
    std::uint64_t burst_bytes_ = 0;
    /// The sum, over the burst's bytes, of how long after its start each came.
    double burst_delay_ = 0;
    std::uint64_t sent_bytes_ = 0;
    std::uint64_t received_bytes_ = 0;
    /// Only to compare with.
    const TurnLog* last_sender_ = nullptr;
    bool has_several_senders_ = false;
    /// The octave of the habit that takes most time, and where `recent` begins once it is full.
    std::uint8_t main_octave_ = 0;
    std::uint8_t oldest_recent_ = 0;
    Boxed<HostTurns> turns_;
};

}  // namespace rdmascope::analysis
