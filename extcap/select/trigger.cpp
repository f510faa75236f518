#include "extcap/select/trigger.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/case_conv.hpp>

#include <charconv>
#include <cmath>
#include <stdexcept>

#include "dissector/arguments/quantities.hpp"

namespace rdmascope::extcap {

Extent parse_extent(std::string_view text) {
    constexpr double largest = 1e15;
    const double packets = arguments::parse_count(text).value_or(-1);
    const double nanoseconds = arguments::parse_seconds(text).value_or(-1) * 1e9;
    if (packets > 0 && nanoseconds > 0 && (text.ends_with('m') || text.ends_with('M'))) {
        throw std::invalid_argument(fmt::format(
            "'{0}' can be millions of packets or minutes: write {1:.0f} or {0}in", text, packets));
    }
    if (packets >= 0 && packets <= largest && packets == std::floor(packets))
        return {std::llround(packets), Extent::Unit::packets};
    if (packets < 0 && nanoseconds >= 0 && nanoseconds <= largest)
        return {std::llround(nanoseconds), Extent::Unit::nanoseconds};
    throw std::invalid_argument(
        fmt::format("'{}' is neither a number of packets nor a time such as 500us, 20ms or 2s", text));
}

void TriggerOptions::add(std::string_view typed) {
    using analysis::Flag;
    const std::string name = boost::algorithm::to_lower_copy(std::string(typed));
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
        // Some drivers have capitals in their counters' names.
        counters.emplace_back(typed.substr(counter_prefix.size()));
    } else if (name != "signal") {
        std::string known = "fault, nak, rnr, signal, counter:NAME";
        for (const analysis::FlagDefinition& definition : analysis::flag_definitions)
            known.append(", ").append(definition.name);
        throw std::invalid_argument(fmt::format("'{}' is not a trigger. There are: {}", typed, known));
    }
}

}  // namespace rdmascope::extcap
