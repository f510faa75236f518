// The command line, as plain values.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "dissector/analysis/engine.hpp"
#include "dissector/wire/parser.hpp"

namespace rdmascope::cli {

enum class Command : std::uint8_t { report, annotate, compare };

struct Options {
    Command command = Command::report;
    /// For compare, one for each capture point.
    std::vector<std::filesystem::path> inputs;
    /// The HTML report or the annotated capture.
    std::optional<std::filesystem::path> output;
    bool json = false;
    /// Rows of a table or list in text.
    std::size_t top = 20;
    std::optional<analysis::Severity> fail_on;
    /// The most threads that work on one file. The thread that analyses it is one of them.
    unsigned threads = 1;
    analysis::Selection selection;
    analysis::Options engine;
    wire::Parser parser;
};

/// Nothing if it has answered --help or --version. Throws std::runtime_error on a mistake.
std::optional<Options> parse_command_line(int argc, const char* const* argv);

}  // namespace rdmascope::cli
