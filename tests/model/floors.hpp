// The least precision and recall that the engine must reach.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace rdmascope::model {

struct Tally {
    /// Said and true; said and not true; true and not said.
    std::uint64_t right = 0;
    std::uint64_t wrong = 0;
    std::uint64_t missing = 0;
    /// True where the packets cannot show it, and those of them that were said all the same.
    std::uint64_t hidden = 0;
    std::uint64_t guessed = 0;

    void count(bool said, bool is_due, bool is_excused, bool is_hidden) {
        if (is_hidden) {
            ++hidden;
            guessed += said;
        } else if (is_due) {
            ++(said ? right : missing);
        } else {
            wrong += said && !is_excused;
        }
    }
};

struct Measured {
    std::string name;
    /// Complete captures, then the others.
    std::array<Tally, 2> tallies;
};

/// Prints each row that is below its floor, has none, or is too seldom due. Returns whether there is no such
/// row.
bool check_floors(const std::vector<Measured>& rows);
/// Prints the highest floors that these rows pass, as the lines of the table in floors.cpp.
void print_floors(const std::vector<Measured>& rows);

}  // namespace rdmascope::model
