#include "dissector/plugin/evidence.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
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
    std::vector<analysis::Finding> findings;
    /// By frame. It has one finding of each kind.
    boost::unordered_flat_map<analysis::FrameNumber, std::vector<const analysis::Finding*>> citations;
    /// Session::state() when they were made.
    std::uint64_t state = 0;
    Clock::time_point rest_until;

    /// A connection's own finding says more of its frames than one that many connections share.
    void take(analysis::Report&& report) {
        findings = std::move(report.findings);
        std::ranges::move(report.verdict, std::back_inserter(findings));
        citations.clear();
        for (const analysis::Finding& finding : findings) {
            for (const analysis::FrameNumber frame : finding.frames) {
                std::vector<const analysis::Finding*>& own = citations[frame];
                if (std::ranges::count(own, finding.kind, &analysis::Finding::kind) == 0)
                    own.push_back(&finding);
            }
        }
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
    return !evidence.citations.empty() && PINFO_FD_VISITED(pinfo) && evidence.citations.contains(pinfo->num);
}

void add_findings(tvbuff_t* tvb, packet_info* pinfo, proto_tree* tree) {
    if (!is_evidence(pinfo)) return;
    for (const analysis::Finding* const cited : evidence.citations[pinfo->num]) {
        const analysis::Finding& finding = *cited;
        const Branch branch =
            Branch{tvb, tree}.branch(Field::finding, Subtree::finding, pooled(pinfo, name(finding.kind)));
        expert_add_info(pinfo, branch.tree, expert_item(finding.kind, finding.severity));
        branch.text(Field::finding_confidence, pooled(pinfo, name(finding.confidence)));
        branch.text(Field::finding_summary, finding.what_happened.c_str());
        if (!finding.suspect.empty()) branch.text(Field::finding_suspect, finding.suspect.c_str());
    }
}

}  // namespace rdmascope::plugin
