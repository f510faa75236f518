#include "dissector/analysis/findings/notices.hpp"

#include "dissector/analysis/findings/selecting.hpp"

namespace rdmascope::analysis {
namespace {

using Means = event::DropNotice::Means;

/// Without a loop, no path has so many routers.
constexpr std::uint8_t ample_hop_limit = 32;

FindingKind kind_of(const event::DropNotice& notice) {
    if (wire::is_about_size(notice.reason)) return FindingKind::mtu_black_hole;
    return notice.means == Means::icmp ? FindingKind::path_error : FindingKind::network_loss;
}

Blame blame_of(const facts::Dropped& dropped) {
    using enum wire::DropReason;
    const event::DropNotice& notice = dropped.notice.notice;
    if (notice.reason == ttl_exceeded && !dropped.may_be_loop)
        return {Blame::Part::configuration, {dropped.notice.source}};
    if (notice.reason == beyond_scope) return {Blame::Part::configuration, {dropped.notice.source}};
    const bool is_setting = wire::is_about_size(notice.reason) || wire::is_about_filter(notice.reason) ||
                            notice.reason == port_unreachable || notice.reason == protocol_unreachable;
    return {is_setting ? Blame::Part::configuration : Blame::Part::path, {notice.reporter}};
}

Conclusion conclude_drop(const facts::Dropped& dropped, Severity severity) {
    const NoticeSummary& notice = dropped.notice;
    return {.kind = kind_of(notice.notice),
            .severity = severity,
            .confidence = Confidence::proven,
            .blames = blame_of(dropped),
            .evidence = notice.notices,
            .observations = {{.sender = {notice.source},
                              .receiver = {notice.destination, notice.qpn},
                              .facts = dropped}},
            .path = std::minmax(notice.source, notice.destination)};
}

/// Names the switch in the findings that the dropped packets have led to. False if there are none.
bool place_losses(const NoticeSummary& notice, Case& found) {
    using enum FindingKind;
    bool has_placed = false;
    for (const FindingKind kind : {network_loss, timeout, no_response, mtu_black_hole}) {
        Conclusion* conclusion = found.find(kind);
        if (conclusion == nullptr) continue;
        has_placed = true;
        conclusion->dropped_at.push_back(notice);
        conclusion->evidence.cite(notice.notices.frames.empty() ? 0 : notice.notices.frames.front());
        if (conclusion->dropped_at.size() > 1) continue;
        conclusion->blames = blame_of({notice});
        conclusion->severity = std::max(conclusion->severity, Severity::warning);
        if (kind == network_loss) conclusion->confidence = Confidence::proven;
    }
    return has_placed;
}

}  // namespace

NoticeBook::NoticeBook(const Summary& summary) : notices_(summary.notices), claimed_(notices_.size()) {
    if (notices_.empty()) return;
    for (const ConnectionSummary& one : summary.connections) {
        for (const auto& [sender, receiver] : {std::pair(&one.a, &one.b), std::pair(&one.b, &one.a)}) {
            for (const NoticeSummary* notice : about(one, *sender, *receiver))
                claimed_[notice - notices_.data()] = true;
        }
    }
}

/// The notices about the sender's requests, and about the responses to them. The most often given comes
/// first.
std::vector<const NoticeSummary*> NoticeBook::about(const ConnectionSummary& connection, const End& sender,
                                                    const End& receiver) const {
    // A switch collects its notices before it sends them.
    constexpr Nanoseconds slowest_notice = 10 * second;
    std::vector<const NoticeSummary*> found;
    const auto collect = [&](const End& from, const End& to, bool is_response) {
        const auto place = [](const NoticeSummary& one) {
            return std::tuple(one.source, one.destination, one.qpn);
        };
        const auto add_all = [&](std::optional<std::uint32_t> qpn) {
            const auto key = std::tuple(from.address, to.address, qpn);
            for (const NoticeSummary& one : std::span(std::ranges::lower_bound(notices_, key, {}, place),
                                                      std::ranges::upper_bound(notices_, key, {}, place))) {
                const Interval when = one.notices.when.value_or(Interval{});
                const bool has_port = from.envelope && from.envelope->source_port == one.source_port;
                if (one.is_response == is_response && (qpn || has_port) && when.to >= connection.first_time &&
                    when.from - slowest_notice <= connection.last_time)
                    found.push_back(&one);
            }
        };
        if (to.qpn) add_all(to.qpn);
        add_all(std::nullopt);
    };
    if (connection.is_tracked() && sender.request_packets != 0) {
        collect(sender, receiver, false);
        collect(receiver, sender, true);
    }
    std::ranges::stable_sort(found, std::greater(),
                             [](const NoticeSummary* one) { return one->notices.count; });
    return found;
}

void NoticeBook::examine(const Direction& direction, Case& found) const {
    if (notices_.empty()) return;
    const End& sender = direction.sender;
    bool has_concluded = false;
    for (const NoticeSummary* notice : about(direction.connection, sender, direction.receiver)) {
        const bool is_icmp = notice->notice.means == Means::icmp;
        if (!is_icmp && notice->matched != 0 && place_losses(*notice, found)) continue;
        const bool was_resent =
            notice->qpn ? notice->matched != 0 : sender.troubles[Flag::retransmission].count != 0;
        // A host that only hears a mirror of the traffic may complain of it, and a later ACK makes up for a
        // lost one.
        const bool did_harm = was_resent || (!sender.was_answered() && notice->qpn);
        if (has_concluded || (!did_harm && (!notice->qpn || found.find(kind_of(notice->notice)) != nullptr)))
            continue;
        has_concluded = true;

        const std::optional<Envelope>& envelope =
            (notice->is_response ? direction.receiver : sender).envelope;
        const std::optional<std::uint8_t> hop_limit = envelope ? envelope->hop_limit : std::nullopt;
        const bool is_fatal = did_harm && found.find(FindingKind::no_response) != nullptr;
        Conclusion conclusion = conclude_drop({*notice, true, hop_limit, hop_limit >= ample_hop_limit},
                                              is_fatal   ? Severity::error
                                              : did_harm ? Severity::warning
                                                         : Severity::info);
        conclusion.streams = {direction.connection.stream};
        // The router's word is better than an inference.
        if (conclusion.kind == FindingKind::mtu_black_hole) found.remove(conclusion.kind);
        found.add(std::move(conclusion));
    }
}

void NoticeBook::examine_unclaimed(const Selection& selection, std::vector<Conclusion>& conclusions) const {
    for (std::size_t i = 0; i < notices_.size(); ++i) {
        const NoticeSummary& notice = notices_[i];
        // Without a BTH it may be about a traceroute to RoCE's port.
        if (!claimed_[i] && notice.qpn &&
            is_selected({notice.source}, {notice.destination, notice.qpn}, selection))
            conclusions.push_back(conclude_drop({notice}, Severity::warning));
    }
}

}  // namespace rdmascope::analysis
