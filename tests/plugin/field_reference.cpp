// Prints docs/fields.md from the definitions that the plugin registers.
#include <cstdio>

#include "dissector/plugin/fields.hpp"

namespace {

using rdmascope::analysis::FlagSeverity;

const char* type_name(ftenum type) {
    switch (type) {
        case FT_NONE: return "label";
        case FT_FRAMENUM: return "frame";
        case FT_RELATIVE_TIME: return "seconds";
        case FT_STRING: return "text";
        default: return "number";
    }
}

const char* severity_name(FlagSeverity severity) {
    switch (severity) {
        case FlagSeverity::chat: return "Chat";
        case FlagSeverity::note: return "Note";
        case FlagSeverity::warning: return "Warning";
        case FlagSeverity::error: break;
    }
    return "Error";
}

}  // namespace

int main() {
    std::puts(R"(<!-- Generated: cmake --build build --target field-reference -->
# Field reference

The protocol `rdma` is on every frame with a BTH, and on pause frames. The headers themselves keep Wireshark's
names, such as `infiniband.bth.psn` and `infiniband.bth.destqp`.

## Flags

Each flag is the display filter `rdma.analysis.<flag>`, an expert item, a key under `totals` in `rdmascope --json`,
and a value for `rdmadump --trigger`. A flag says what was known when its frame was seen.

| Flag | Expert level | Summary | Meaning |
|---|---|---|---|)");
    for (const auto& flag : rdmascope::analysis::flag_definitions)
        std::printf("| `%s` | %s | %s | %s |\n", flag.name, severity_name(flag.severity), flag.text,
                    flag.explanation);

    std::puts(R"(
## Fields

A field is absent where it does not apply or is not known.

| Field | Type | Meaning |
|---|---|---|)");
    for (const auto& field : rdmascope::plugin::field_definitions)
        std::printf("| `%s` | %s | %s. |\n", field.name, type_name(field.type), field.description);
    std::puts(
        "| `rdma.command.slow` | expert item | On a reply: it came later than the preference "
        "`rdma.slow_command`. |\n"
        "| `rdma.command.failed` | expert item | On a reply: its status is a failure, and no ordinary "
        "answer. |\n"
        "| `rdma.finding.<kind>` | expert item | With `rdma.finding`. Its level is the finding's severity. "
        "|");
    std::printf("\nThe kinds:");
    for (const std::string_view kind : rdmascope::analysis::finding_kind_names)
        std::printf(" `%s`", std::string(kind).c_str());
    std::puts("");
}
