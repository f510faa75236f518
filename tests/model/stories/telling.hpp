// One run of a story: played, captured, analysed and judged.
#pragma once

#include <string>

#include "tests/model/stories/story.hpp"
#include "tests/model/trial.hpp"

namespace rdmascope::model {

const std::vector<Story>& all_stories();
/// Whether the finding, or any of the verdict, has the story's signature.
bool says(const analysis::Finding& finding, const Story& story);
bool says(const analysis::Report& report, const Story& story);

struct Telling {
    /// An odd seed gives a rough capture: headers only, in microseconds, and sometimes with each packet
    /// twice.
    Telling(const Story& story, Version chosen, std::uint64_t chosen_seed, Analyst analyst = Analyst::engine);

    bool is_rough() const { return seed % 2 != 0; }
    void write_pcap(const std::string& path) const;

    Version version;
    std::uint64_t seed;
    std::vector<StagedFrame> frames;
    analysis::Report report;
    /// How the report differs from what the story expects. Empty if it is right.
    std::string mistake;
    /// The fast way into the engine, and a summary that was stored and read again, give the same report.
    bool has_exact_shortcuts = true;
};

}  // namespace rdmascope::model
