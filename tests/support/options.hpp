// Long options for the test tools, on getopt_long: CLI11 would cost more build time than the tools
// themselves.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace rdmascope::testing {

struct Option {
    const char* name;
    /// A bool takes no value; a vector takes the option many times.
    std::variant<bool*, std::uint64_t*, double*, std::string*, std::vector<std::string>*> target;
};

/// Fills the targets and returns the other arguments. Throws std::invalid_argument.
std::vector<std::string> parse_options(int argc, char** argv, const std::vector<Option>& options);

/// Returns what `body` returns; if it throws, prints why and returns 2.
int run_tool(const char* usage, const std::function<int()>& body) noexcept;

}  // namespace rdmascope::testing
