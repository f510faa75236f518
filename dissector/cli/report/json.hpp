// What the JSON of the report and of compare have in common. Heavy: include it in few files.
#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <utility>

#include "dissector/cli/io/output.hpp"

namespace rdmascope::cli {

using Json = nlohmann::ordered_json;

/// The version of the JSON's layout. It changes only if a key is removed or changes its meaning.
inline constexpr int json_schema = 1;

template <class Value>
Json or_null(const std::optional<Value>& value) {
    return value ? Json(*value) : Json(nullptr);
}

/// On one line and in ASCII, so that no name can break the JSON or steer a terminal.
inline std::string dump(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

/// Adds a member to an open object, an item at a time, so that a long array is never whole in memory.
template <class Items, class ToText>
void write_array(Output& out, const std::string& key, const Items& items, ToText to_text) {
    out.write(",\n\"" + key + "\":[");
    std::string_view before = "\n";
    for (const auto& item : items) {
        out.write(std::exchange(before, ",\n"));
        out.write(to_text(item));
    }
    out.write("]");
}

}  // namespace rdmascope::cli
