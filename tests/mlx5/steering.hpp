// The port's flow rules: which receive queues get a frame.
#pragma once

#include <set>

#include "tests/mlx5/receive_queue.hpp"
#include "tests/mlx5/rss.hpp"

namespace rdmascope::mlx5model {

struct IndirectionTable {
    /// A power of two of them.
    std::vector<std::shared_ptr<ReceiveQueue>> entries;
};

struct QueuePair {
    std::shared_ptr<ProtectionDomain> pd;
    std::shared_ptr<CompletionQueue> send_cq;
    /// A plain queue pair has a table of its own, with its receive queue as the only entry.
    std::shared_ptr<IndirectionTable> table;
    bool is_rss;
    RssHash hash;
    ibv_qp_state state = IBV_QPS_RESET;

    [[nodiscard]] ReceiveQueue& first_queue() const { return *table->entries[0]; }
};

/// The steering tables, in the order in which a frame passes them.
struct FlowTable {
    static constexpr std::uint32_t priorities = 16;

    static constexpr std::uint32_t sniffer = 0;
    /// Of each priority, the rules that let a frame pass on come first.
    static constexpr std::uint32_t normal(std::uint32_t priority, bool traps) {
        return 1 + 2 * priority + (traps ? 1 : 0);
    }
    static constexpr std::uint32_t multicast = 1 + 2 * priorities;
    /// For what neither a rule nor the netdev has taken.
    static constexpr std::uint32_t leftovers = multicast + 1;
};

struct Rule {
    std::uint32_t table;
    Match match;
    /// The frame goes no further.
    bool traps;
    std::shared_ptr<QueuePair> qp;
};

class Steering {
public:
    /// Each of these gets a copy.
    using Route = std::vector<ReceiveQueue*>;

    Steering(const Settings& settings, unsigned device);

    void add(const Rule& rule);
    void remove(const Rule& rule);
    [[nodiscard]] bool is_empty() const { return rules_.empty(); }
    /// Every queue that a rule leads to.
    [[nodiscard]] const std::set<ReceiveQueue*>& queues() const { return queues_; }

    /// Valid until the next call.
    const Route& route(const simnic::Traffic& frame) {
        const std::uint32_t path = frame.path();
        return path < by_path_.size() && by_path_[path] != nullptr ? *by_path_[path] : find_route(frame);
    }

    /// By path: the queue, if `route` has found that exactly one gets the frames. Otherwise null.
    [[nodiscard]] std::span<ReceiveQueue* const> sole_queues() const { return sole_queues_; }

private:
    const Route& find_route(const simnic::Traffic& frame);
    void follow_rules(const Headers& headers, Route& route) const;
    [[nodiscard]] bool netdev_takes(const Headers& headers) const;
    void rules_changed();

    bool sniffer_rss_;
    std::array<std::uint8_t, ETH_ALEN> port_address_;
    /// By table, then by age.
    std::vector<const Rule*> rules_;
    std::set<ReceiveQueue*> queues_;

    Route latest_;
    std::set<Route> known_;
    std::vector<const Route*> by_path_;
    std::vector<ReceiveQueue*> sole_queues_;
};

}  // namespace rdmascope::mlx5model
