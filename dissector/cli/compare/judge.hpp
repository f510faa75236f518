// Decides what became of each packet. One that is absent downstream was either lost or missed by that
// capture: the upstream capture tells which, by whether it was sent again or acknowledged.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <cstdint>
#include <deque>
#include <tuple>
#include <vector>

#include "dissector/cli/compare/matcher.hpp"

namespace rdmascope::cli {

/// The time that a capture covers.
struct Coverage {
    Time from = 0;
    Time to = 0;
    /// Stretches that the recorder left out on purpose, ascending; those that are past may be dropped.
    std::deque<std::pair<Time, Time>> omissions;
};

class Judge {
public:
    /// The losses that are listed, and the packets of each other fate. All are counted.
    static constexpr std::size_t max_listed_losses = 1'000'000;
    static constexpr std::size_t max_listed_others = 10'000;
    static constexpr std::size_t max_flows = 1'000'000;

    /// All three must outlast it. It fills in `comparison`, whose points already have their summaries.
    Judge(std::vector<Path>& paths, const std::array<Coverage, 2>& coverage, Comparison& comparison)
        : paths_(paths), coverage_(coverage), comparison_(comparison) {}

    /// In the order in which they leave the Matcher.
    void add(const Outcome& outcome);
    void finish();

private:
    /// The requests, or the other packets, from one host to one QP.
    struct Flow {
        /// The latest frame with a partner, at each point.
        std::array<analysis::FrameNumber, 2> last_matched{};
        /// The latest upstream frame that has arrived downstream.
        analysis::FrameNumber latest_arrived = 0;
        bool has_resent = false;
        bool has_delivered_unseen = false;
    };
    /// The requests of one requester, or the READ and atomic responses to it, in relative PSNs.
    struct Sequence {
        std::int64_t highest = -1;
        std::int64_t previous = -1;
        /// The current round of resending answers a NAK, so the receiver has none of its packets.
        bool round_is_needed = false;
    };
    struct Requester {
        Sequence requests;
        Sequence responses;
        std::int64_t acknowledged = -1;
        std::int64_t refused = -1;
        analysis::FrameNumber last_resend = 0;
    };
    /// A sighting without a partner, kept until what follows it is known.
    struct Suspect {
        Sighting sighting;
        /// The receiver did not yet have this PSN, so an acknowledgement proves that this very packet
        /// arrived.
        bool was_needed = false;
        bool was_resent = false;
        /// A NAK or a new round of sending started from it.
        bool was_asked_for = false;
        bool was_refused = false;
        bool may_be_outside_end = false;
    };
    enum class Conclusion : std::uint8_t { lost, probably_lost, uncertain, delivered };
    using SuspectKey = std::tuple<std::uint64_t, std::int64_t, Role>;

    static std::uint64_t requester_key(const Sighting& sighting);
    Flow& flow_of(const Sighting& sighting);
    Suspect* find_suspect(const Sighting& sighting, Role role);
    bool follow_sequence(const Sighting& sighting);
    void follow_response(const Sighting& sighting, Requester& requester);
    void add_matched(const Outcome& outcome);
    void add_unmatched(const Outcome& outcome, bool was_needed);
    bool is_copy(const Outcome& outcome) const;
    Conclusion conclude(const Suspect& suspect);
    void settle_oldest_suspect();
    void list(Fate fate, const ListedPacket& packet);

    std::vector<Path>& paths_;
    const std::array<Coverage, 2>& coverage_;
    Comparison& comparison_;
    boost::unordered_flat_map<std::uint64_t, Flow> flows_;
    boost::unordered_flat_map<std::uint64_t, Requester> requesters_;
    /// The latest frame with a partner, by path and point.
    std::vector<std::array<analysis::FrameNumber, 2>> last_matched_;
    std::deque<Suspect> suspects_;
    /// The suspects that are the latest packet with their PSN.
    boost::unordered_flat_map<SuspectKey, Suspect*> open_suspects_;
    /// Lost, unless the downstream capture turns out to miss packets.
    std::vector<ListedPacket> probably_lost_;
    std::vector<std::uint64_t> probably_lost_by_path_;
};

}  // namespace rdmascope::cli
