#include "tests/model/stories/telling.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dissector/analysis/skimmer.hpp"
#include "dissector/analysis/summaries/stored.hpp"
#include "tests/support/pcap_file.hpp"

namespace rdmascope::model {
namespace {

bool has_phrase(const analysis::Finding& finding, std::string_view phrase) {
    return (finding.summary() + finding.suspect).find(phrase) != std::string::npos;
}

std::vector<StagedFrame> roughen(const std::vector<StagedFrame>& frames, bool mirrors_twice) {
    std::vector<StagedFrame> rough;
    for (StagedFrame frame : frames) {
        frame.time -= frame.time % 1000;
        frame.bytes.resize(frame.bytes.size() - frame.payload);
        rough.insert(rough.end(), mirrors_twice ? 2 : 1, frame);
    }
    return rough;
}

void analyse(Telling& telling) {
    static const wire::Parser parser;
    analysis::Engine engine({.has_fast_way = false}), skimmed;
    analysis::Skimmer skimmer(skimmed, parser);
    analysis::Frame frame;
    for (const StagedFrame& staged : telling.frames) {
        parser.parse(wire::LinkType::ethernet, staged.bytes, frame.packet);
        ++frame.number;
        frame.time = staged.time;
        engine.analyse(frame);
        if (!skimmer.take(staged.bytes, frame.number, frame.time)) skimmer.analyse(frame);
    }
    telling.report = engine.report();
    const analysis::Summary stored =
        analysis::summary_from_json(analysis::summary_to_json({engine.summary()})).summary;
    telling.has_exact_shortcuts =
        telling.report == skimmed.report() && telling.report.verdict == make_report(stored).verdict;
}

std::string find_mistake(const analysis::Report& report, const Story& story, Version version,
                         const Expected& expected) {
    if (expected.connections && report.connections.size() != expected.connections)
        return fmt::format("{} connections", report.connections.size());
    if (version == Version::look_alike) {
        if (says(report, story)) return "the rule fires";
        return !expected.has_other_fault && report.outcome == analysis::Outcome::problems ? "a false alarm"
                                                                                          : "";
    }
    if (!says(report, story)) return "the rule is silent";
    const analysis::Finding& first = report.verdict.front();
    std::vector<std::string> hosts;
    for (const wire::Address& host : first.blames.hosts) hosts.push_back(to_string(host));
    if (first.kind != expected.kind) return fmt::format("{} comes first", name(first.kind));
    if ((expected.part && first.blames.part != expected.part) ||
        (!expected.hosts.empty() && hosts != expected.hosts))
        return fmt::format("it blames {} {}", name(first.blames.part), fmt::join(hosts, " "));
    for (const std::string& phrase : expected.phrases) {
        if (!has_phrase(first, phrase)) return fmt::format("it does not say '{}'", phrase);
    }
    return first.steps.empty() ? "it has no step" : "";
}

}  // namespace

const std::vector<Story>& all_stories() {
    static const std::vector<Story> all = [] {
        std::vector<Story> stories;
        for (const auto some :
             {header_stories(), setup_stories(), progress_stories(), other_traffic_stories()})
            stories.insert(stories.end(), some.begin(), some.end());
        return stories;
    }();
    return all;
}

bool says(const analysis::Finding& finding, const Story& story) {
    return has_phrase(finding, story.signature);
}

bool says(const analysis::Report& report, const Story& story) {
    return std::ranges::any_of(report.verdict,
                               [&](const analysis::Finding& finding) { return says(finding, story); });
}

Telling::Telling(const Story& story, Version chosen, std::uint64_t chosen_seed, Analyst analyst)
    : version(chosen), seed(chosen_seed) {
    Stage stage(seed);
    const Expected expected = story.play(stage, version);
    frames = std::move(stage).frames();
    if (is_rough()) frames = roughen(frames, seed % 4 == 3);
    if (analyst == Analyst::engine) analyse(*this);
    mistake = find_mistake(report, story, version, expected);
}

void Telling::write_pcap(const std::string& path) const {
    testing::PcapFile file(path, 1);
    for (const StagedFrame& frame : frames)
        file.write(frame.time, frame.bytes, frame.bytes.size() + (is_rough() ? frame.payload : 0));
    file.close();
}

}  // namespace rdmascope::model
