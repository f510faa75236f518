#include "dissector/plugin/views/statistics.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "dissector/plugin/fields.hpp"
#include "dissector/plugin/session.hpp"
#include "dissector/plugin/views/tables.hpp"
#include "dissector/plugin/views/tap.hpp"

namespace rdmascope::plugin {
namespace {

tap_param filter_parameter{PARAM_FILTER, "filter", "Filter", nullptr, true};

const Tapped& tapped(const void* data) { return *static_cast<const Tapped*>(data); }

std::vector<Row> current_rows(const Table& table) {
    return table.rows(session ? session->diagnose() : Diagnosis{});
}

/// The boundary that C++ exceptions must not cross.
template <typename Work>
tap_packet_status guarded(const Work& work) noexcept {
    try {
        work();
        return TAP_PACKET_REDRAW;
    } catch (const std::exception& error) {
        report_failure("The RDMA table could not be made: %s", error.what());
        return TAP_PACKET_FAILED;
    }
}

/// One -z option of tshark. The generic table of tshark has no hook at the end of the file, where
/// hindsight is complete, and does not align its columns.
class Printout {
public:
    static void start(const char* argument, const Table& table) {
        std::string_view filter = argument;
        filter.remove_prefix(std::min(std::string_view(table.option).size() + 1, filter.size()));
        auto* printout = new Printout(table, filter);
        const GString* error = register_tap_listener(
            tap_name, printout, filter.empty() ? nullptr : printout->filter_.c_str(), TL_REQUIRES_NOTHING,
            nullptr,
            [](void* self, packet_info*, epan_dissect_t*, const void* data, tap_flags_t) {
                return guarded(
                    [&] { static_cast<Printout*>(self)->flows_.insert(tapped(data).analysis.flow); });
            },
            [](void* self) { guarded([&] { static_cast<Printout*>(self)->print(); }); },
            [](void* self) { delete static_cast<Printout*>(self); });
        if (error == nullptr) return;
        report_failure("-z %s: %s", table.option, error->str);
        std::exit(EXIT_FAILURE);
    }

private:
    Printout(const Table& table, std::string_view filter) : table_(table), filter_(filter) {}

    void print() const {
        std::vector<Row> rows = current_rows(table_);
        if (!filter_.empty() && session) {
            std::unordered_set<std::uint32_t> streams;
            for (const analysis::FlowId flow : flows_)
                if (const auto stream = session->stream_of(flow)) streams.insert(*stream);
            std::erase_if(rows, [&](const Row& row) {
                return !row.streams.empty() && std::ranges::none_of(row.streams, [&](auto stream) {
                    return streams.contains(stream);
                });
            });
        }
        const std::string rule(100, '=');
        std::printf("%s\n%s\nFilter: %s\n\n%s%s\n", rule.c_str(), table_.title,
                    filter_.empty() ? "<No Filter>" : filter_.c_str(), lay_out(table_, rows).c_str(),
                    rule.c_str());
    }

    const Table& table_;
    std::string filter_;
    /// The flows with a frame that matched. Their stream numbers are settled only at the end.
    std::unordered_set<analysis::FlowId> flows_;
};

/// One dialog under Statistics. Wireshark has read the capture when it opens one, so the report is made at
/// the start of the pass over the frames, and a row appears with the first frame of its connection that
/// matches.
class Dialog {
public:
    void add_to_menu(const Table& table, void (*start_callback)(stat_tap_table_ui*),
                     tap_packet_cb frame_callback) {
        table_ = &table;
        for (const Column& column : table.columns)
            columns_.push_back(
                {TABLE_ITEM_STRING, column.is_number ? TAP_ALIGN_RIGHT : TAP_ALIGN_LEFT, column.title, "%s"});
        // Wireshark sorts by the first column, and leaves no room in its heading for the arrow.
        columns_[0].column_name = wmem_strdup_printf(wmem_epan_scope(), "    %s", columns_[0].column_name);
        ui_.group = REGISTER_PACKET_STAT_GROUP_UNSORTED;
        ui_.title = table.title;
        ui_.tap_name = tap_name;
        ui_.cli_string = table.option;
        ui_.stat_tap_init_cb = start_callback;
        ui_.packet_func = frame_callback;
        ui_.nfields = columns_.size();
        ui_.fields = columns_.data();
        ui_.nparams = 1;
        ui_.params = &filter_parameter;
        register_stat_tap_table_ui(&ui_);
    }

    void start() {
        clear_shown_rows();
        waiting_.clear();
        for (Row& made : current_rows(*table_)) {
            Entry& entry = entries_.emplace_back(Entry{std::move(made)});
            for (const std::uint32_t stream : entry.row.streams) waiting_.emplace(stream, &entry);
            if (entry.row.streams.empty() || !entry.row.has_frames) show(entry);
        }
    }

