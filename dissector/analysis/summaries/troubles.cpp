#include "dissector/analysis/summaries/troubles.hpp"

#include <bit>

namespace rdmascope::analysis {
namespace {

/// In the order of Trouble. They are part of the file format.
constexpr auto trouble_names = std::to_array<std::string_view>({"request_lost_before",
                                                                "request_lost_after",
                                                                "request_lost_somewhere",
                                                                "response_lost_before",
                                                                "response_lost_after",
                                                                "response_lost_somewhere",
                                                                "confirmed_loss",
                                                                "unexplained_round",
                                                                "timeout_after_answer",
                                                                "timeout_or_restart",
                                                                "timeout_incomplete",
                                                                "timeout_unanswered",
                                                                "timeout_unplaced",
                                                                "certain_timeout",
                                                                "not_ready",
                                                                "late_packet",
                                                                "reordering_nak",
                                                                "stall",
                                                                "missed_packets",
                                                                "doubtful_miss",
                                                                "unfilled_psns",
                                                                "livelock",
                                                                "left_unanswered",
                                                                "left_without_reply",
                                                                "mpa_reject",
                                                                "terminated"});
static_assert(trouble_names.size() == static_cast<std::size_t>(Trouble::terminated) + 1);
constexpr std::string_view recorded_prefix = "recorded_";

template <class Offset>
Trouble nth_from(Trouble first, Offset offset) {
    return static_cast<Trouble>(static_cast<int>(first) + static_cast<int>(offset));
}

Trouble trouble_of(const event::Cause& cause) {
    return std::visit(
        Cases{[](event::Unexplained) { return Trouble::unexplained_round; },
              [](const event::Timeout& one) { return nth_from(Trouble::timeout_after_answer, one.passed); },
              [](event::NotReady) { return Trouble::not_ready; },
              [](event::Reordering one) {
                  return one.sign == event::Reordering::Sign::nak ? Trouble::reordering_nak
                                                                  : Trouble::late_packet;
              },
              [](event::Loss loss) {
                  return nth_from(loss.of == event::Loss::Of::request ? Trouble::request_lost_before
                                                                      : Trouble::response_lost_before,
                                  loss.side);
              }},
        cause);
}

}  // namespace

std::string TallyKey::name() const {
    if (value_ < first_trouble) return flag_definitions.at(value_).name;
    if (value_ < first_kind) return std::string(trouble_names.at(value_ - first_trouble));
    return std::string(recorded_prefix).append(finding_kind_names.at(value_ - first_kind));
}

std::optional<TallyKey> TallyKey::find(std::string_view name) {
    if (name.starts_with(recorded_prefix)) return find_finding_kind(name.substr(recorded_prefix.size()));
    const auto* found = std::ranges::find(trouble_names, name);
    if (found != trouble_names.end()) return static_cast<Trouble>(found - trouble_names.begin());
    return find_flag(name);
}

void Troubles::add(const Event& event) {
    const auto count = [&](TallyKey key, std::int64_t amount = 1) -> Tally& {
        Tally& tally = edit(key);
        const std::int64_t total = static_cast<std::int64_t>(tally.count) + amount;
        if (amount > 0) tally.add(event.time, event.frame, event.context);
        tally.count = std::max<std::int64_t>(total, 0);
        return tally;
    };
    std::visit(Cases{[&](const event::Flagged& one) {
                         for (std::uint32_t bits = one.flags.bits(); bits != 0; bits &= bits - 1)
                             count(static_cast<Flag>(std::countr_zero(bits)),
                                   static_cast<std::int64_t>(one.frames));
                     },
                     [&](const event::Loss& one) { count(trouble_of(one)); },
                     [&](const event::Reordering& one) { count(trouble_of(one)); },
                     [&](const event::Unexplained& one) { count(trouble_of(one)); },
                     [&](const event::NotReady& one) {
                         count(trouble_of(one));
                         edit_details().rnr_timer = one.timer;
                     },
                     [&](const event::Resend& one) { edit(trouble_of(one.cause)).lose(one.wait); },
                     [&](const event::Correction& one) { take_back(event, one); },
                     [&](const event::LossConfirmed&) { count(Trouble::confirmed_loss); },
                     [&](const event::Timeout& one) { add_timeout(event, one); },
                     [&](const event::FatalNak& one) {
                         if (!details().fatal_nak) edit_details().fatal_nak = one;
                     },
                     [&](const event::Stall& one) { count(Trouble::stall).lose(one.wait); },
                     [&](const event::MissedPackets& one) {
                         count(Trouble::missed_packets, one.packets);
                         if (one.doubtful) count(Trouble::doubtful_miss, one.packets);
                     },
                     [&](const event::UnfilledGaps& one) {
                         count(Trouble::unfilled_psns, static_cast<std::int64_t>(one.psns));
                     },
                     [&](const event::Unanswered& one) { edit_details().unanswered = one; },
                     [&](const event::StillRefused& one) { edit_details().still_refused = one; },
                     [&](const event::Livelock& one) {
                         count(Trouble::livelock).cover({elapsed(one.duration, event.time), event.time});
                         edit_details().livelock = one;
                     },
                     [&](const event::NeverResent& one) {
                         count(Trouble::left_unanswered).lose(one.wait);
                         edit_details().never_resent = one;
                     },
                     [&](const event::NoReply& one) {
                         count(Trouble::left_without_reply).lose(one.wait);
                         edit_details().no_reply = one;
                     },
                     [&](const event::MpaReject&) { count(Trouble::mpa_reject); },
                     [&](const event::Terminated& one) {
                         count(Trouble::terminated);
                         edit_details().terminated = one;
                     },
                     [&](const event::RecordedFault& one) { count(one.kind); },
                     [](const auto&) {}},
               event.what);
}

void Troubles::add_timeout(const Event& event, const event::Timeout& timeout) {
    TroubleDetails& details = edit_details();
    if (timeout.attempt == 1) details.latest_retries = {};
    details.unanswered.reset();
    for (Tally* tally : {&edit(trouble_of(timeout)), &details.latest_retries}) {
        tally->add(event.time, event.frame, event.context);
        tally->lose(timeout.wait);
    }
    if (timeout.certain) edit(Trouble::certain_timeout).add(event.time, 0);
    details.most_messages_waiting = std::max(details.most_messages_waiting, timeout.messages_waiting);
    if (timeout.even_waits.count > details.even_waits.count) details.even_waits = timeout.even_waits;
    if (timeout.answered_tries == timeout.attempt &&
        details.latest_retries.count > details.answered_retries.retries.count) {
        details.answered_retries = {details.latest_retries, timeout.operation, timeout.even_waits,
                                    timeout.passed == event::Timeout::Passed::every_answer};
    }
}

void Troubles::take_back(const Event& event, const event::Correction& correction) {
    edit(trouble_of(correction.cause)).take_back(correction.wait, event.frame, event.context);
    const auto* timeout = std::get_if<event::Timeout>(&correction.cause);
    if (timeout == nullptr) return;
    if (timeout->certain) edit(Trouble::certain_timeout).take_back({}, 0, 0);
    TroubleDetails& details = edit_details();
    details.latest_retries.take_back(correction.wait, event.frame, event.context);
    if (details.even_waits == timeout->even_waits) details.even_waits = {};
}

void Troubles::merge(const Troubles& later) {
    for (const auto& [key, tally] : later.tallies()) edit(key).merge(tally);
    if (!has_details() && !later.has_details()) return;
    TroubleDetails& ours = edit_details();
    const TroubleDetails& theirs = later.details();
    if (!ours.fatal_nak) ours.fatal_nak = theirs.fatal_nak;
    // The connection went on, so only the later part can say how it ended.
    ours.unanswered = theirs.unanswered;
    ours.latest_retries = theirs.latest_retries;
    ours.still_refused = theirs.still_refused;
    ours.livelock = theirs.livelock;
    ours.never_resent = theirs.never_resent;
    ours.no_reply = theirs.no_reply;
    if (!ours.terminated) ours.terminated = theirs.terminated;
    if (theirs.even_waits.count > ours.even_waits.count) ours.even_waits = theirs.even_waits;
    if (theirs.answered_retries.retries.count > ours.answered_retries.retries.count)
        ours.answered_retries = theirs.answered_retries;
    ours.most_messages_waiting = std::max(ours.most_messages_waiting, theirs.most_messages_waiting);
    if (later[Trouble::not_ready].count != 0) ours.rnr_timer = theirs.rnr_timer;
}

const Tally& Troubles::find(TallyKey key) const {
    const auto found = std::ranges::find(tallies(), key, &Entry::first);
    return found == tallies().end() ? no_tally : found->second;
}

Troubles::All& Troubles::edit_all() {
    if (!all_) all_ = std::make_unique<All>();
    return *all_;
}

Tally& Troubles::edit(TallyKey key) {
    std::vector<Entry>& entries = edit_all().tallies;
    const auto found = std::ranges::find(entries, key, &Entry::first);
    return (found != entries.end() ? *found : entries.emplace_back(key, Tally{})).second;
}

TroubleDetails& Troubles::edit_details() {
    return has_details() ? all_->details.front() : edit_all().details.emplace_back();
}

Tally Troubles::sum(std::initializer_list<TallyKey> keys) const {
    Tally all;
    for (const TallyKey key : keys) all.merge((*this)[key]);
    return all;
}

bool Troubles::has(const event::Cause& cause) const { return (*this)[trouble_of(cause)].count != 0; }

const TroubleDetails& Troubles::details() const {
    static const TroubleDetails none;
    return has_details() ? all_->details.front() : none;
}

Nanoseconds Troubles::time_lost() const {
    Nanoseconds all = 0;
    for (const auto& [key, tally] : tallies()) all = add_time(all, tally.time_lost);
    return all;
}

void Troubles::count_flags(FlagCounts& counts) const {
    for (const auto& [key, tally] : tallies()) {
        if (const auto flag = key.flag()) counts.add(*flag, tally.count);
    }
}

}  // namespace rdmascope::analysis
