// The events of one flow, folded. A healthy flow has none, and allocates nothing.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "dissector/analysis/events/event.hpp"
#include "dissector/analysis/summaries/tally.hpp"

namespace rdmascope::analysis {

enum class Trouble : std::uint8_t {
    // These three and the next three are in the order of Side.
    request_lost_before,
    request_lost_after,
    request_lost_somewhere,
    /// Responses travel the other way: "before" is between the responder and the capture point.
    response_lost_before,
    response_lost_after,
    response_lost_somewhere,
    confirmed_loss,
    unexplained_round,
    // These five are in the order of event::Timeout::Passed.
    timeout_after_answer,
    timeout_or_restart,
    timeout_incomplete,
    timeout_unanswered,
    timeout_unplaced,
    certain_timeout,
    not_ready,
    late_packet,
    reordering_nak,
    stall,
    missed_packets,
    /// Those of them that have another explanation.
    doubtful_miss,
    unfilled_psns,
    livelock,
    left_unanswered,
    left_without_reply,
    mpa_reject,
    terminated,
};

/// Names a tally: that of a Flag, a Trouble, or a FindingKind that a trigger's comment told of.
class TallyKey {
public:
    constexpr TallyKey(Flag flag) : value_(static_cast<std::uint8_t>(flag)) {}
    constexpr TallyKey(Trouble trouble) : value_(first_trouble + static_cast<std::uint8_t>(trouble)) {}
    constexpr TallyKey(FindingKind kind) : value_(first_kind + static_cast<std::uint8_t>(kind)) {}

    /// As it stands in recordings.
    std::string name() const;
    static std::optional<TallyKey> find(std::string_view name);
    std::optional<Flag> flag() const {
        return value_ < flag_count ? std::optional(static_cast<Flag>(value_)) : std::nullopt;
    }
    bool operator==(const TallyKey&) const = default;

private:
    static constexpr std::uint8_t first_trouble = 64, first_kind = 128;

    std::uint8_t value_;
};

/// The longest row of retries of one PSN, where each try had had its answer.
struct AnsweredRetries {
    Tally retries;
    wire::Operation operation{};
    EvenWaits even_waits;
    /// See event::Timeout::Passed::every_answer.
    bool may_be_restarts = false;

    bool operator==(const AnsweredRetries&) const = default;
};

/// What some events say beyond a count.
struct TroubleDetails {
    std::optional<event::FatalNak> fatal_nak;
    std::optional<event::Unanswered> unanswered;
    /// The timeouts since the last that was a first attempt.
    Tally latest_retries;
    /// The longest row among all timeouts.
    EvenWaits even_waits;
    AnsweredRetries answered_retries;
    std::optional<event::StillRefused> still_refused;
    std::optional<event::Livelock> livelock;
    std::optional<event::NeverResent> never_resent;
    std::optional<event::NoReply> no_reply;
    std::optional<event::Terminated> terminated;
    std::uint32_t most_messages_waiting = 0;
    std::uint8_t rnr_timer = 0;

    bool operator==(const TroubleDetails&) const = default;
};

class Troubles {
public:
    Troubles() = default;
    Troubles(const Troubles& other) : all_(other.all_ ? std::make_unique<All>(*other.all_) : nullptr) {}
    Troubles(Troubles&&) noexcept = default;
    Troubles& operator=(const Troubles& other) { return *this = Troubles(other); }
    Troubles& operator=(Troubles&&) noexcept = default;

    void add(const Event& event);
    /// `later` covers the time after this one.
    void merge(const Troubles& later);

    bool empty() const { return !all_; }
    const Tally& operator[](TallyKey key) const { return all_ ? find(key) : no_tally; }
    Tally sum(std::initializer_list<TallyKey> keys) const;
    /// Whether it counts an event of this kind.
    bool has(const event::Cause& cause) const;
    const TroubleDetails& details() const;
    Nanoseconds time_lost() const;
    void count_flags(FlagCounts& counts) const;

    using Entry = std::pair<TallyKey, Tally>;
    std::span<const Entry> tallies() const { return all_ ? all_->tallies : std::span<const Entry>(); }
    bool has_details() const { return all_ && !all_->details.empty(); }
    /// These two make what they return, if it is not there.
    Tally& edit(TallyKey key);
    TroubleDetails& edit_details();

    bool operator==(const Troubles& other) const {
        return all_ && other.all_ ? *all_ == *other.all_ : all_ == other.all_;
    }

private:
    struct All {
        std::vector<Entry> tallies;
        /// One at most. Most flows have none, and an empty vector is much smaller than an empty optional.
        std::vector<TroubleDetails> details;

        bool operator==(const All&) const = default;
    };

    static inline const Tally no_tally;

    const Tally& find(TallyKey key) const;
    All& edit_all();
    void add_timeout(const Event& event, const event::Timeout& timeout);
    void take_back(const Event& event, const event::Correction& correction);

    /// Null until it has something.
    std::unique_ptr<All> all_;
};

}  // namespace rdmascope::analysis
