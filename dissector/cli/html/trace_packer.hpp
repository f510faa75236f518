// Traces as the journal stores them. New pages of a file cost more than packing, so most take one word.
#pragma once

#include <cstring>
#include <utility>
#include <vector>

#include "dissector/analysis/sequence/psn.hpp"
#include "dissector/cli/html/trace.hpp"

namespace rdmascope::cli {

/// Each entry builds on those before it, so one packer writes them all in turn, and another reads them.
class TracePacker {
public:
    using Word = std::uint64_t;
    static constexpr std::size_t longest_entry = 1 + sizeof(Trace) / sizeof(Word);

    /// Returns the end of the entry.
    [[gnu::always_inline]] inline Word* pack(const Trace& trace, Word* out);
    /// Returns the end of the entry. It calls visit(trace) if wants(flow), which must never change its
    /// answer.
    template <class Wants, class Visit>
    [[gnu::always_inline]] inline const Word* unpack(const Word* in, Wants&& wants, Visit&& visit);

private:
    /// So many bits of a word, from this one on.
    template <unsigned At, unsigned Bits>
    struct Field {
        static Word put(Word value) { return value << At; }
        static Word get(Word word) { return word >> At & ((Word{1} << Bits) - 1); }
        /// Zero if the value fits.
        static Word excess(Word value) { return value >> Bits; }
    };
    /// In each entry's first word. Only a whole entry can have flags.
    enum class Form : std::uint8_t { one_word, three_words, whole };
    using FormField = Field<0, 2>;
    using IsRequest = Field<2, 1>;
    using Frames = Field<3, 5>;

    /// The next packet of a flow that has a Recent.
    struct OneWord {
        using Slot = Field<8, 11>;
        using Time = Field<19, 16>;
        using PsnStep = Field<35, 7>;
        /// The new bytes of a request, or else the round trip.
        using Measure = Field<42, 22>;
    };
    /// Values that may be unknown, which is -1, are stored plus 1.
    struct ThreeWords {
        using Flow = Field<8, 28>;
        using Requester = Field<36, 28>;
        using Psn = Field<0, 24>;
        using RelativePsn = Field<24, 40>;
        using NewBytes = Field<0, 14>;
        using Time = Field<14, 25>;
        using RoundTrip = Field<39, 25>;
    };
    /// From a flow's latest entry of one or three words. Its requests and its responses have one each.
    struct Recent {
        std::int64_t relative_psn = 0;
        analysis::FlowId flow = 0;
        analysis::FlowId requester = 0;
        std::uint32_t psn = 0;
    };
    static constexpr std::size_t slots = 1 << 11;

    static Word slot_of(analysis::FlowId flow, bool is_request) {
        return (2 * Word{flow} + Word{is_request}) % slots;
    }
    Word* pack_longer(Trace trace, Word frames, Word time, Word* out);

