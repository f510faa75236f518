// The command line, as plain values.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "dissector/analysis/engine.hpp"
#include "dissector/arguments/moment.hpp"
#include "dissector/wire/parser.hpp"

namespace rdmascope::cli {

enum class Command : std::uint8_t { report, annotate, compare, job, summary };

enum class Format : std::uint8_t { text, json, csv };
enum class Colour : std::uint8_t { on_terminal, always, never };

/// What makes the exit status 1.
struct FailOn {
    std::optional<analysis::Severity> severity;
    bool not_judged = false;
};

struct Options {
    Command command = Command::report;
    /// For compare and job, one for each capture point.
    std::vector<std::filesystem::path> inputs;
    /// The HTML report, the annotated capture or the summary.
    std::optional<std::filesystem::path> output;
    Format format = Format::text;
    Colour colour = Colour::on_terminal;
    /// Rows of a table or list in text.
    std::size_t top = 20;
    FailOn fail_on;
    /// The most threads that work on one file. The thread that analyses it is one of them.
    unsigned threads = 1;
    analysis::Selection selection;
    std::optional<arguments::Moment> since;
    std::optional<arguments::Moment> until;
    analysis::Options engine;
    wire::Parser parser;
};

/// Nothing if it has answered --help or --version. Throws std::runtime_error on a mistake.
std::optional<Options> parse_command_line(int argc, const char* const* argv);

}  // namespace rdmascope::cli
