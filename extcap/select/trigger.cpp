#include "extcap/select/trigger.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <stdexcept>

namespace rdmascope::extcap {

Extent parse_extent(std::string_view text) {
    static constexpr std::pair<std::string_view, double> units[] = {
        {"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    constexpr double largest = 1e15;
    double number = -1;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
    const std::string_view unit = text.substr(end - text.data());
    if (unit.empty() && number >= 0 && number <= largest && number == std::floor(number)) {
        return {std::llround(number), Extent::Unit::packets};
    }
    for (const auto& [name, nanoseconds] : units) {
        if (unit == name && number >= 0 && number * nanoseconds <= largest) {
            return {std::llround(number * nanoseconds), Extent::Unit::nanoseconds};
        }
    }
    throw std::invalid_argument(
        fmt::format("'{}' is neither a number of packets nor a time such as 500us, 20ms or 2s", text));
}

void TriggerOptions::add(std::string_view name) {
    using analysis::Flag;
    constexpr std::string_view counter_prefix = "counter:";
    enabled = true;
    if (const auto flag = analysis::find_flag(name)) {
        flags.set(*flag);
    } else if (name == "fault") {
        faults = true;
    } else if (name == "nak") {
        for (const Flag each : {Flag::nak_seq, Flag::nak_rnr, Flag::nak_fatal}) flags.set(each);
    } else if (name == "rnr") {
        flags.set(Flag::nak_rnr);
    } else if (name.starts_with(counter_prefix) && name != counter_prefix) {
        counters.emplace_back(name.substr(counter_prefix.size()));
    } else if (name != "signal") {
        std::string known = "fault, nak, rnr, signal, counter:NAME";
        for (const analysis::FlagDefinition& definition : analysis::flag_definitions)
            known.append(", ").append(definition.name);
        throw std::invalid_argument(fmt::format("'{}' is not a trigger. There are: {}", name, known));
    }
}

}  // namespace rdmascope::extcap