    void on_frame(std::optional<std::uint32_t> stream) {
        if (!stream) return;
        const auto [first, last] = waiting_.equal_range(*stream);
        for (auto match = first; match != last; ++match) show(*match->second);
        waiting_.erase(first, last);
    }

private:
    struct Entry {
        Row row;
        bool is_shown = false;
    };

    /// Dialogs of one kind share one table, and an older one still points into its rows. So those are freed
    /// only after the last dialog has closed, which Wireshark shows by dropping the table.
    void clear_shown_rows() {
        shown_ = stat_tap_find_table(&ui_, table_->title);
        if (shown_ == nullptr) {
            entries_.clear();
            retired_.clear();
            shown_ = stat_tap_init_table(table_->title, static_cast<int>(columns_.size()), 0, nullptr);
            stat_tap_add_table(&ui_, shown_);
        }
        while (shown_->num_elements > 0)
            retired_.emplace_back(shown_->elements[--shown_->num_elements], g_free);
    }

    void show(Entry& entry) {
        if (std::exchange(entry.is_shown, true)) return;
        std::vector<stat_tap_table_item_type> cells(columns_.size());
        for (std::size_t i = 0; i < cells.size(); ++i) {
            cells[i].type = TABLE_ITEM_STRING;
            cells[i].value.string_value = entry.row.cells[i].c_str();
        }
        stat_tap_init_table_row(shown_, shown_->num_elements, cells.size(), cells.data());
    }

    const Table* table_ = nullptr;
    std::vector<stat_tap_table_item> columns_;
    stat_tap_table_ui ui_{};
    stat_tap_table* shown_ = nullptr;
    std::deque<Entry> entries_;
    std::multimap<std::uint32_t, Entry*> waiting_;
    std::vector<std::unique_ptr<stat_tap_table_item_type, decltype(&g_free)>> retired_;
};

template <const Table& table>
void start_printout(const char* argument) {
    Printout::start(argument, table);
}

/// Wireshark's callbacks carry no context, hence one instance of this for each table.
template <const Table& table>
void register_table() {
    if (is_tshark()) {
        static stat_tap_ui option{REGISTER_PACKET_STAT_GROUP_UNSORTED, table.title, table.option,
                                  start_option<start_printout<table>>};
        register_stat_tap_ui(&option, nullptr);
        return;
    }
    static Dialog dialog;
    dialog.add_to_menu(
        table, [](stat_tap_table_ui*) { guarded([] { dialog.start(); }); },
        [](void*, packet_info*, epan_dissect_t*, const void* data, tap_flags_t) {
            return guarded([&] { dialog.on_frame(tapped(data).stream); });
        });
}

/// Service response times by stream, and by storage operation.
void start_response_times(register_srt*, GArray* tables) {
    init_srt_table("RDMA", nullptr, tables, 0, "Connection", "rdma.stream", nullptr);
    init_srt_table("RDMA storage commands", "Commands", tables, 0, "Operation", "rdma.command.code", nullptr);
}

void add_sample(void* context, unsigned table_index, int row, const char* title, analysis::Nanoseconds time,
                packet_info* pinfo) {
    auto* table = g_array_index(static_cast<srt_data_t*>(context)->srt_array, srt_stat_table*, table_index);
    if (row >= table->num_procs || table->procedures[row].procedure == nullptr)
        init_srt_table_row(table, row, title);
    const nstime_t wait = to_nstime(time);
    nstime_t request_time;
    nstime_delta(&request_time, &pinfo->abs_ts, &wait);
    add_srt_table_data(table, row, &request_time, pinfo);
}

tap_packet_status add_response_time(void* context, packet_info* pinfo, epan_dissect_t*, const void* data,
                                    tap_flags_t) {
    if (const auto command = session->command_of(pinfo->num);
        command && command->is_reply && command->latency >= 0) {
        return guarded([&] {
            const std::string name = std::string(title(command->protocol)) + ' ' +
                                     operation_name(command->protocol, command->operation);
            add_sample(context, 1, static_cast<int>(command->code()), name.c_str(), command->latency, pinfo);
        });
    }
    const Tapped& frame = tapped(data);
    if (!frame.stream || frame.analysis.ack_rtt < 0) return TAP_PACKET_DONT_REDRAW;
    add_sample(context, 0, static_cast<int>(*frame.stream),
               wmem_strdup_printf(pinfo->pool, "Stream %u", *frame.stream), frame.analysis.ack_rtt, pinfo);
    return TAP_PACKET_REDRAW;
}

}  // namespace

void register_statistics() {
    register_table<connection_table>();
    register_table<findings_table>();
    register_table<commands_table>();
    register_table<hosts_table>();
    register_srt_table(protocol_id(), tap_name, 2, add_response_time, start_response_times, nullptr);
}
}  // namespace rdmascope::plugin
