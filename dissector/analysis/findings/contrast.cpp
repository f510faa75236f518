#include "dissector/analysis/findings/contrast.hpp"

#include <cmath>
#include <numeric>
#include <set>

namespace rdmascope::analysis {
namespace {

using Attribute = facts::Contrast::Attribute;
using Difference = facts::Contrast::Difference;
using Value = std::optional<std::int64_t>;

/// One direction of a connection that sends requests.
struct Member {
    const End* sender;
    const End* receiver;
    /// The times that it lost something. 0 for a healthy one.
    std::uint64_t faults;
    /// It was still retrying at the end.
    bool is_stuck;
};

/// How an attribute varies among healthy connections.
enum class Variety : std::uint8_t {
    /// Somebody chose it, and mostly the same for all.
    chosen,
    /// It differs from host to host.
    by_place,
    /// It differs from connection to connection.
    by_connection,
};

struct Measure {
    Attribute attribute;
    Variety variety;
    /// Nothing where it is unknown, or does not apply.
    Value (*value)(const End& sender, const Envelope& envelope);
};

Value largest_packet(const End& sender, const Envelope& /*envelope*/) {
    const std::optional<event::Unanswered>& last = sender.troubles.details().unanswered;
    return std::max(sender.largest_delivered, last ? last->request.size : 0);
}

Value has_long_messages(const End& sender, const Envelope& /*envelope*/) {
    const std::uint64_t messages =
        std::accumulate(sender.operations.begin(), sender.operations.end(), std::uint64_t{0});
    return sender.request_packets > messages + sender.troubles[Flag::retransmission].count;
}

Value commonest_operation(const End& sender, const Envelope& /*envelope*/) {
    return std::ranges::max_element(sender.operations) - sender.operations.begin();
}

// To compare connections by one more thing, add it here and give it words.
constexpr std::array measures{
    Measure{Attribute::network, Variety::chosen,
            [](const End&, const Envelope& with) { return Value(static_cast<int>(with.network)); }},
    Measure{Attribute::p_key, Variety::chosen,
            [](const End&, const Envelope& with) { return Value(with.p_key); }},
    Measure{Attribute::link_local, Variety::chosen,
            [](const End& sender, const Envelope&) { return Value(sender.address.is_link_local()); }},
    Measure{Attribute::vlan, Variety::by_place,
            [](const End&, const Envelope& with) { return with.vlan ? Value(with.vlan) : Difference::none; }},
    Measure{
        Attribute::vni, Variety::by_place,
        [](const End&, const Envelope& with) { return with.vni != 0 ? Value(with.vni) : Difference::none; }},
    Measure{Attribute::dscp, Variety::chosen,
            [](const End&, const Envelope& with) { return Value(with.dscp); }},
    Measure{Attribute::priority, Variety::chosen,
            [](const End&, const Envelope& with) { return Value(with.priority); }},
    Measure{Attribute::ecn, Variety::chosen,
            [](const End&, const Envelope& with) { return Value(with.is_ecn_capable); }},
    Measure{Attribute::hop_limit, Variety::by_place,
            [](const End&, const Envelope& with) { return Value(with.hop_limit); }},
    Measure{Attribute::source_port, Variety::by_connection,
            [](const End&, const Envelope& with) { return Value(with.source_port); }},
    Measure{Attribute::size, Variety::by_connection, largest_packet},
    Measure{Attribute::long_messages, Variety::by_connection, has_long_messages},
    Measure{Attribute::operation, Variety::by_connection, commonest_operation},
};

/// Nothing for one that is neither: it may have trouble out of view, or of another sort.
std::optional<Member> classify(const End& sender, const End& receiver) {
    using enum Trouble;
    if (sender.request_packets == 0 || !sender.envelope ||
        receiver.troubles.sum({Flag::nak_rnr, Flag::nak_fatal}).count != 0)
        return std::nullopt;
    const Troubles& troubles = sender.troubles;
    const std::uint64_t faults = troubles
                                     .sum({request_lost_before, request_lost_after, request_lost_somewhere,
                                           response_lost_before, response_lost_after, response_lost_somewhere,
                                           unexplained_round, reordering_nak, Flag::timeout})
                                     .count;
    const std::optional<event::Unanswered>& last = troubles.details().unanswered;
    const bool is_stuck = last && last->rounds >= 2;
    if (faults == 0 && !is_stuck && !sender.was_answered()) return std::nullopt;
    return Member{&sender, &receiver, std::max<std::uint64_t>(faults, is_stuck), is_stuck};
}

struct Sides {
    std::vector<Member> troubled;
    std::vector<Member> healthy;
    /// All are between the same two hosts.
    bool is_one_path = false;

