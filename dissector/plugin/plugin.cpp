// The plugin's entry points and preferences.
#include <gmodule.h>

#include <array>

#include "dissector/plugin/builtin.hpp"
#include "dissector/plugin/evidence.hpp"
#include "dissector/plugin/fields.hpp"
#include "dissector/plugin/hooks.hpp"
#include "dissector/plugin/host_notes.hpp"
#include "dissector/plugin/session.hpp"
#include "dissector/plugin/views/conversations.hpp"
#include "dissector/plugin/views/flow_graph.hpp"
#include "dissector/plugin/views/follow.hpp"
#include "dissector/plugin/views/statistics.hpp"
#include "dissector/plugin/views/tap.hpp"
#include "dissector/plugin/views/toolbar.hpp"

namespace rdmascope::plugin {
namespace {

constexpr auto path_mtus = std::to_array<enum_val_t>({
    {"auto", "From the capture", 0},
    {"256", "256", 256},
    {"512", "512", 512},
    {"1024", "1024", 1024},
    {"2048", "2048", 2048},
    {"4096", "4096", 4096},
    {nullptr, nullptr, 0},
});
constexpr analysis::Nanoseconds millisecond = 1'000'000;

int path_mtu = 0;
Boolean check_icrc = true;
unsigned stall_threshold_ms;
unsigned slow_command_us;

void register_preferences() {
    stall_threshold_ms = analysis::Options{}.stall_threshold / millisecond;
    module_t* module = prefs_register_protocol(protocol_id(), nullptr);
    prefs_register_enum_preference(
        module, "path_mtu", "Path MTU",
        "For connections whose packets do not tell it. It decides how many PSNs a READ "
        "request uses.",
        &path_mtu, path_mtus.data(), false);
    prefs_register_bool_preference(
        module, "check_icrc", "Check the ICRC",
        "Whether to check the invariant CRC of packets that were captured whole. Turn it "
        "off if the capture was rewritten, for example to hide addresses.",
        &check_icrc);
    prefs_register_uint_preference(module, "stall_threshold", "Stall threshold (ms)",
                                   "The shortest silence that the findings can call a sender stall.", 10,
                                   &stall_threshold_ms);
    slow_command_us = analysis::Options{}.slow_command / analysis::microsecond;
    prefs_register_uint_preference(module, "slow_command", "Slow command (us)",
                                   "A storage command that takes longer is slow.", 10, &slow_command_us);
}

void open_capture() {
    analysis::Options options;
    if (path_mtu != 0) options.path_mtu = path_mtu;
    options.stall_threshold = stall_threshold_ms * millisecond;
    options.slow_command = slow_command_us * analysis::microsecond;
    if (session && session->has_frames()) {
        session->restart_numbers();
    } else {
        session.emplace(options, check_icrc);
    }
    install_hooks();
}

/// tshark reads one capture. With -M or a ring buffer it starts anew in the middle, and prints its tables
/// only at the end.
void close_capture() {
    if (is_tshark()) return;
    session.reset();
    forget_evidence();
    doubt_summaries();
}

void register_protocol() {
    register_fields();
    register_preferences();
    register_rdma_tap();
    register_statistics();
    register_conversations();
    register_follow();
    register_flow_graph();
    register_toolbar();
    register_init_routine(open_capture);
    register_postseq_cleanup_routine(settle_evidence);
    register_cleanup_routine(close_capture);
    register_summary_reader();
    register_host_note_reader();
}

void register_handoff() {
    find_builtin_parts();
    register_hooks();
}

}  // namespace
}  // namespace rdmascope::plugin

extern "C" {

G_MODULE_EXPORT extern const char plugin_version[] = RDMASCOPE_VERSION;
G_MODULE_EXPORT extern const int plugin_want_major = WIRESHARK_VERSION_MAJOR;
G_MODULE_EXPORT extern const int plugin_want_minor = WIRESHARK_VERSION_MINOR;

G_MODULE_EXPORT std::uint32_t plugin_describe() { return rdmascope::plugin::plugin_description; }

G_MODULE_EXPORT void plugin_register() {
    static const proto_plugin plugin{rdmascope::plugin::register_protocol,
                                     rdmascope::plugin::register_handoff};
    proto_register_plugin(&plugin);
}
}
