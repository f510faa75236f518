#include "tests/support/options.hpp"

#include <getopt.h>

#include <cstdio>
#include <stdexcept>

namespace rdmascope::testing {
namespace {

void assign(bool* target, const char*) { *target = true; }
void assign(std::uint64_t* target, const char* text) { *target = std::stoull(text, nullptr, 0); }
void assign(double* target, const char* text) { *target = std::stod(text); }
void assign(std::string* target, const char* text) { *target = text; }
void assign(std::vector<std::string>* target, const char* text) { target->emplace_back(text); }

}  // namespace

std::vector<std::string> parse_options(int argc, char** argv, const std::vector<Option>& options) {
    std::vector<option> table(options.size() + 1);
    for (std::size_t i = 0; i < options.size(); ++i) {
        table[i].name = options[i].name;
        table[i].has_arg = std::holds_alternative<bool*>(options[i].target) ? no_argument : required_argument;
        // Distinct values make getopt_long refuse an ambiguous abbreviation.
        table[i].val = static_cast<int>(256 + i);
    }
    for (int found = 0; (found = getopt_long(argc, argv, "", table.data(), nullptr)) != -1;) {
        if (found < 256) throw std::invalid_argument("bad option");
        std::visit([](auto* target) { assign(target, optarg); }, options[found - 256].target);
    }
    return {argv + optind, argv + argc};
}

int run_tool(const char* usage, const std::function<int()>& body) noexcept {
    try {
        return body();
    } catch (const std::invalid_argument& error) {
        std::fprintf(stderr, "%s\n\n%s", error.what(), usage);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
    }
    return 2;
}

}  // namespace rdmascope::testing
