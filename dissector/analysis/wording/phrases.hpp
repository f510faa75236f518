// The words for each kind of facts, and the names that they share.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dissector/analysis/wording/findings.hpp"
#include "dissector/analysis/wording/units.hpp"

namespace rdmascope::analysis {

/// The names of an observation's two ends, and of its place.
struct Names {
    explicit Names(const Observation& observation);

    /// "192.0.2.1".
    std::string sending_host;
    std::string receiving_host;
    /// "192.0.2.1 QP 0x2d", with the IPoIB address if there is one.
    std::string sending_qp;
    std::string receiving_qp;
    /// "the path between the capture point and 192.0.2.2, that host's adapter included".
    std::string stretch;
    /// The host at that end of it.
    std::string host_at_place;
    bool on_ethernet;
};

// path.cpp
Words word(const facts::Loss& loss, const Names& names);
Words word(const facts::UnreliableLoss& loss, const Names& names);
Words word(const facts::Corruption& corruption, const Names& names);
Words word(const facts::Reordering& reordering, const Names& names);
Words word(const facts::Duplication& duplication, const Names& names);
Words word(const facts::Congestion& congestion, const Names& names);
Words word(const facts::Pause& pause, const Names& names);
// silence.cpp
Words word(const facts::Timeouts& timeouts, const Names& names);
Words word(const facts::NoResponse& silence, const Names& names);
Words word(const facts::BlackHole& hole, const Names& names);
// endpoints.cpp
Words word(const facts::NotReady& not_ready, const Names& names);
Words word(const facts::Stall& stall, const Names& names);
Words word(const facts::RemoteError& error, const Names& names);
Words word(const facts::Violations& violations, const Names& names);
Words word(const facts::ConnectFailure& failure, const Names& names);
// coverage.cpp
Words word(const facts::CaptureLoss& loss, const Names& names);
Words word(const facts::Sample& sample, const Names& names);
Words word(const facts::OneSided& one_sided, const Names& names);
Words word(const facts::Recorded& recorded, const Names& names);

/// " in frame 7", or nothing for a frame that the file lacks.
inline std::string in_frame(FrameNumber frame) {
    return frame != 0 ? fmt::format(" in frame {}", frame) : "";
}

}  // namespace rdmascope::analysis
