#include "dissector/analysis/findings/job.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

namespace rdmascope::analysis {
namespace {

using Coverage = JobJudgement::Coverage;

/// What the connections say of one host.
struct HostFacts {
    std::vector<std::uint32_t> streams;
    wire::Network network{};
    /// On the connection that lost most.
    Nanoseconds time_lost = 0;
    bool is_congested = false;
    /// When it last sent a DREQ, or 0.
    Nanoseconds disconnected = 0;
    /// NCCL: the longest that a sender waited for its clear-to-sends, if it sent any.
    std::optional<Nanoseconds> took_to_clear;
};

class JobExaminer {
public:
    JobExaminer(const Summary& summary, JobJudgement& judgement) : summary_(summary), judgement_(judgement) {}

    void examine(const Job& job) {
        const std::vector<SlowLink> slow_links = find_slow_links(job);
        for (const JobHost& member : job.members) judgement_.waited_for[member.turns->address] = 0;
        for (const SlowLink& link : slow_links) conclude_slow_link(job, link);
        // A slow link puts the hosts out of step in ways that look like lateness.
        if (!slow_links.empty()) return;

        std::vector<Lateness> lateness = measure_lateness(job);
        const JobHost* hung = find_hung(job);
        for (std::size_t i = 0; i < job.members.size(); ++i) {
            const JobHost& member = job.members[i];
            Lateness& late = lateness[i];
            // A host that waits for its own retransmissions is not late.
            if (late.share >= harmful_share) late.share -= member.share(facts_of(member).time_lost);
            if (late.share <= 0) continue;
            judgement_.waited_for[member.turns->address] = time_of(late.share, member);
            if (late.share < harmful_share) continue;
            conclude_late(job, member, late);
            // When such a job ends, others get their last input late, and seem to stop.
            if (hung != &member) hung = nullptr;
        }
        if (hung != nullptr) conclude_hung(job, *hung);
    }

private:
    static Nanoseconds time_of(double share, const JobHost& member) {
        return static_cast<Nanoseconds>(share * member.span);
    }

    /// Made only once a host stands out, as there may be very many connections.
    const HostFacts& facts_of(const JobHost& member) {
        constexpr std::size_t most_streams = 64;
        if (!hosts_.empty()) return hosts_[member.turns->address];
        for (const ConnectionSummary& one : summary_.connections) {
            if (!wire::is_reliable(one.transport)) continue;
            for (const End* end : {&one.a, &one.b}) {
                HostFacts& host = hosts_[end->address];
                if (host.streams.size() < most_streams &&
                    (host.streams.empty() || host.streams.back() != one.stream))
                    host.streams.push_back(one.stream);
                host.network = one.network;
                host.time_lost =
                    std::max(host.time_lost, one.a.time[Limit::recovery] + one.b.time[Limit::recovery]);
                host.is_congested |= end->time[Limit::congestion] > end->time[Limit::link];
                host.disconnected = std::max(host.disconnected, end->disconnect_time.value_or(0));
                if (end->upper && !end->upper->senders_ranks.empty())
                    host.took_to_clear = std::max(host.took_to_clear.value_or(0), end->upper->receiver_took);
            }
        }
        ranks_ = find_ranks(summary_.connections);
        return hosts_[member.turns->address];
    }

    Conclusion& conclude(FindingKind kind, Blame::Part part, const JobHost& member, const Tally& evidence,
                         facts::Any facts) {
        const HostFacts& host = facts_of(member);
        const Party party{member.turns->address};
        return judgement_.conclusions.emplace_back(Conclusion{
            .kind = kind,
            .severity = Severity::warning,
            .confidence = Confidence::likely,
            .blames = {part, {party.address}},
            .streams = host.streams,
            .evidence = evidence,
            .observations = {{party, party, host.network, Place::senders_side, std::move(facts)}}});
    }

    /// Cites the requests that end its latest long gaps.
    static Tally evidence_of(const JobHost& member, double share) {
        Tally evidence{.count = 1, .time_lost = time_of(share, member), .when = member.turns->active};
        for (const Gap& gap : member.turns->recent) {
            if (static_cast<double>(gap.time.length()) * 2 >= member.usual_gap) evidence.cite(gap.frame);
        }
        return evidence;
    }

    void conclude_slow_link(const Job& job, SlowLink link) {
        const JobHost& member = *std::exchange(link.member, nullptr);
        // A sender that CNPs slow down has its own finding.
        if (link.bits_per_second != 0 && facts_of(member).is_congested) return;
        judgement_.waited_for[member.turns->address] = time_of(link.share, member);
        conclude(FindingKind::slow_path, Blame::Part::path, member, evidence_of(member, link.share),
                 facts::SlowPath{link, job.members.size()});
    }