    analysis::FrameNumber frame_ = 0;
    analysis::Nanoseconds time_ = 0;
    std::vector<Recent> recent_{slots};
};

inline TracePacker::Word* TracePacker::pack(const Trace& trace, Word* out) {
    const Word frames = trace.frame - std::exchange(frame_, trace.frame);
    const Word time = trace.time - std::exchange(time_, trace.time);
    const Word slot = slot_of(trace.flow, trace.is_request);
    Recent& recent = recent_[slot];
    const Word step = trace.relative_psn - recent.relative_psn;
    const Word measure = trace.is_request ? trace.new_bytes : trace.ack_rtt;
    const Word other_measure = trace.is_request ? trace.ack_rtt + 1 : trace.new_bytes;
    if (wire::rarely((trace.flags.bits() | other_measure | (trace.flow ^ recent.flow) |
                      (trace.requester ^ recent.requester) |
                      analysis::wrap(trace.psn - recent.psn - static_cast<analysis::Psn>(step)) |
                      Frames::excess(frames) | OneWord::Time::excess(time) | OneWord::PsnStep::excess(step) |
                      OneWord::Measure::excess(measure)) != 0))
        return pack_longer(trace, frames, time, out);
    recent.relative_psn = trace.relative_psn;
    recent.psn = trace.psn;
    *out = IsRequest::put(Word{trace.is_request}) | Frames::put(frames) | OneWord::Slot::put(slot) |
           OneWord::Time::put(time) | OneWord::PsnStep::put(step) | OneWord::Measure::put(measure);
    return out + 1;
}

[[gnu::noinline]] inline TracePacker::Word* TracePacker::pack_longer(Trace trace, Word frames, Word time,
                                                                     Word* out) {
    using Three = ThreeWords;
    const Word relative_psn = trace.relative_psn + 1, round_trip = trace.ack_rtt + 1;
    if ((trace.flags.bits() | Frames::excess(frames) | Three::Flow::excess(trace.flow) |
         Three::Requester::excess(trace.requester) | Three::RelativePsn::excess(relative_psn) |
         Three::NewBytes::excess(trace.new_bytes) | Three::Time::excess(time) |
         Three::RoundTrip::excess(round_trip)) != 0) {
        out[0] = FormField::put(static_cast<Word>(Form::whole));
        std::memcpy(out + 1, &trace, sizeof trace);
        return out + longest_entry;
    }
    recent_[slot_of(trace.flow, trace.is_request)] = {trace.relative_psn, trace.flow, trace.requester,
                                                      trace.psn};
    out[0] = FormField::put(static_cast<Word>(Form::three_words)) | IsRequest::put(Word{trace.is_request}) |
             Frames::put(frames) | Three::Flow::put(trace.flow) | Three::Requester::put(trace.requester);
    out[1] = Three::Psn::put(trace.psn) | Three::RelativePsn::put(relative_psn);
    out[2] =
        Three::NewBytes::put(trace.new_bytes) | Three::Time::put(time) | Three::RoundTrip::put(round_trip);
    return out + 3;
}

template <class Wants, class Visit>
inline const TracePacker::Word* TracePacker::unpack(const Word* in, Wants&& wants, Visit&& visit) {
    const auto form = static_cast<Form>(FormField::get(*in));
    Trace trace;
    if (wire::rarely(form == Form::whole)) {
        std::memcpy(static_cast<void*>(&trace), in + 1, sizeof trace);
        frame_ = trace.frame;
        time_ = trace.time;
        if (wants(trace.flow)) visit(trace);
        return in + longest_entry;
    }
    trace.frame = frame_ += Frames::get(*in);
    trace.is_request = IsRequest::get(*in) != 0;
    const auto tell = [&](const Recent& recent) {
        trace.time = time_;
        trace.relative_psn = recent.relative_psn;
        trace.flow = recent.flow;
        trace.requester = recent.requester;
        trace.psn = recent.psn;
        visit(trace);
    };
    if (form == Form::one_word) {
        time_ += static_cast<std::int64_t>(OneWord::Time::get(*in));
        Recent& recent = recent_[OneWord::Slot::get(*in)];
        if (!wants(recent.flow)) return in + 1;
        recent.relative_psn += static_cast<std::int64_t>(OneWord::PsnStep::get(*in));
        recent.psn = analysis::wrap(recent.psn + static_cast<analysis::Psn>(OneWord::PsnStep::get(*in)));
        const auto measure = static_cast<std::uint32_t>(OneWord::Measure::get(*in));
        trace.new_bytes = trace.is_request ? measure : 0;
        if (!trace.is_request) trace.ack_rtt = measure;
        tell(recent);
        return in + 1;
    }
    using Three = ThreeWords;
    time_ += static_cast<std::int64_t>(Three::Time::get(in[2]));
    const auto flow = static_cast<analysis::FlowId>(Three::Flow::get(in[0]));
    Recent& recent = recent_[slot_of(flow, trace.is_request)];
    recent = {static_cast<std::int64_t>(Three::RelativePsn::get(in[1])) - 1, flow,
              static_cast<analysis::FlowId>(Three::Requester::get(in[0])),
              static_cast<std::uint32_t>(Three::Psn::get(in[1]))};
    trace.new_bytes = Three::NewBytes::get(in[2]);
    trace.ack_rtt = static_cast<std::int64_t>(Three::RoundTrip::get(in[2])) - 1;
    if (wants(flow)) tell(recent);
    return in + 3;
}

}  // namespace rdmascope::cli
