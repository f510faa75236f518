// The tables of connections, findings, storage commands and hosts, as text. tshark prints them; Wireshark has
// dialogs.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "dissector/plugin/session.hpp"

namespace rdmascope::plugin {

struct Column {
    const char* title;
    /// Numbers are padded to one width, so that sorting them as text sorts them by value.
    bool is_number = false;
};

struct Row {
    /// The connections that it speaks of; none if it speaks of the whole capture.
    std::vector<std::uint32_t> streams;
    /// A cell may have several lines.
    std::vector<std::string> cells;
    /// False if only a recorder's summary tells of its connections.
    bool has_frames = true;
};

struct Table {
    const char* title;
    /// What follows -z.
    const char* option;
    std::span<const Column> columns;
    std::vector<Row> (*rows)(const Diagnosis& diagnosis);
};

extern const Table connection_table;
extern const Table findings_table;
extern const Table commands_table;
extern const Table hosts_table;

/// The heading and the rows, in aligned columns.
std::string lay_out(const Table& table, std::span<const Row> rows);

}  // namespace rdmascope::plugin
