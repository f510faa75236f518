// The words for each kind of facts, and the names that they share.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dissector/analysis/wording/findings.hpp"
#include "dissector/analysis/wording/units.hpp"

namespace rdmascope::analysis {

/// The names of an observation's two ends, and of its place.
struct Names {
    Names(const Observation& observed, const Conclusion& conclusion, std::string_view capture_host);

    const Observation& observation;
    /// "192.0.2.1".
    std::string sending_host;
    std::string receiving_host;
    /// "192.0.2.1 QP 0x2d", with the IPoIB address if there is one.
    std::string sending_qp;
    std::string receiving_qp;
    /// "the capture point", with its host if the file names one.
    std::string capture_point;
    /// That host, or a few words in its place.
    std::string capturing_host;
    /// "the path between the capture point and 192.0.2.2, including that host's adapter".
    std::string stretch;
    /// The host at that end of it.
    std::string host_at_place;
    bool on_ethernet;
    /// The cause is known and told elsewhere, so the words need not guess at it.
    bool is_explained;
};

/// Collects the sentences of a summary.
class Paragraph {
public:
    template <class... Values>
    Paragraph& say(fmt::format_string<Values...> format, Values&&... values) {
        return add(fmt::format(format, std::forward<Values>(values)...));
    }
    /// An empty text adds nothing.
    Paragraph& add(std::string_view sentences) {
        if (!text_.empty() && !sentences.empty()) text_ += ' ';
        text_ += sentences;
        return *this;
    }
    operator std::string() const { return text_; }

private:
    std::string text_;
};

// path.cpp
Words word(const facts::Loss& loss, const Names& names);
Words word(const facts::UnreliableLoss& loss, const Names& names);
Words word(const facts::Corruption& corruption, const Names& names);
Words word(const facts::Reordering& reordering, const Names& names);
Words word(const facts::Duplication& duplication, const Names& names);

// congestion.cpp
Words word(const facts::Congestion& congestion, const Names& names);
Words word(const facts::Pause& pause, const Names& names);
Words word(const facts::SharedPort& shared, const Names& names);

// notices.cpp
Words word(const facts::Dropped& dropped, const Names& names);
/// Puts the switches that dropped the packets into the words for their loss.
void tell_switches(const std::vector<NoticeSummary>& notices, const Names& names, Words& words);

// silence.cpp
Words word(const facts::Timeouts& timeouts, const Names& names);
Words word(const facts::NoResponse& silence, const Names& names);
Words word(const facts::BlackHole& hole, const Names& names);

// progress.cpp
Words word(const facts::NeverResent& never_resent, const Names& names);
Words word(const facts::Livelock& stuck, const Names& names);
Words word(const facts::IgnoredAnswers& ignored, const Names& names);
Words word(const facts::NoReply& no_reply, const Names& names);

// endpoints.cpp
Words word(const facts::NotReady& not_ready, const Names& names);
Words word(const facts::Stall& stall, const Names& names);
Words word(const facts::RemoteError& error, const Names& names);
Words word(const facts::Violations& violations, const Names& names);
Words word(const facts::Terminated& ending, const Names& names);

// setup.cpp
Words word(const facts::ConnectFailure& failure, const Names& names);
Words word(const facts::MpaReject& reject, const Names& names);
Words word(const facts::SettingsMismatch& mismatch, const Names& names);
Words word(const facts::PsnMismatch& mismatch, const Names& names);

// coverage.cpp
Words word(const facts::CaptureLoss& loss, const Names& names);
Words word(const facts::Sample& sample, const Names& names);
Words word(const facts::SflowSamples& samples, const Names& names);
Words word(const facts::OneSided& one_sided, const Names& names);
Words word(const facts::Recorded& recorded, const Names& names);

// storage.cpp
Words word(const facts::SlowServer& slow, const Names& names);
Words word(const facts::CommandErrors& errors, const Names& names);

// job.cpp
Words word(const facts::Straggler& straggler, const Names& names);
Words word(const facts::Hang& hang, const Names& names);
Words word(const facts::SlowPath& slow, const Names& names);
/// Puts what a job's other captures show into the words for a loss.
void tell_points(const std::vector<LossBetweenPoints>& losses, Words& words);

// contrast.cpp
/// Adds what sets the failing traffic apart from the healthy.
void tell_contrast(const facts::Contrast& contrast, const Names& names, Words& words);

/// " in frame 7", or nothing for a frame that the file lacks.
inline std::string in_frame(FrameNumber frame) {
    return frame != 0 ? fmt::format(" in frame {}", frame) : "";
}

}  // namespace rdmascope::analysis
