// Plays packets to the engine, with time counted in round trips so that one test covers fast and slow
// fabrics.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "dissector/analysis/engine.hpp"
#include "dissector/analysis/recorder_marks.hpp"
#include "dissector/analysis/wording/report.hpp"
#include "dissector/wire/parser.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/frames.hpp"

namespace rdmascope::testing {

namespace event = analysis::event;
using analysis::Event;
using analysis::FindingKind;
using analysis::Flag;
using analysis::microsecond;
using analysis::millisecond;
using analysis::Nanoseconds;
using analysis::Report;
using analysis::second;

inline constexpr Sender a;
inline const Sender b = a.peer();
/// An adapter's and Soft-RoCE's.
inline constexpr Nanoseconds fast_round_trip = 2'000, slow_round_trip = 2'000'000;

/// A connection of its own between the same two hosts, for each n.
constexpr Sender nth_qp(std::uint32_t n) {
    return {.qpn = 0x100 + n, .peer_qpn = 0x8100 + n, .port = static_cast<std::uint16_t>(50000 + n)};
}

class Scene {
public:
    explicit Scene(Nanoseconds round_trip = fast_round_trip, analysis::Options options = {})
        : options_(std::move(options)), round_trip_(round_trip) {
        options_.on_event = [this](const Event& event) { events.push_back(event); };
        engine = analysis::Engine(options_);
    }
    Scene(const Scene&) = delete;
    Scene& operator=(const Scene&) = delete;

    /// Packets go back to back, but for a round trip wherever the direction changes.
    Scene& play(const std::vector<Draft>& drafts) {
        for (const Draft& draft : drafts) {
            if (std::exchange(last_source_, draft.source) != draft.source) wait(1);
            play(encode(draft), static_cast<wire::LinkType>(link_type(draft.fabric)));
        }
        return *this;
    }
    Scene& play(const Bytes& bytes, wire::LinkType link = wire::LinkType::ethernet) {
        return play_at(now_ + round_trip_ / 20, bytes, link);
    }
    Scene& play_at(Nanoseconds time, const Bytes& bytes, wire::LinkType link = wire::LinkType::ethernet) {
        now_ = time;
        analysis::Frame frame{
            .number = results_.size() + 1, .time = time - time % clock_tick, .link_speed = link_speed};
        for (const std::string& comment : std::exchange(comments_, {})) read_recorder_mark(comment, frame);
        wire::Parser{}.parse(link, bytes, frame.packet);
        results_.push_back(engine.analyse(frame));
        return *this;
    }
    Scene& wait(Nanoseconds round_trips) {
        now_ += round_trips * round_trip_;
        return *this;
    }
    /// Unlike wait(), it tells the engine.
    Scene& advance(Nanoseconds time) {
        engine.advance(now_ += time);
        return *this;
    }
    /// Puts a comment on the next frame.
    Scene& comment(std::string text) {
        comments_.push_back(std::move(text));
        return *this;
    }
    Scene& omit() { return comment(analysis::omission_comment(1000)); }
    /// Returns the summary so far, and goes on with a new engine.
    analysis::Summary cut() { return std::exchange(engine, analysis::Engine(options_)).summary(); }
    /// Ten acknowledged WRITEs up to `next_psn`, which show the pairing and the round trip. They are left
    /// out of the numbering of flags() and result().
    Scene& settle(std::uint32_t next_psn, const Sender& sender = a) {
        for (std::uint32_t i = 0; i < 10; ++i)
            play({sender.write(next_psn - 10 + i), sender.peer().ack(next_psn - 10 + i).msn(i + 1)});
        skipped_ = results_.size();
        return *this;
    }
    /// Loses PSN 100 before the capture point, and recovers.
    Scene& lose_one(const Sender& sender = a) {
        const Sender peer = sender.peer();
        return settle(100, sender)
            .play({sender.write(101), peer.nak(100).msn(10), sender.write(100), sender.write(101),
                   peer.ack(101).msn(12)});
    }
    Scene& retry(int rounds, const std::vector<Draft>& drafts) {
        for (int round = 0; round < rounds; ++round) wait(1000).play(drafts);
        return *this;
    }

    Nanoseconds now() const { return now_; }
    /// The events of one kind so far.
    template <class Kind>
    analysis::Events told() const {
        analysis::Events found;
        for (const Event& event : events) {
            if (event.as<Kind>() != nullptr) found.push_back(event);
        }
        return found;
    }
    /// The event of that kind, of which there must be just one.
    template <class Kind>
    Event only() const {
        const analysis::Events found = told<Kind>();
        REQUIRE(found.size() == 1);
        return found.front();
    }
    template <class Kind>
    Kind what() const {
        return std::get<Kind>(only<Kind>().what);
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
        return first.summary() + " Suspect: " + first.suspect +
               " Check: " + analysis::list_steps(first.steps, " ");
    }

    bool says(const std::string& words) const {
        UNSCOPED_INFO(story());
        return story().find(words) != std::string::npos;
    }

    analysis::Engine engine;
    analysis::Events events;
    /// These hold for the frames that follow.
    Nanoseconds clock_tick = 1;
    std::uint64_t link_speed = 0;

private:
    analysis::Options options_;
    Nanoseconds round_trip_;
    /// Not a round number, or the engine would take the clock for a coarse one.
    Nanoseconds now_ = 1'000'000'000'001;
    std::uint32_t last_source_ = 0;
    std::vector<std::string> comments_;
    std::size_t skipped_ = 0;
    std::vector<analysis::Result> results_;
};

inline std::string outcome(const Report& report) { return std::string(name(report.outcome)); }

/// An ACK after Scene::settle(), which has counted ten messages.
inline Draft ack(std::uint32_t psn, const Sender& responder = b) { return responder.ack(psn).msn(10); }
inline Draft nak(std::uint32_t psn, std::uint8_t code = 0, const Sender& responder = b) {
    return responder.nak(psn, code).msn(10);
}

}  // namespace rdmascope::testing