    bool are_all_stuck() const { return std::ranges::all_of(troubled, &Member::is_stuck); }
};

/// Whether the faults would hardly have fallen on just these connections by chance.
bool is_beyond_chance(const Measure& measure, const Difference& difference, const Sides& sides,
                      double share_of_packets) {
    constexpr double rare = 0.05, very_rare = 0.01;
    const std::size_t troubled = sides.troubled.size();
    // One connection always has a port or a size of its own, unless the others agree among themselves.
    const bool others_agree = difference.others.size() == 1 && difference.unlike > 1;
    if (measure.variety == Variety::by_connection && troubled == 1 && !others_agree) return false;
    if (measure.variety != Variety::chosen && !sides.is_one_path &&
        std::ranges::all_of(sides.troubled, [&](const Member& one) {
            return one.sender->address == sides.troubled.front().sender->address;
        }))
        return false;
    if (difference.alike != 0) {
        const auto with_value = static_cast<double>(troubled + difference.alike);
        return std::pow(with_value / (with_value + static_cast<double>(difference.unlike)), troubled) <=
               very_rare;
    }
    double faults = 0;
    for (const Member& one : sides.troubled) faults += static_cast<double>(one.faults);
    return sides.are_all_stuck() || std::pow(share_of_packets, faults) <= rare;
}

std::optional<Difference> compare_by(const Measure& measure, const Sides& sides) {
    const auto measured = [&](const Member& one) {
        return measure.value(*one.sender, one.sender->envelope.value_or(Envelope{}));
    };
    const Value least = measured(*std::ranges::min_element(sides.troubled, {}, measured));
    if (!least) return std::nullopt;
    // A size fails from some limit on.
    const auto value_of = [&](const Member& one) {
        return measure.attribute == Attribute::size ? std::min(measured(one), least) : measured(one);
    };

    Difference difference{measure.attribute, *least};
    double packets_with_value = 0, other_packets = 0;
    for (const Member& one : sides.troubled) {
        if (value_of(one) != least) return std::nullopt;
        packets_with_value += static_cast<double>(one.sender->request_packets);
    }
    std::set<std::int64_t> others;
    for (const Member& one : sides.healthy) {
        const Value value = value_of(one);
        if (!value) continue;
        if (value == least) {
            ++difference.alike;
        } else {
            ++difference.unlike;
            others.insert(*value);
            other_packets += static_cast<double>(one.sender->request_packets);
        }
    }
    difference.others.assign(others.begin(), others.end());
    const double share = packets_with_value / (packets_with_value + other_packets);
    return !others.empty() && is_beyond_chance(measure, difference, sides, share) ? std::optional(difference)
                                                                                  : std::nullopt;
}

/// The nearest connections that include a healthy one: between the same hosts, else with one of them, else
/// all.
Sides choose_sides(const std::vector<Member>& members, const Observation& worst) {
    for (const int hosts_in_common : {2, 1, 0}) {
        Sides sides{.is_one_path = hosts_in_common == 2};
        for (const Member& one : members) {
            if ((one.sender->address == worst.sender.address) +
                    (one.receiver->address == worst.receiver.address) >=
                hosts_in_common)
                (one.faults != 0 ? sides.troubled : sides.healthy).push_back(one);
        }
        if (!sides.healthy.empty()) return sides;
    }
    return {};
}

void count_still_answered(const std::vector<Member>& members, const Observation& worst, Nanoseconds since,
                          facts::Contrast& contrast) {
    const Envelope own = worst.envelope.value_or(Envelope{});
    contrast.has_own_port = own.source_port.has_value();
    for (const Member& one : members) {
        if (one.is_stuck || one.receiver->address != worst.receiver.address || one.receiver->responses == 0 ||
            one.receiver->last_time <= since)
            continue;
        ++contrast.still_answered;
        contrast.has_own_port &=
            !one.sender->envelope || one.sender->envelope->source_port != own.source_port;
    }
}

}  // namespace

facts::Contrast find_contrast(const Conclusion& conclusion,
                              const std::vector<ConnectionSummary>& connections) {
    using enum FindingKind;
    const Observation& worst = conclusion.observations.front();
    facts::Contrast contrast;
    if (const auto* error = std::get_if<facts::RemoteError>(&worst.facts)) {
        if (error->nak && error->nak->request && error->nak->code == wire::invalid_request_nak)
            return {.novelty = error->nak->novelty, .operation = error->nak->request->operation};
    }
    constexpr std::array about_the_path{network_loss, timeout,         no_response,
                                        reordering,   ignored_answers, path_error};
    if (conclusion.severity == Severity::info || std::ranges::count(about_the_path, conclusion.kind) == 0)
        return contrast;

    std::vector<Member> members;
    for (const ConnectionSummary& one : connections) {
        for (const auto& member : {classify(one.a, one.b), classify(one.b, one.a)}) {
            if (member) members.push_back(*member);
        }
    }
    Sides sides = choose_sides(members, worst);
    if (const auto* silence = std::get_if<facts::NoResponse>(&worst.facts)) {
        const Interval when = conclusion.evidence.when.value_or(Interval{});
        const Nanoseconds first_retry =
            when.from + silence->last.duration / std::max<Nanoseconds>(silence->last.rounds, 1);
        count_still_answered(members, worst, first_retry, contrast);
        contrast.novelty = silence->last.novelty;
        contrast.operation = silence->last.request.operation;
        // If it had worked, then others that had ended before it failed might have failed too.
        if (silence->last.answers != event::Unanswered::Answers::never)
            std::erase_if(sides.healthy,
                          [&](const Member& one) { return one.receiver->last_time <= first_retry; });
    }
    if (sides.troubled.empty()) return contrast;
    contrast.troubled = sides.troubled.size();
    for (const Measure& measure : measures) {
        if (auto difference = compare_by(measure, sides))
            contrast.differences.push_back(std::move(*difference));
    }
    return contrast;
}

}  // namespace rdmascope::analysis
