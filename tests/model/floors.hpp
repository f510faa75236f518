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
