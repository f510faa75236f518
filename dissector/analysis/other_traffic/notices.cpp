#include "dissector/analysis/other_traffic/notices.hpp"

#include <algorithm>

namespace rdmascope::analysis {
namespace {

/// Lost PSNs, in the order of the packets that carry them. Their responses carry them too.
class LossIndex {
public:
    explicit LossIndex(const std::deque<Notices::Loss>& losses) {
        for (const Notices::Loss& loss : losses) {
            add({loss.sender, loss.receiver, loss.receiver_qpn, false}, loss);
            if (loss.sender_qpn) add({loss.receiver, loss.sender, *loss.sender_qpn, true}, loss);
        }
        std::ranges::sort(ranges_);
        // From here on, each range ends no sooner than those before it.
        for (std::size_t i = 1; i < ranges_.size(); ++i) {
            if (std::get<0>(ranges_[i]) == std::get<0>(ranges_[i - 1]))
                std::get<2>(ranges_[i]) = std::max(std::get<2>(ranges_[i]), std::get<2>(ranges_[i - 1]));
        }
    }

    bool contains(const NoticeSummary& notice, Psn psn) const {
        const Packets packets{notice.source, notice.destination, notice.qpn.value_or(0), notice.is_response};
        const auto after = std::ranges::lower_bound(ranges_, Range{packets, psn + 1, 0});
        return after != ranges_.begin() && std::get<0>(after[-1]) == packets && psn < std::get<2>(after[-1]);
    }

private:
    /// Source, destination, QP, and whether they are responses.
    using Packets = std::tuple<wire::Address, wire::Address, std::uint32_t, bool>;
    using Range = std::tuple<Packets, Psn, Psn>;

    void add(const Packets& packets, const Notices::Loss& loss) {
        constexpr Psn all_psns = 1 << 24;
        const Psn from = wrap(loss.from), to = from + loss.to - loss.from;
        ranges_.emplace_back(packets, from, to);
        if (to > all_psns) ranges_.emplace_back(packets, 0, to - all_psns);
    }

    std::vector<Range> ranges_;
};

}  // namespace

void Notices::note(const Event& event, const event::DropNotice& notice, const wire::Packet& dropped) {
    const bool has_bth = dropped.content == wire::Content::transport;
    NoticeSummary first{.source = dropped.source,
                        .destination = dropped.destination,
                        .source_port = dropped.source_port,
                        .notice = notice};
    if (has_bth) {
        first.qpn = dropped.destination_qp;
        first.is_response = dropped.info.is_response();
        first.size = dropped.network_length;
    }
    if (entries_.size() >= most_notices && !entries_.contains(first.key())) return;
    Entry& entry = entries_.try_emplace(first.key(), Entry{first}).first->second;
    entry.summary.notices.add(event.time, event.frame);
    if (!has_bth) return;
    if (entry.psns.size() == most_psns) entry.psns.pop_front();
    entry.psns.push_back(dropped.psn);
}

void Notices::note(const Loss& loss) {
    if (losses_.size() == most_losses) losses_.pop_front();
    losses_.push_back(loss);
}

std::vector<NoticeSummary> Notices::summaries() const {
    if (entries_.empty()) return {};
    const LossIndex lost(losses_);
    std::vector<NoticeSummary> all;
    for (const auto& [key, entry] : entries_) {
        NoticeSummary& summary = all.emplace_back(entry.summary);
        summary.matched =
            std::ranges::count_if(entry.psns, [&](Psn psn) { return lost.contains(summary, psn); });
    }
    return all;
}

}  // namespace rdmascope::analysis
