#include "dissector/plugin/evidence.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <vector>

#include "dissector/plugin/branch.hpp"
#include "dissector/plugin/session.hpp"
#include "dissector/plugin/views/toolbar.hpp"

namespace rdmascope::plugin {
namespace {

using Clock = std::chrono::steady_clock;
/// After judging a growing capture, wait this many times as long as it took.
constexpr int rest_per_judgement = 20;

struct Evidence {
    struct Citation {
        analysis::FrameNumber frame;
        /// In `findings`.
        std::size_t finding;
    };

    std::vector<analysis::Finding> findings;
    /// In order of frame. A frame is cited once for each kind.
    std::vector<Citation> citations;
    /// Session::state() when they were made.
    std::uint64_t state = 0;
    Clock::time_point rest_until;

    auto of(const packet_info* pinfo) const {
        return std::ranges::equal_range(citations, pinfo->num, {}, &Citation::frame);
    }

    /// A connection's own finding says more of its frames than one that many connections share.
    void take(analysis::Report&& report) {
        findings = std::move(report.findings);
        std::ranges::move(report.verdict, std::back_inserter(findings));
        citations.clear();
        for (std::size_t i = 0; i < findings.size(); ++i) {
            for (const analysis::FrameNumber frame : findings[i].frames) citations.push_back({frame, i});
        }
        const auto key = [&](const Citation& one) {
            return std::pair(one.frame, findings[one.finding].kind);
        };
        std::ranges::stable_sort(citations, {}, key);
        citations.erase(std::ranges::unique(citations, {}, key).begin(), citations.end());
    }
} evidence;

void judge() noexcept {
    const Clock::time_point start = Clock::now();
    evidence.state = session->state();
    try {
        Diagnosis diagnosis = session->diagnose();
        show_in_toolbar(diagnosis);
        evidence.take(std::move(diagnosis.report));
    } catch (const std::exception& error) {
        evidence.citations.clear();
        report_failure("The RDMA findings could not be made: %s", error.what());
    }
    evidence.rest_until = Clock::now() + (Clock::now() - start) * rest_per_judgement;
}

}  // namespace

void keep_evidence_current() {
    if (evidence.state != session->state() && Clock::now() >= evidence.rest_until) judge();
}

void settle_evidence() {
    if (session) judge();
}

void forget_evidence() {
    evidence = {};
    clear_toolbar();
}

bool is_evidence(const packet_info* pinfo) {
    return !evidence.citations.empty() && PINFO_FD_VISITED(pinfo) && !evidence.of(pinfo).empty();
}

void add_findings(tvbuff_t* tvb, packet_info* pinfo, proto_tree* tree) {
    if (!is_evidence(pinfo)) return;
    for (const Evidence::Citation& citation : evidence.of(pinfo)) {
        const analysis::Finding& finding = evidence.findings[citation.finding];
        const Branch branch =
            Branch{tvb, tree}.branch(Field::finding, Subtree::finding, pooled(pinfo, name(finding.kind)));
        expert_add_info(pinfo, branch.tree, expert_item(finding.kind, finding.severity));
        branch.text(Field::finding_confidence, pooled(pinfo, name(finding.confidence)));
        branch.text(Field::finding_summary, finding.what_happened.c_str());
        if (!finding.suspect.empty()) branch.text(Field::finding_suspect, finding.suspect.c_str());
    }
}

}  // namespace rdmascope::plugin
