// Plays packets to the engine, with time counted in round trips so that one test covers fast and slow
// fabrics.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "dissector/analysis/engine.hpp"
#include "dissector/wire/parser.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/frames.hpp"

namespace rdmascope::testing {

using analysis::Flag;
using analysis::Nanoseconds;

inline constexpr Sender a;
inline const Sender b = a.peer();
/// An adapter's and Soft-RoCE's.
inline constexpr Nanoseconds fast_round_trip = 2'000, slow_round_trip = 2'000'000;

class Scene {
public:
    explicit Scene(Nanoseconds round_trip = fast_round_trip, analysis::Options options = {})
        : engine(std::move(options)), round_trip_(round_trip) {}

    /// Packets go back to back, but for a round trip wherever the direction changes.
    Scene& play(const std::vector<Draft>& drafts) {
        for (const Draft& draft : drafts) {
            if (std::exchange(last_source_, draft.source) != draft.source) wait(1);
            play(encode(draft), static_cast<wire::LinkType>(link_type(draft.fabric)));
        }
        return *this;
    }
    Scene& play(const Bytes& bytes, wire::LinkType link = wire::LinkType::ethernet) {
        analysis::Frame frame{.number = results_.size() + 1, .time = now_ += round_trip_ / 20};
        frame.after_omission = std::exchange(omit_, false);
        wire::Parser{}.parse(link, bytes, frame.packet);
        results_.push_back(engine.analyse(frame));
        return *this;
    }
    Scene& wait(Nanoseconds round_trips) {
        now_ += round_trips * round_trip_;
        return *this;
    }
    Scene& omit() {
        omit_ = true;
        return *this;
    }
    /// Ten acknowledged WRITEs up to `next_psn`, which show the pairing and the round trip. They are left
    /// out of the numbering of flags() and result().
    Scene& settle(std::uint32_t next_psn, const Sender& sender = a) {
        for (std::uint32_t i = 0; i < 10; ++i)
            play({sender.write(next_psn - 10 + i), sender.peer().ack(next_psn - 10 + i).msn(i + 1)});
        skipped_ = results_.size();
        return *this;
    }

    /// "2:psn_gap 3:nak_seq,lost_before_capture".
    std::string flags() const {
        std::string text;
        for (std::size_t number = 1; number + skipped_ <= results_.size(); ++number) {
            std::string names;
            for (const analysis::FlagDefinition& flag : analysis::flag_definitions) {
                if (result(number).flags.has(flag.flag))
                    names += (names.empty() ? "" : ",") + std::string(flag.name);
            }
            if (!names.empty()) text += (text.empty() ? "" : " ") + std::to_string(number) + ":" + names;
        }
        return text;
    }
    const analysis::Result& result(std::size_t number) const { return results_.at(skipped_ + number - 1); }
    analysis::FrameNumber frame(std::size_t number) const { return skipped_ + number; }

    /// "mtu_black_hole/warning/possible >network_loss/warning/proven".
    std::string verdict(const analysis::CaptureFacts& facts = {}) const {
        std::string text;
        for (const analysis::Finding& finding : engine.report(facts).verdict) {
            text.append(text.empty() ? "" : " ")
                .append(finding.caused_by ? ">" : "")
                .append(name(finding.kind));
            text.append("/").append(name(finding.severity)).append("/").append(name(finding.confidence));
        }
        return text;
    }
    /// All the words of the verdict's first entry.
    std::string story() const {
        const analysis::Finding first = engine.report().verdict.at(0);
        return first.summary + " Suspect: " + first.suspect + " Check: " + first.advice;
    }

    analysis::Engine engine;

private:
    Nanoseconds round_trip_;
    /// Not a round number, or the engine would take the clock for a coarse one.
    Nanoseconds now_ = 1'000'000'000'001;
    std::uint32_t last_source_ = 0;
    bool omit_ = false;
    std::size_t skipped_ = 0;
    std::vector<analysis::Result> results_;
};

/// An ACK after Scene::settle(), which has counted ten messages.
inline Draft ack(std::uint32_t psn, const Sender& responder = b) { return responder.ack(psn).msn(10); }
inline Draft nak(std::uint32_t psn, std::uint8_t code = 0, const Sender& responder = b) {
    return responder.nak(psn, code).msn(10);
}

}  // namespace rdmascope::testing
