// Precision and recall over many runs.
#pragma once

#include <map>
#include <set>

#include "tests/model/floors.hpp"
#include "tests/model/trial.hpp"

namespace rdmascope::model {

class Score {
public:
    void add(const Trial& trial);
    /// Markdown tables. `with_seeds` adds the shortest runs that show each kind of mistake.
    void print_tables(bool with_seeds) const;
    /// Returns whether all properties hold, and were each put to the test.
    bool print_properties() const;
    /// Each flag, the pairing, and each finding.
    std::vector<Measured> measured() const;

private:
    /// The seeds of the shortest runs that were offered.
    class Examples {
    public:
        void offer(const Trial& trial);
        std::string list() const;

    private:
        std::set<std::pair<std::size_t, std::uint64_t>> shortest_;
    };

    struct Counts : Tally {
        Examples wrong_in;
        Examples missing_in;

        void add(const Trial& trial, const Tally& run);
    };
    /// Complete captures, then the others.
    using Row = std::array<Counts, 2>;

    struct Breach {
        std::set<std::uint64_t> runs;
        Examples examples;
    };

    void add_flags(const Trial& trial, std::size_t column);
    void add_properties(const Trial& trial);
    static void print_row(std::string_view name, const Row& row, bool with_seeds);

    std::array<Row, analysis::flag_count> flags_;
    std::array<Row, kind_count> findings_;
    Row pairs_;
    std::array<std::uint64_t, 2> runs_{};
    std::uint64_t frames_ = 0;
    /// By property: the runs that could have broken it, and those that did, by the flag or finding at fault.
    std::array<std::uint64_t, property_names.size()> tried_{};
    std::array<std::map<std::string, Breach>, property_names.size()> breaches_;
};

}  // namespace rdmascope::model
