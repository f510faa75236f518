// A host that computes and a host that waits are both silent. What came in, and when, tells them apart.
// Each rule compares a host with those that have the same part to play, so none needs the clocks to agree.
#include "dissector/analysis/job/stragglers.hpp"

namespace rdmascope::analysis {
namespace {

using Sign = Lateness::Sign;

/// A part of a round that is shorter than this may be no more than the hosts' jitter.
constexpr double real_phase = 1.0 / 6;

/// Where all send to all, a late host gets at least this share of its peers' messages before it sends.
constexpr double nearly_all_peers = 0.7;

bool is_near(double one, double other, double tolerance) {
    return std::abs(one - other) <= tolerance * std::max(one, other);
}

/// One figure of the members that pass `counts`, sorted once, so that each can be compared with all the
/// others.
class Figures {
public:
    template <class Figure, class Counts>
    Figures(const Job& job, Figure figure, Counts counts) {
        for (const JobHost& member : job.members) {
            if (counts(member)) values_.push_back(std::invoke(figure, member));
        }
        std::ranges::sort(values_, std::greater());
    }
    template <class Figure>
    Figures(const Job& job, Figure figure) : Figures(job, figure, [](const JobHost&) { return true; }) {}

    std::size_t others() const { return values_.empty() ? 0 : values_.size() - 1; }
    /// The nth highest, from 0, of the values but for `own`. 0 if there are too few.
    double of_others(std::size_t nth, double own) const {
        if (nth >= others()) return 0;
        return values_[nth] > own ? values_[nth] : values_[nth + 1];
    }
    /// How far `own` lies above the others. One of them may be late too, but then it takes a margin.
    double excess(double own) const {
        constexpr double margin = 0.05;
        return std::max(own - of_others(0, own), others() > 1 ? own - of_others(1, own) - margin : 0);
    }
    double median_of_others(double own) const {
        return others() == 0 ? 0 : of_others((others() - 1) / 2, own);
    }

private:
    std::vector<double> values_;
};

double tail_share(const JobHost& one) { return one.share(one.gaps.tail); }
double data_tail_share(const JobHost& one) { return one.share(one.gaps.data_tail); }
double held_without_lead(const JobHost& one) { return one.gaps.without_lead.mean_bytes(); }
double bytes_per_time(const JobHost& one) { return static_cast<double>(one.turns->sent_bytes) / one.span; }
double waiting_share(const JobHost& one) { return one.share(elapsed(one.gaps.tail, one.gaps.length)); }
/// Of the messages with data, if it sends any.
double message_size(const JobHost& one) {
    const HostTurns& turns = *one.turns;
    const std::uint64_t count =
        turns.messages > turns.clearances ? turns.messages - turns.clearances : turns.messages;
    return std::max(1.0, static_cast<double>(turns.sent_bytes) / std::max(1.0, static_cast<double>(count)));
}
/// The tails in which an inner node sat on its peers' clear-to-sends, or on data from all its children.
double late_tail_share(const JobHost& one) {
    const double with_data =
        one.gaps.tail_times_bytes / message_size(one) / std::max(1U, one.peers - 1) / one.span;
    return std::max(one.share(one.gaps.after_lead.tail), std::min(with_data, tail_share(one)));
}
double bytes_in_tail(const JobHost& one) {
    return one.gaps.tail_times_bytes / std::max(1.0, static_cast<double>(one.gaps.tail));
}
double messages_in_tail(const JobHost& one) { return bytes_in_tail(one) / message_size(one); }
bool is_inner(const JobHost& one) { return !one.is_leaf(); }

class Comparison {
public:
    explicit Comparison(const Job& job) : job_(job) {
        // A few of each kind are enough, and keep the time linear in the number of hosts.
        constexpr std::size_t most_of_each = 64;
        std::vector<const JobHost*> all;
        all.reserve(job.members.size());
        for (const JobHost& one : job.members) all.push_back(&one);
        for (const auto hold : {&GapSums::without_lead, &GapSums::after_lead}) {
            std::ranges::stable_sort(all, std::greater(),
                                     [&](const JobHost* one) { return one->share((one->gaps.*hold).time); });
            const auto end = all.begin() + static_cast<std::ptrdiff_t>(std::min(most_of_each, all.size()));
            holders_.insert(holders_.end(), all.begin(), end);
            all.erase(all.begin(), end);
        }
    }

