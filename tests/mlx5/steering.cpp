#include "tests/mlx5/steering.hpp"

#include <algorithm>

namespace rdmascope::mlx5model {

Steering::Steering(const Settings& settings, unsigned device)
    : sniffer_rss_(settings.model.sniffer_rss), port_address_{2, 0,
                                                              0, 0,
                                                              0, static_cast<std::uint8_t>(2 * device + 1)} {}

void Steering::add(const Rule& rule) {
    rules_.insert(std::ranges::upper_bound(rules_, rule.table, {}, &Rule::table), &rule);
    rules_changed();
}

void Steering::remove(const Rule& rule) {
    std::erase(rules_, &rule);
    rules_changed();
}

void Steering::rules_changed() {
    by_path_.clear();
    sole_queues_.clear();
    known_.clear();
    queues_.clear();
    for (const Rule* rule : rules_) {
        for (const auto& queue : rule->qp->table->entries) queues_.insert(queue.get());
    }
}

const Steering::Route& Steering::find_route(const simnic::Traffic& frame) {
    latest_.clear();
    follow_rules(read_headers(frame.headers()), latest_);
    const std::uint32_t path = frame.path();
    if (path == simnic::Traffic::unique_path) return latest_;
    if (path >= by_path_.size()) by_path_.resize(path + 1);
    sole_queues_.resize(by_path_.size());
    if (latest_.size() == 1) sole_queues_[path] = latest_[0];
    return *(by_path_[path] = &*known_.insert(latest_).first);
}

/// One entry of a table matches. Rules with the same match share an entry, which names each queue pair once.
void Steering::follow_rules(const Headers& headers, Route& route) const {
    const Rule* entry = nullptr;
    for (auto next = rules_.begin(); next != rules_.end(); ++next) {
        const Rule& rule = **next;
        if (entry != nullptr && entry->table == rule.table) {
            const auto is_repeated_by_rule = [&](const Rule* earlier) {
                return earlier->table == rule.table && earlier->qp == rule.qp &&
                       earlier->match.is_same_as(rule.match);
            };
            if (!rule.match.is_same_as(entry->match) ||
                std::any_of(rules_.begin(), next, is_repeated_by_rule))
                continue;
        } else {
            if (entry != nullptr && entry->traps) return;
            if (rule.table == FlowTable::leftovers && netdev_takes(headers)) return;
            if (!rule.match.accepts(headers)) continue;
            entry = &rule;
        }
        const auto& queues = rule.qp->table->entries;
        const bool spreads = queues.size() > 1 && (sniffer_rss_ || rule.table != FlowTable::sniffer);
        route.push_back(queues[spreads ? rule.qp->hash(headers) & (queues.size() - 1) : 0].get());
    }
}

bool Steering::netdev_takes(const Headers& headers) const {
    const auto& destination = headers.ethernet.dst_mac;
    return std::ranges::equal(destination, port_address_) ||
           std::ranges::count(destination, 0xff) == ETH_ALEN;
}

}  // namespace rdmascope::mlx5model
