#include "dissector/arguments/quantities.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string>

namespace rdmascope::arguments {
namespace {

struct Quantity {
    double number;
    /// In lower case.
    std::string unit;
};

std::optional<Quantity> split(std::string_view text) {
    // Apple's C++ library has no from_chars for a double, and strtod alone would take "0x10" or " 1".
    const std::string digits(text.substr(0, text.find_first_not_of("0123456789.eE+-")));
    char* end = nullptr;
    const double number = std::strtod(digits.c_str(), &end);
    if (end == digits.c_str() || digits.starts_with('+') || !std::isfinite(number)) return std::nullopt;
    const std::string unit(text.substr(end - digits.c_str()));
    return Quantity{number, boost::algorithm::to_lower_copy(boost::algorithm::trim_left_copy(unit))};
}

/// Takes k, m, g or t off the front. Returns 1 to 4 for them, else 0.
int take_prefix(std::string& unit) {
    const std::size_t at =
        unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit.front());
    if (at == std::string_view::npos) return 0;
    unit.erase(0, 1);
    return static_cast<int>(at) + 1;
}

}  // namespace

std::optional<double> parse_seconds(std::string_view text) {
    using Unit = std::pair<std::string_view, double>;
    static constexpr Unit units[] = {{"", 1},      {"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6},
                                     {"ms", 1e-3}, {"s", 1},     {"sec", 1},   {"m", 60},
                                     {"min", 60},  {"h", 3600},  {"d", 86'400}};
    const std::optional<Quantity> quantity = split(text);
    if (!quantity) return std::nullopt;
    const Unit* unit = std::ranges::find(units, quantity->unit, &Unit::first);
    return unit != std::end(units) ? std::optional(quantity->number * unit->second) : std::nullopt;
}

std::optional<double> parse_count(std::string_view text) {
    std::optional<Quantity> quantity = split(text);
    if (!quantity) return std::nullopt;
    const int power = take_prefix(quantity->unit);
    if (!quantity->unit.empty()) return std::nullopt;
    // 1.1k is a whole number, though 1.1 times 1000 is not.
    const double count = quantity->number * std::pow(1000, power);
    return power != 0 ? std::round(count) : count;
}

std::optional<double> parse_size(std::string_view text, Prefixes prefixes, double bare_bytes) {
    std::optional<Quantity> quantity = split(text);
    if (!quantity) return std::nullopt;
    std::string& unit = quantity->unit;
    if (unit.empty()) return quantity->number;
    const int power = take_prefix(unit);
    if (unit == "b") {
        prefixes = Prefixes::decimal;
    } else if (power != 0 && (unit == "ib" || unit == "i")) {
        prefixes = Prefixes::binary;
    } else if (!unit.empty()) {
        return std::nullopt;
    }
    return std::round(quantity->number * std::pow(static_cast<int>(prefixes), power)) / bare_bytes;
}

}  // namespace rdmascope::arguments
