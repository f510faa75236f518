// A job that has ended and a job that hangs are both silent. In one that hangs, a round has begun.
#include "dissector/analysis/job/stragglers.hpp"

namespace rdmascope::analysis {
namespace {

/// Whether input for a new round came after its last request.
bool is_interrupted(const JobHost& one, const Job& job) {
    // In a tree, the usual gap also spans the way to the root and back.
    const double long_lead = job.shape == Job::Shape::tree ? 0.25 : 0.6;
    const Gap& open = one.turns->open;
    return !one.is_leaf() && open.bytes != 0 && static_cast<double>(open.lead()) >= long_lead * job.usual_gap;
}

/// Whether it has all that it usually needs to go on. In a tree, that is something from each child.
bool has_its_input(const JobHost& one, const Job& job) {
    const double part = job.shape == Job::Shape::symmetric ? 0.5 : 1 - 0.5 / one.peers;
    return one.turns->open.bytes != 0 &&
           static_cast<double>(one.turns->open.bytes) >= part * one.input_of_round();
}

/// On the clock that all share. Nothing if its capture has no packet in common with the others.
std::optional<Nanoseconds> last_request(const JobHost& one, const Job& job) {
    if (!job.has_one_clock && !one.turns->clock_offset) return std::nullopt;
    return one.turns->active.to - one.turns->clock_offset.value_or(0);
}

/// Leaves, and hosts that all play one part, begin a round with a request. Another such host that has not
/// done so may be the cause just as well.
bool have_all_others_begun(const JobHost& one, const Job& job) {
    const std::optional<Nanoseconds> own = last_request(one, job);
    return own && std::ranges::all_of(job.members, [&](const JobHost& other) {
               const bool begins_rounds = job.shape == Job::Shape::symmetric || other.is_leaf();
               return &other == &one || !begins_rounds ||
                      last_request(other, job) > *own + one.turns->open.lead() / 2;
           });
}

/// Null unless there is just one.
const JobHost* only_one(const Job& job, const auto& condition) {
    return std::ranges::count_if(job.members, condition) == 1 ? &*std::ranges::find_if(job.members, condition)
                                                              : nullptr;
}

}  // namespace

const JobHost* find_hung(const Job& job) {
    constexpr double long_silence = 4;
    const auto is_silent = [&](const JobHost& one) {
        return static_cast<double>(one.turns->open.tail()) >=
               long_silence * std::max(job.usual_gap, one.usual_gap);
    };
    // The others may wait for a host that no capture shows.
    if (job.shape == Job::Shape::other || job.members.size() < job.group.hosts.size() ||
        !std::ranges::all_of(job.members, is_silent))
        return nullptr;

    const auto is_ready = [&](const JobHost& one) {
        return is_interrupted(one, job) && has_its_input(one, job);
    };
    if (std::ranges::any_of(job.members, is_ready)) {
        // Early clear-to-sends let one child run ahead, so an inner node can seem to have all its input.
        if (job.shape == Job::Shape::tree && std::ranges::all_of(job.members, &JobHost::asks_for_data))
            return nullptr;
        const JobHost* ready = only_one(job, is_ready);
        return ready != nullptr && have_all_others_begun(*ready, job) ? ready : nullptr;
    }
    // A leaf gets no early input. But the others have sent theirs, and the nodes above it wait for the rest.
    if (std::ranges::none_of(job.members, [&](const JobHost& one) { return is_interrupted(one, job); }))
        return nullptr;
    return only_one(job, [&](const JobHost& one) { return one.is_leaf() && has_its_input(one, job); });
}

}  // namespace rdmascope::analysis
