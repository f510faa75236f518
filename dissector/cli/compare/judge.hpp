// Decides what became of each packet. One that is absent downstream was either lost or missed by that
// capture: the upstream capture tells which, by whether it was sent again or acknowledged.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <array>
#include <cstdint>
#include <deque>
#include <tuple>
#include <vector>

#include "dissector/analysis/sequence/psn.hpp"
#include "dissector/cli/compare/sighting.hpp"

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

    /// All three must outlast it. It fills in `comparison`, whose points already have their summaries.
    Judge(std::vector<Path>& paths, const std::array<Coverage, 2>& coverage, Comparison& comparison)
        : paths_(paths), coverage_(coverage), comparison_(comparison) {}

    /// In the order in which they leave the Matcher.
    void add(const Outcome& outcome);
    [[gnu::noinline]] void finish();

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
    /// The requests of one requester, or the READ and atomic responses to it. The PSNs are the engine's
    /// relative ones, which do not wrap.
    struct Sequence {
        analysis::Psn highest = -1;
        analysis::Psn previous = -1;
        /// The NAK that the current round of resending answers, if any.
        Role round_cause = Role::none;
    };
    struct Requester {
        std::uint64_t key = 0;
        Sequence requests;
        Sequence responses;
        analysis::Psn acknowledged = -1;
        /// A NAK that has not yet been answered.
        Role nak = Role::none;
        analysis::FrameNumber last_resend = 0;
    };
    /// Whether the receiver still lacked this PSN, so that an acknowledgement proves that this very packet
    /// arrived.
    enum class Need : std::uint8_t { no, perhaps, yes };
    /// Where a packet falls in the time of the other capture's frames.
    enum class When : std::uint8_t { before, within, near_end, after };
    /// A sighting without a partner, kept until what follows it is known.
    struct Suspect {
        Sighting sighting;
        Place place = 0;
        Need need = Need::no;
        When when = When::within;
        bool was_resent = false;
        /// A new round of sending started from it.
        bool was_gone_back_to = false;
        /// A sequence NAK named it, or another NAK.
        bool was_asked_for = false;
        bool was_refused = false;
        /// The other capture has it after all, beyond the window.
        bool came_late = false;
    };
    /// A file tells when its first and last frames came, not when the capture began and ended.
    struct Limits {
        /// A packet that must have passed this point is from before its first frame, or from after its last.
        bool began_late = false;
        bool ended_early = false;
        /// It was running before its first frame, for all that the other capture shows.
        bool began_early = false;
    };
    enum class Conclusion : std::uint8_t {
        // Losses, by their evidence: the strongest first.
        asked_for,
        gone_back_to,
        absent,
        // Not losses.
        uncertain,
        delivered,
        outside,
        elsewhere,
        beyond_window,
    };
    static constexpr std::size_t kinds_of_loss = 3;
    using SuspectKey = std::tuple<std::uint64_t, std::int64_t, Role>;

    static std::uint64_t requester_key(const Sighting& sighting);
    Flow& flow_of(const Sighting& sighting);
    Requester& requester_of(const Sighting& sighting);
    bool follow_if_plain(const Sighting& sighting);
    Suspect* find_suspect(const Sighting& sighting, Role role);
    [[gnu::noinline]] Need follow_sequence(const Sighting& sighting);
    Need follow_resend(const Sighting& sighting, Need need, bool starts_round);
    void follow_response(const Sighting& sighting, Requester& requester);
    void add_matched(const Outcome& outcome);
    [[gnu::noinline]] void add_unmatched(const Outcome& outcome, Need need);
    bool is_late_partner(const Outcome& outcome);
    bool is_copy(const Outcome& outcome) const;
    When place_in_time(const Sighting& sighting, Time due) const;
    Conclusion conclude(const Suspect& suspect);
    std::optional<Conclusion> conclude_from_time(const Suspect& suspect);
    Conclusion conclude_from_sequence(const Suspect& suspect);
    bool is_unanswered(const Sighting& sighting);
    Fate fate_of_loss(std::size_t path, Conclusion evidence) const;
    void settle_oldest_suspect();
    [[gnu::noinline]] void list(Fate fate, const ListedPacket& packet);

    std::vector<Path>& paths_;
    const std::array<Coverage, 2>& coverage_;
    Comparison& comparison_;
    std::vector<Flow> flows_;
    /// By requester_key(). Past a limit, later requesters take the places of the earliest.
    std::vector<Requester> requesters_;
    /// The latest frame with a partner, by path and point.
    std::vector<std::array<analysis::FrameNumber, 2>> last_matched_;
    std::deque<Suspect> suspects_;
    /// The suspects that are the latest packet with their PSN.
    boost::unordered_flat_map<SuspectKey, Suspect*> open_suspects_;
    /// The latest suspect with each identity, at each point.
    std::array<boost::unordered_flat_map<std::uint64_t, Suspect*>, 2> suspects_by_identity_;
    std::array<Limits, 2> limits_;
    /// Lost, unless the captures turn out to miss packets. The counts are by path and evidence.
    std::vector<std::pair<ListedPacket, Conclusion>> losses_;
    std::vector<std::array<std::uint64_t, kinds_of_loss>> loss_counts_;
    bool has_proven_loss_ = false;
};

}  // namespace rdmascope::cli
