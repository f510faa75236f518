#include "dissector/plugin/views/toolbar.hpp"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "dissector/analysis/wording/headline.hpp"
#include "dissector/analysis/wording/units.hpp"
#include "dissector/plugin/compat.hpp"

namespace rdmascope::plugin {
namespace {

/// The list takes the width of its first entry, for good.
constexpr std::size_t list_width = 200;
constexpr std::size_t most_entries = 100;

struct Choice {
    std::string label;
    /// Empty shows all packets.
    std::string filter;
    std::uint32_t first_frame = 0;

    bool operator==(const Choice&) const = default;
};

ext_toolbar_t* selector;
std::vector<Choice> choices;
/// One for each choice. Wireshark points into them.
std::vector<ext_toolbar_value_t> values;

std::vector<Choice> no_verdict() {
    return {{fmt::format("{:<{}}", "No capture has been judged", list_width), ""}};
}

Choice choice_for(const analysis::Finding& finding, std::size_t rank) {
    Choice choice{fmt::format("{}. {}: {}. {}", rank, name(finding.severity), name(finding.kind),
                              finding.what_happened),
                  finding.filter()};
    if (!finding.frames.empty()) {
        choice.first_frame = static_cast<std::uint32_t>(finding.frames.front());
    } else {
        choice.label += " (No frames to show.)";
    }
    return choice;
}

void on_choice(void* /*item*/, void* value, void* /*context*/) {
    const Choice& choice = choices.at(static_cast<ext_toolbar_value_t*>(value) - values.data());
    // Filtering visits the frames, which can replace the choices.
    const std::uint32_t frame = choice.first_frame;
    char* const filter = g_strdup(choice.filter.c_str());
    plugin_if_apply_filter(filter, true);
    plugin_if_goto_frame(frame);
    g_free(filter);
}

/// The caller frees the list. The earlier values are gone, so it must reach Wireshark at once.
GList* offer(std::vector<Choice> offered) {
    choices = std::move(offered);
    values.assign(choices.size(), {});
    GList* list = nullptr;
    for (std::size_t i = choices.size(); i-- > 0;) {
        values[i].value = values[i].display = choices[i].label.data();
        list = g_list_prepend(list, &values[i]);
    }
    return list;
}

void replace_choices(std::vector<Choice> offered) {
    // A new list loses the user's choice.
    if (selector == nullptr || offered == choices) return;
    g_list_free(std::exchange(selector->values, offer(std::move(offered))));
    ext_toolbar_update_data(selector, selector->values, true);
}

}  // namespace

void register_toolbar() {
    if (is_tshark()) return;
    selector = ext_toolbar_add_entry(ext_toolbar_register_toolbar("RDMA findings"), EXT_TOOLBAR_SELECTOR,
                                     "RDMA findings: ", nullptr,
                                     "Choose a finding to see its packets. Statistics > RDMA Findings says "
                                     "what to check.",
                                     false, offer(no_verdict()), false, nullptr, on_choice, nullptr);
}

void show_in_toolbar(const Diagnosis& diagnosis) {
    if (selector == nullptr) return;
    const std::vector<analysis::Finding>& verdict = diagnosis.report.verdict;
    const std::size_t shown = std::min(verdict.size(), most_entries);
    std::string top = table_headline(diagnosis.report, diagnosis.reading);
    if (!verdict.empty()) {
        top = fmt::format("{}{}: choose one to see its packets. {}",
                          shown < verdict.size() ? fmt::format("The first {} of ", shown) : "",
                          analysis::format_count(verdict.size(), "finding"), top);
    }
    std::vector<Choice> offered{{std::move(top), ""}};
    for (std::size_t i = 0; i < shown; ++i) offered.push_back(choice_for(verdict[i], i + 1));
    replace_choices(std::move(offered));
}

void clear_toolbar() { replace_choices(no_verdict()); }

}  // namespace rdmascope::plugin