    Lateness lateness(const JobHost& one) const {
        Lateness worst;
        const auto consider = [&](Sign sign, double share) {
            if (share > worst.share) worst = {sign, share};
        };
        if (one.is_leaf()) {
            consider(Sign::slow_to_answer, as_leaf(one));
        } else if (job_.shape == Job::Shape::tree) {
            consider(Sign::holds_input, as_inner_node(one));
            consider(Sign::misses_turn, by_gap(one));
        } else {
            consider(Sign::holds_input, std::max(by_early_input(one), by_input(one)));
            consider(Sign::misses_turn, by_gap(one));
            consider(Sign::slow_to_answer, std::max(by_tail(one), by_own_time(one)));
        }
        // From a capture point that is not at the host, each answer seems late by a round trip.
        worst.share -= one.share(one.round_trip) * static_cast<double>(one.gaps.count);
        // Hosts are out of step by about the way between them. Leaves lie at different depths, and that
        // shows in each gap.
        const GapSums& shifted = one.is_leaf() ? one.gaps : one.rounds;
        worst.share -= one.share(one.way_to_peers) * static_cast<double>(shifted.count);
        // An inner node needs a moment to pass on each message, and has few others to be compared with.
        if (job_.shape == Job::Shape::tree && !one.is_leaf())
            worst.share -= one.share(one.round_trip + one.way_to_peers) * static_cast<double>(one.gaps.count);
        // This sign is too clear to come from the way between the hosts.
        consider(Sign::holds_input, as_lone_holder(one));
        // It holds the job up only as far as most of the others wait.
        worst.share = std::clamp(worst.share, 0.0, waiting_.median_of_others(waiting_share(one)) * 2);
        return worst;
    }

private:
    bool is_full_mesh(const JobHost& one) const {
        return job_.shape == Job::Shape::symmetric && one.peers + 1 == job_.members.size();
    }
    /// In such a mesh, two hosts that are late look much like two that are early.
    bool is_small_mesh(const JobHost& one) const {
        constexpr std::uint32_t fewest_peers_of_large = 5;
        return is_full_mesh(one) && one.peers < fewest_peers_of_large;
    }

    /// A leaf gets the result, computes, and sends. The others spend the difference waiting for the result.
    double as_leaf(const JobHost& one) const {
        constexpr double in_step = 0.25;
        if (leaf_tails_.others() == 0 ||
            !is_near(bytes_per_time(one), leaf_rates_.median_of_others(bytes_per_time(one)), in_step))
            return 0;
        return leaf_tails_.excess(data_tail_share(one));
    }

    /// An inner node passes data on as soon as it has all of it.
    double as_inner_node(const JobHost& one) const {
        if (!asks_for_data_ && bytes_in_tail(one) < leaf_inputs_.of_others(leaf_inputs_.others() / 2, 0) / 2)
            return 0;
        // A lone hub whose leaves answer at once is a client of servers, and its pauses are its own affair.
        if (inner_tails_.others() == 0 && leaf_tails_.of_others(leaf_tails_.others() / 2, 0) < real_phase / 2)
            return 0;
        // Its computing ends with a clear-to-send, so not every tail is delay. A node begins a little after
        // its parent.
        constexpr double result_lag = 0.05;
        if (asks_for_data_) return inner_late_tails_.excess(late_tail_share(one)) - result_lag;
        // A lone hub has nobody to be compared with, and needs some time to add up its input.
        constexpr double time_to_add = 0.05;
        return inner_tails_.excess(tail_share(one)) - (inner_tails_.others() != 0 ? 0 : time_to_add);
    }

    /// The others compute, and then send to it for as long as they can.
    double by_early_input(const JobHost& one) const {
        constexpr double more = 1.8, far_more = 4, like_computing = 0.2;
        const double held = one.gaps.after_lead.mean_bytes(), share = one.share(one.gaps.after_lead.time);
        // A host may hold data only because it waits for a clear-to-send.
        if (job_.shape != Job::Shape::symmetric || asks_for_data_ || share == 0) return 0;
        // A host that waits for the result and then computes has a long lead too. But it holds less.
        double least = std::numeric_limits<double>::infinity();
        std::array<double, 2> rivals{};
        for (const JobHost* other : holders_) {
            if (other == &one) continue;
            for (const Hold& hold : {other->gaps.after_lead, other->gaps.without_lead}) {
                if (other->share(hold.time) >= harmful_share) least = std::min(least, hold.mean_bytes());
            }
            const double theirs = other->share(other->gaps.after_lead.time),
                         their_bytes = other->gaps.after_lead.mean_bytes();
            if (theirs >= harmful_share && their_bytes > more * held) return 0;
            if (their_bytes * more < held || theirs <= rivals[1]) continue;
            rivals = {std::max(rivals[0], theirs), std::min(rivals[0], theirs)};
        }
        // A host may hold nothing while it computes, and that must not make one message seem much.
        const double usual_input = inputs_.median_of_others(one.input_of_round());
        least = std::max({least, message_size(one), one.peers <= 2 ? usual_input : usual_input / 3});
        // A result can be a few messages. Then only the time tells computing from lateness.
        const auto is_like = [&](std::size_t nth) {
            return is_near(one.usual_tail(), tails_.of_others(nth, one.usual_tail()), like_computing);
        };
        const bool may_be_result = is_like(0) || is_like(1) || is_like(tails_.others() / 2);
        // One other host may be late too.
        const double many_messages =
            is_full_mesh(one) ? std::min(far_more, nearly_all_peers * one.peers) : far_more;
        const double tails = tail_share(one);
        if (may_be_result &&
            (is_near(tails, tail_shares_.median_of_others(tails), like_computing) ||
             (is_small_mesh(one) && is_near(tails, tail_shares_.of_others(0, tails), like_computing))))
            return 0;
        const bool is_enough =
            held >= more * least &&
            (!may_be_result || (one.peers > 2 && held >= many_messages * message_size(one)));
        return is_enough ? share - rivals[1] : 0;
    }

