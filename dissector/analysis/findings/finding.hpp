// One conclusion, with the facts behind it and no words.
#pragma once

#include "dissector/analysis/findings/facts.hpp"

namespace rdmascope::analysis {

enum class Severity : std::uint8_t { info, warning, error };
enum class Confidence : std::uint8_t { possible, likely, proven };

struct Blame {
    enum class Part : std::uint8_t { path, application, adapter, configuration, capture, unknown };

    Part part = Part::unknown;
    /// Sorted. For a path, the host whose side of the capture point it is, if one stands out.
    std::vector<wire::Address> hosts;

    bool operator==(const Blame&) const = default;
};

/// Where the fault lies, seen from the capture point.
enum class Place : std::uint8_t { senders_side, receivers_side, whole_path };

/// What one direction of a connection shows. `sender` is the one that sends the requests.
struct Observation {
    Party sender;
    Party receiver;
    wire::Network network = wire::Network::roce_v2;
    Place place = Place::whole_path;
    facts::Any facts;
    std::optional<Envelope> envelope;
};

/// What the connections of one entry in the verdict have in common.
struct Sharing {
    enum class Scope : std::uint8_t { alone, capture, host, path, hub, fabric };

    Scope scope = Scope::alone;
    std::size_t members = 1;
    /// The hosts that every member has at one end.
    std::vector<wire::Address> common_ends;
    std::size_t hosts = 0;
};

struct Conclusion {
    FindingKind kind{};
    Severity severity = Severity::info;
    Confidence confidence = Confidence::possible;
    Blame blames;
    /// The connections that it speaks of: none for the capture as a whole.
    std::vector<std::uint32_t> streams;
    /// Its events, their times and their first few frames. A cause's time includes that of its effects.
    Tally evidence;
    /// One, or one for each direction with the costlier first. In the verdict, those of the worst connection.
    std::vector<Observation> observations;
    /// The two ends, in order of address.
    std::optional<std::pair<wire::Address, wire::Address>> path;
    Sharing sharing;
    /// What switches said of these very packets, the most often said first.
    std::vector<NoticeSummary> dropped_at;
    /// In a job: the capture that shows it, and what the others add.
    Boxed<PointsOfView> views;
    /// Only in the verdict.
    facts::Contrast contrast;
    /// For a knock-on effect: the suspect and what to check are those of its cause.
    bool shares_suspect = false;
    /// Knock-on effects, one level deep.
    std::vector<Conclusion> effects;

    /// Takes in the other's counts, frames and time, but not its observations.
    void absorb(const Conclusion& other);
    void adopt(Conclusion effect);
};

}  // namespace rdmascope::analysis
