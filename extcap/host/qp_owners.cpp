#include "extcap/host/qp_owners.hpp"

#include <utility>

namespace rdmascope::extcap {

using analysis::Nanoseconds;

void QpOwners::update(const List& list, analysis::Interval taken) {
    // Packets of a QP that is gone may still wait in the buffer, or for a trigger.
    constexpr Nanoseconds remembered_for = 30 * analysis::second;
    while (!ended_.empty() && ended_.front().time.to < taken.to - remembered_for) ended_.pop_front();
    for (auto at = open_.begin(); at != open_.end();) {
        if (list.contains(at->first)) {
            ++at;
        } else {
            ended_.emplace_back(std::move(at->second)).time.to = taken.to;
            at = open_.erase(at);
        }
    }
    for (const auto& [qpn, owner] : list) learn(qpn, owner, taken.to);
    last_list_began_ = taken.from;
}

void QpOwners::learn(std::uint32_t qpn, const SharedOwner& owner, Nanoseconds now) {
    Tenure& tenure = open_[qpn];
    if (tenure.owner && (tenure.owner == owner || *tenure.owner == *owner)) return;
    if (tenure.owner) ended_.emplace_back(std::move(tenure)).time.to = now;
    tenure = {qpn, owner, {last_list_began_, analysis::latest_time}};
}

QpOwners::SharedOwner QpOwners::find(std::uint32_t qpn, Nanoseconds time) const {
    SharedOwner found;
    if (const auto open = open_.find(qpn); open != open_.end() && open->second.time.from <= time)
        found = open->second.owner;
    for (auto at = ended_.rbegin(); at != ended_.rend() && at->time.to >= time; ++at) {
        if (at->qpn != qpn || at->time.from > time) continue;
        if (found && *found != *at->owner) return nullptr;
        found = at->owner;
    }
    return found;
}

std::vector<analysis::Holding> QpOwners::take(News news) {
    using Told = Tenure::Told;
    std::vector<analysis::Holding> holdings;
    std::map<std::tuple<const analysis::Owner*, Nanoseconds, Nanoseconds>, std::size_t> places;
    const auto tell = [&](Tenure& tenure, Told told) {
        const bool is_wanted = news == News::everything_again ||
                               (tenure.told != told && (news == News::all || tenure.told == Told::start));
        if (!is_wanted) return;
        tenure.told = told;
        const auto [place, is_new] =
            places.try_emplace({tenure.owner.get(), tenure.time.from, tenure.time.to}, holdings.size());
        if (is_new) holdings.push_back({*tenure.owner, tenure.time});
        holdings[place->second].qpns.push_back(tenure.qpn);
    };
    for (Tenure& tenure : ended_) tell(tenure, Told::all);
    for (auto& entry : open_) tell(entry.second, Told::start);
    return holdings;
}

}  // namespace rdmascope::extcap