    /// Where all send to all, a late host has nearly everyone's message before it sends. Each of the others
    /// has just one, the late host's.
    double as_lone_holder(const JobHost& one) const {
        constexpr double about_one = 1.3;
        if (!is_full_mesh(one) || asks_for_data_ ||
            one.gaps.after_lead.mean_bytes() < nearly_all_peers * one.peers * message_size(one))
            return 0;
        const double own = messages_in_tail(one), theirs = held_messages_.of_others(0, own);
        return theirs <= std::max(about_one, own / 2) ? one.share(one.gaps.after_lead.time) : 0;
    }

    /// With no computing between the rounds, the input piles up from the start of the gap.
    double by_input(const JobHost& one) const {
        constexpr double far_more = 2;
        const std::size_t nth = inputs_.others() > 2 ? 1 : 0;
        if (job_.shape != Job::Shape::symmetric ||
            held_without_lead(one) <
                far_more * std::max(message_size(one), inputs_.of_others(nth, one.input_of_round())))
            return 0;
        return one.share(one.gaps.without_lead.time) - tail_shares_.of_others(nth, tail_share(one));
    }

    /// Where data comes only when it is asked for, none comes early. So the others' computing shows in full.
    double by_own_time(const JobHost& one) const {
        return asks_for_data_ ? data_tails_.excess(data_tail_share(one)) : 0;
    }

    /// The others have two gaps in a round, one to compute and one to wait. It has one that spans both.
    double by_gap(const JobHost& one) const {
        const double longer = job_.shape == Job::Shape::symmetric ? 1.2 : 1.15;
        if (inner_gaps_.others() == 0 || one.usual_gap < longer * inner_gaps_.of_others(0, one.usual_gap))
            return 0;
        // A host that waits for a late clear-to-send has one long gap too. by_own_time() tells them apart.
        if (job_.shape == Job::Shape::symmetric) return asks_for_data_ ? 0 : tail_share(one);
        // A tree's root has the longest gaps by nature, but no input lies unused in them.
        return job_.shape == Job::Shape::tree ? one.share(one.gaps.after_lead.tail) : 0;
    }

    /// The others agree on how long computing takes, and it takes much longer.
    double by_tail(const JobHost& one) const {
        constexpr double much_longer = 1.4, agreement = 0.15, in_step = 0.9;
        const double own = one.usual_tail(), usual = tails_.of_others(0, own);
        if (own < much_longer * usual || usual < real_phase * one.usual_gap ||
            !is_near(usual, tails_.of_others(1, own), agreement) ||
            one.usual_gap < in_step * gaps_.of_others(0, one.usual_gap))
            return 0;
        // Where all send to all, the earliest host has long tails too.
        if (is_full_mesh(one)) return 0;
        // After a long lead it has done its computing already, and all of its tail is delay.
        if (one.rounds.split_count * 2 > one.rounds.count) return tail_share(one);
        // Where computing overlaps, the others may only split theirs into more gaps.
        if (tail_share(one) < tail_shares_.of_others(0, tail_share(one))) return 0;
        return tail_share(one) * (1 - usual / own);
    }

    const Job& job_;
    /// Those that hold input longest.
    std::vector<const JobHost*> holders_;
    const Figures waiting_{job_, waiting_share};
    const Figures gaps_{job_, &JobHost::usual_gap};
    const Figures tails_{job_, &JobHost::usual_tail};
    const Figures inner_gaps_{job_, &JobHost::usual_gap, is_inner};
    const Figures data_tails_{job_, data_tail_share};
    const Figures held_messages_{job_, messages_in_tail};
    const Figures tail_shares_{job_, tail_share};
    const Figures inputs_{job_, &JobHost::input_of_round};
    const Figures leaf_rates_{job_, bytes_per_time, std::mem_fn(&JobHost::is_leaf)};
    const Figures leaf_tails_{job_, data_tail_share, std::mem_fn(&JobHost::is_leaf)};
    const Figures leaf_inputs_{job_, &JobHost::input_of_round, std::mem_fn(&JobHost::is_leaf)};
    const Figures inner_late_tails_{job_, late_tail_share, is_inner};
    const Figures inner_tails_{job_, tail_share, is_inner};
    const bool asks_for_data_ = std::ranges::all_of(job_.members, &JobHost::asks_for_data);
};

}  // namespace

std::vector<Lateness> measure_lateness(const Job& job) {
    const Comparison comparison(job);
    std::vector<Lateness> all;
    all.reserve(job.members.size());
    for (const JobHost& member : job.members) all.push_back(comparison.lateness(member));
    // Where most hosts seem late, the comparison has failed.
    const std::size_t late =
        std::ranges::count_if(all, [](const Lateness& one) { return one.share >= harmful_share; });
    if (late * 2 > all.size()) std::ranges::fill(all, Lateness{});
    return all;
}

}  // namespace rdmascope::analysis
