// Tables and paragraphs of text, before they are laid out for a terminal or a page.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rdmascope::cli {

/// Only a name or a word that is longer by itself goes past it.
inline constexpr std::size_t line_width = 100;

struct Column {
    std::string_view title;
    bool is_number = false;
};

/// Its text is printable.
struct Cell {
    std::string text;
    /// What a page sorts it by, if not by its text.
    std::optional<double> value;
};

struct Table {
    std::vector<Column> columns;
    std::vector<std::vector<Cell>> rows;
};

/// A labelled sentence or two.
struct Fact {
    std::string label;
    std::string text;
    /// A filter or a name, which must not be broken over lines.
    bool is_literal = false;
};

/// With aligned columns, each line behind `indent`. A table that is too wide is split into several.
std::string to_text(const Table& table, std::string_view indent);
std::string to_text(const std::vector<Fact>& facts, std::string_view indent);
/// Breaks `text` into lines: the first follows `lead`, and the others are indented as far.
std::string wrap(std::string_view lead, std::string_view text);

}  // namespace rdmascope::cli