    /// A receiver is not ready if senders wait longer for its clear-to-sends than for the others'.
    facts::Straggler::Role find_role(const Job& job, const JobHost& member, Nanoseconds late) {
        using enum facts::Straggler::Role;
        const std::optional<Nanoseconds> own = facts_of(member).took_to_clear;
        if (!own) return ranks_.contains(member.turns->address) ? late_sender : unknown;
        std::vector<double> others;
        for (const JobHost& other : job.members) {
            if (const auto took = facts_of(other).took_to_clear; took && &other != &member)
                others.push_back(other.share(*took));
        }
        return member.share(*own) - median(others) >= member.share(late / 2) ? late_receiver : late_sender;
    }

    void conclude_late(const Job& job, const JobHost& member, Lateness late) {
        const Tally evidence = evidence_of(member, late.share);
        const facts::Straggler::Role role = find_role(job, member, evidence.time_lost);
        Conclusion& conclusion =
            conclude(FindingKind::straggler, Blame::Part::application, member, evidence,
                     facts::Straggler{late, job.members.size(), member.rounds.count, evidence.time_lost,
                                      ranks_of(member), role, !summary_.is_job});
        // Near the threshold, hosts that only differ a little in speed can add up to as much.
        if (late.share < 2 * harmful_share) conclusion.confidence = Confidence::possible;
    }

    void conclude_hung(const Job& job, const JobHost& member) {
        const auto is_over = [&](const JobHost& one) {
            return facts_of(one).disconnected >= one.turns->active.to;
        };
        const auto has_failed = [&](const ConnectionSummary& one) {
            return one.a.troubles.details().unanswered || one.b.troubles.details().unanswered ||
                   one.a.troubles.details().fatal_nak || one.b.troubles.details().fatal_nak;
        };
        // A connection that has failed stops a job too, and has its own finding.
        if (std::ranges::any_of(job.members, is_over) ||
            std::ranges::any_of(summary_.connections, has_failed))
            return;
        const Gap& open = member.turns->open;
        Tally evidence;
        evidence.add(open.time.from, open.frame);
        evidence.lose({open.input.to, open.time.to});
        Nanoseconds& waited = judgement_.waited_for[member.turns->address];
        waited = add_time(waited, open.tail());
        const facts::Hang hang{job.members.size(), open.time.length(),
                               static_cast<Nanoseconds>(job.usual_gap), ranks_of(member)};
        conclude(FindingKind::straggler, Blame::Part::application, member, evidence, hang).severity =
            Severity::error;
    }

    std::vector<std::uint32_t> ranks_of(const JobHost& member) const {
        const auto found = ranks_.find(member.turns->address);
        return found != ranks_.end() ? found->second : std::vector<std::uint32_t>();
    }

    const Summary& summary_;
    JobJudgement& judgement_;
    boost::unordered_flat_map<wire::Address, HostFacts, wire::AddressHash> hosts_;
    std::map<wire::Address, std::vector<std::uint32_t>> ranks_;
};

/// Each packet that the capture lacks can make two gaps look like one.
bool misses_too_much(const Summary& summary, std::uint64_t reported_drops) {
    constexpr std::uint64_t one_in = 100;
    std::uint64_t missed = 0;
    for (const ConnectionSummary& one : summary.connections) missed += one.missed_packets();
    return std::max(missed, reported_drops) > summary.totals.rdma_packets / one_in;
}

}  // namespace

JobJudgement examine_jobs(const Summary& summary, std::uint64_t reported_drops) {
    JobJudgement judgement;
    if (summary.turns.empty()) return judgement;
    JobExaminer examiner(summary, judgement);
    const bool is_lossy = misses_too_much(summary, reported_drops);
    for (const HostGroup& group : find_host_groups(summary.connections)) {
        if (group.hosts.size() < Job::fewest_members) continue;
        Coverage coverage = Coverage::no_job;
        if (const auto home = summary.is_job ? std::nullopt : group.capture_host()) {
            if (find_balanced_turns(group.hosts[*home], summary.turns) != nullptr)
                coverage = Coverage::one_host;
        } else if (const std::optional<Job> job = find_job(group, summary)) {
            coverage = is_lossy                                   ? Coverage::lossy_capture
                       : job->members.size() < group.hosts.size() ? Coverage::some_hosts
                                                                  : Coverage::all_hosts;
            if (!is_lossy) examiner.examine(*job);
        }
        judgement.coverage = std::max(judgement.coverage, coverage);
    }
    return judgement;
}

}  // namespace rdmascope::analysis
