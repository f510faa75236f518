// A host that computes and a host that waits are both silent. What came in, and when, tells them apart.
// Each rule compares a host with those that have the same part to play, so none needs the clocks to agree.
#include "dissector/analysis/job/stragglers.hpp"

namespace rdmascope::analysis {
namespace {

using Sign = Lateness::Sign;

/// A part of a round that is shorter than this may be no more than the hosts' jitter.
constexpr double real_phase = 1.0 / 6;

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
    double median_of_others(double own) const {
        return others() == 0 ? 0 : of_others((others() - 1) / 2, own);
    }

private:
    std::vector<double> values_;
};

double tail_share(const JobHost& one) { return one.share(one.gaps.tail); }
double waiting_share(const JobHost& one) { return one.share(elapsed(one.gaps.tail, one.gaps.length)); }
double input_of_gap(const JobHost& one) {
    return one.gaps.bytes / std::max(1.0, static_cast<double>(one.gaps.count));
}
bool is_inner(const JobHost& one) { return !one.is_leaf(); }

class Comparison {
public:
    explicit Comparison(const Job& job) : job_(job) {}

    Lateness lateness(const JobHost& one) const {
        Lateness worst;
        const auto consider = [&](Sign sign, double share) {
            if (share > worst.share) worst = {sign, share};
        };
        if (one.is_leaf()) {
            consider(Sign::slow_to_answer, as_leaf(one));
        } else if (job_.shape == Job::Shape::tree) {
            consider(Sign::holds_input, as_inner_node(one));
        } else {
            consider(Sign::holds_input, by_input(one));
            consider(Sign::misses_turn, by_gap(one));
            consider(Sign::slow_to_answer, by_tail(one));
        }
        // From a capture point that is not at the host, each answer seems late by a round trip.
        worst.share -= one.share(one.round_trip) * static_cast<double>(one.gaps.count);
        // It holds the job up only as far as most of the others wait.
        worst.share = std::clamp(worst.share, 0.0, waiting_.median_of_others(waiting_share(one)) * 2);
        return worst;
    }

private:
    /// A leaf gets the result, computes, and sends. The others spend the difference waiting for the result.
    double as_leaf(const JobHost& one) const {
        constexpr double in_step = 0.25;
        if (leaf_tails_.others() == 0 ||
            !is_near(one.usual_gap, leaf_gaps_.median_of_others(one.usual_gap), in_step))
            return 0;
        return tail_share(one) - leaf_tails_.median_of_others(tail_share(one));
    }

    /// An inner node passes data on as soon as it has all of it.
    double as_inner_node(const JobHost& one) const {
        const double held = one.gaps.tail_times_bytes / std::max(1.0, static_cast<double>(one.gaps.tail));
        if (held < leaf_inputs_.of_others(leaf_inputs_.others() / 2, 0) / 2) return 0;
        // A lone hub whose leaves answer at once is a client of servers, and its pauses are its own affair.
        if (inner_tails_.others() == 0 && leaf_tails_.of_others(leaf_tails_.others() / 2, 0) < real_phase)
            return 0;
        return tail_share(one) - inner_tails_.median_of_others(tail_share(one));
    }

    /// The others go on sending to it for as long as they can.
    double by_input(const JobHost& one) const {
        constexpr double far_more = 1.9;
        if (job_.shape != Job::Shape::symmetric) return 0;
        // One other host may be late too.
        const double usual = held_.of_others(held_.others() > 2 ? 1 : 0, one.held_bytes());
        if (one.held_bytes() < far_more * std::max(usual, smallest_input_)) return 0;
        return one.share(one.gaps.hold);
    }

    /// The others have two gaps in a round, one to compute and one to wait. It has one that spans both.
    double by_gap(const JobHost& one) const {
        constexpr double longer = 1.08, like_computing = 0.25;
        if (one.usual_gap < longer * gaps_.of_others(0, one.usual_gap)) return 0;
        // Where the parts differ, a host may have nothing to do between its input and the result.
        const double hold = one.share(one.gaps.hold);
        if (job_.shape != Job::Shape::symmetric &&
            is_near(hold, tail_shares_.of_others(0, tail_share(one)), like_computing))
            return 0;
        return hold;
    }

    /// The others agree on how long computing takes, and it takes much longer.
    double by_tail(const JobHost& one) const {
        constexpr double much_longer = 1.25, agreement = 0.15, in_step = 0.9;
        const double own = one.usual_tail(), usual = tails_.of_others(0, own);
        if (own < much_longer * usual || usual < real_phase * one.usual_gap ||
            !is_near(usual, tails_.of_others(1, own), agreement) ||
            one.usual_gap < in_step * gaps_.of_others(0, one.usual_gap))
            return 0;
        // After a long lead it has done its computing already, and all of its tail is delay.
        const bool has_computed = one.gaps.split_count * 2 > one.main_gaps.count;
        return tail_share(one) * (has_computed ? 1 : 1 - usual / own);
    }

    const Job& job_;
    const Figures waiting_{job_, waiting_share};
    const Figures gaps_{job_, &JobHost::usual_gap};
    const Figures tails_{job_, &JobHost::usual_tail};
    const Figures tail_shares_{job_, tail_share};
    const Figures held_{job_, &JobHost::held_bytes};
    const Figures inputs_{job_, input_of_gap};
    const Figures leaf_gaps_{job_, &JobHost::usual_gap, std::mem_fn(&JobHost::is_leaf)};
    const Figures leaf_tails_{job_, tail_share, std::mem_fn(&JobHost::is_leaf)};
    const Figures leaf_inputs_{job_, input_of_gap, std::mem_fn(&JobHost::is_leaf)};
    const Figures inner_tails_{job_, tail_share, is_inner};
    /// About one message. A host that holds none through its computing must not make one seem much.
    const double smallest_input_ = inputs_.of_others(inputs_.others() / 2, 0) / 2;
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
