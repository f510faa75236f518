#include "dissector/cli/report/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace rdmascope::cli {
namespace {

/// The columns of each part of a table, such that it fits. Each part begins with the first column.
std::vector<std::vector<std::size_t>> split_columns(const std::vector<std::size_t>& widths,
                                                    std::size_t room) {
    constexpr std::size_t gap = 2;
    std::vector<std::vector<std::size_t>> parts{{0}};
    std::size_t used = widths.front();
    for (std::size_t i = 1; i < widths.size(); ++i) {
        if (used + gap + widths[i] > room && parts.back().size() > 1) {
            parts.push_back({0});
            used = widths.front();
        }
        parts.back().push_back(i);
        used += gap + widths[i];
    }
    return parts;
}

/// "470 ms" stays on one line.
bool stands_before_unit(std::string_view text, std::size_t space) {
    const std::string_view rest = text.substr(space + 1), word = rest.substr(0, rest.find_first_of(" .,)"));
    return std::isdigit(static_cast<unsigned char>(text[space - 1])) != 0 &&
           (word == "s" || word == "ms" || word == "us" || word == "ns");
}

}  // namespace

std::string to_text(const Table& table, std::string_view indent) {
    std::vector<Cell> titles;
    std::vector<std::size_t> widths;
    for (const Column& column : table.columns) {
        titles.push_back({std::string(column.title)});
        widths.push_back(column.title.size());
    }
    for (const auto& row : table.rows) {
        for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].text.size());
    }

    std::string text;
    for (const std::vector<std::size_t>& part : split_columns(widths, line_width - indent.size())) {
        const auto add_row = [&](const std::vector<Cell>& row) {
            text += indent;
            for (const std::size_t i : part) {
                text += table.columns[i].is_number ? fmt::format("{:>{}}  ", row[i].text, widths[i])
                                                   : fmt::format("{:<{}}  ", row[i].text, widths[i]);
            }
            text.erase(text.find_last_not_of(' ') + 1);
            text += '\n';
        };
        if (!text.empty()) text += '\n';
        add_row(titles);
        std::ranges::for_each(table.rows, add_row);
    }
    return text;
}

std::string to_text(const std::vector<Fact>& facts, std::string_view indent) {
    std::size_t width = 0;
    for (const Fact& fact : facts) width = std::max(width, fact.label.size());
    std::string text;
    for (const Fact& fact : facts) {
        const std::string lead = fmt::format("{}{:<{}}  ", indent, fact.label, width);
        text += fact.is_literal ? lead + fact.text + '\n' : wrap(lead, fact.text);
    }
    return text;
}

std::string wrap(std::string_view lead, std::string_view text) {
    const std::size_t room = line_width - std::min(lead.size(), line_width / 2);
    std::string lines(lead);
    while (text.size() > room) {
        std::size_t space = text.rfind(' ', room);
        if (space != std::string_view::npos && space != 0 && stands_before_unit(text, space))
            space = text.rfind(' ', space - 1);
        if (space == std::string_view::npos) space = text.find(' ');
        if (space == std::string_view::npos) break;
        lines += fmt::format("{}\n{:{}}", text.substr(0, space), "", lead.size());
        text.remove_prefix(space + 1);
    }
    return lines.append(text) + '\n';
}

}  // namespace rdmascope::cli
