#include "tests/model/stories/story_score.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace rdmascope::model {

StoryScore::StoryScore() {
    for (const Story& story : all_stories()) rows_.push_back({fmt::format("story {}", story.name)});
}

void StoryScore::note_mistake(std::size_t story, std::size_t column, const std::string& what) {
    ++rows_[story].tallies[column].wrong;
    mistakes_.push_back(fmt::format("{}: {}", all_stories()[story].name, what));
}

void StoryScore::add_stories(Analyst analyst) {
    constexpr std::uint64_t seeds = 200;
    const std::vector<Story>& stories = all_stories();
    for (std::size_t told = 0; told < stories.size(); ++told) {
        for (std::uint64_t run = 0; run < 2 * seeds; ++run) {
            const Telling telling(stories[told], run % 2 == 0 ? Version::faulty : Version::look_alike,
                                  run / 2 + 1, analyst);
            const bool is_faulty = telling.version == Version::faulty;
            const std::size_t column = telling.is_rough() ? 1 : 0;
            const std::string label = fmt::format("story {} {}{}", stories[told].name, telling.seed,
                                                  is_faulty ? "" : " --look-alike");
            if (!telling.has_exact_shortcuts) breaches_.push_back(label + ": a shortcut changes the report");
            if (is_faulty) {
                ++(telling.mistake.empty() ? rows_[told].tallies[column].right
                                           : rows_[told].tallies[column].missing);
                if (!telling.mistake.empty()) mistakes_.push_back(label + ": " + telling.mistake);
            } else if (!telling.mistake.empty()) {
                note_mistake(told, column, label + ": " + telling.mistake);
                breaches_.push_back(mistakes_.back());
            }
            for (std::size_t other = 0; other < stories.size(); ++other) {
                if (other != told && !stories[other].is_common && says(telling.report, stories[other]))
                    note_mistake(other, column, "fires in " + label);
            }
        }
    }
}

void StoryScore::add(const Trial& trial) {
    const std::vector<Story>& stories = all_stories();
    for (std::size_t i = 0; i < stories.size(); ++i) {
        const auto is_false = [&](const analysis::Finding& finding) {
            const auto kind = static_cast<std::size_t>(finding.kind);
            return !trial.truth.justified[kind] && !trial.truth.mistakable[kind] && says(finding, stories[i]);
        };
        if (!stories[i].is_common && std::ranges::any_of(trial.report.verdict, is_false))
            note_mistake(i, trial.scenario.tap.complete() ? 0 : 1,
                         fmt::format("fires in run {}", trial.scenario.seed));
    }
}

void StoryScore::print_table(bool with_seeds) const {
    fmt::print(
        "| {:<28} | Clean: due | wrong | missed | Rough: due | wrong | missed "
        "|\n|---|--:|--:|--:|--:|--:|--:|\n",
        "Story, by run");
    for (const Measured& row : rows_) {
        fmt::print("| {:<28} |", row.name);
        for (const Tally& tally : row.tallies)
            fmt::print(" {:>10} | {:>5} | {:>6} |", tally.right + tally.missing, tally.wrong, tally.missing);
        fmt::print("\n");
    }
    if (with_seeds) fmt::print("{}\n", fmt::join(mistakes_, "\n"));
    fmt::print("\n");
}

bool StoryScore::print_properties() const {
    fmt::print("{}: no look-alike of a story is mistaken for it, and no shortcut changes a story's report\n",
               breaches_.empty() ? "holds" : "VIOLATED");
    for (const std::string& breach : breaches_) fmt::print("    {}\n", breach);
    return breaches_.empty();
}

}  // namespace rdmascope::model
