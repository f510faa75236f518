// Precision and recall of the rules that have stories.
#pragma once

#include "tests/model/floors.hpp"
#include "tests/model/stories/telling.hpp"

namespace rdmascope::model {

class StoryScore {
public:
    StoryScore();

    /// Tells each story in both versions, with many seeds.
    void add_stories(Analyst analyst);
    /// A simulated run has none of these faults, so a rule that speaks there is wrong.
    void add(const Trial& trial);

    const std::vector<Measured>& measured() const { return rows_; }
    /// `with_seeds` adds each mistake.
    void print_table(bool with_seeds) const;
    /// Returns whether the shortcuts changed no report, and no look-alike had a false alarm.
    bool print_properties() const;

private:
    void note_mistake(std::size_t story, std::size_t column, const std::string& what);

    /// In the order of all_stories().
    std::vector<Measured> rows_;
    std::vector<std::string> mistakes_;
    std::vector<std::string> breaches_;
};

}  // namespace rdmascope::model
