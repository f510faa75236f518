// Wireshark's headers, and every difference between its versions.
//
// Wireshark's exceptions are long jumps, so only trivially destructible locals may be alive across a
// call that takes a tvb or a tree. C++ exceptions must never reach Wireshark.
#pragma once

#include <algorithm>
#include <cstdint>

// Wireshark's other headers count on this one coming first.
#include <epan/packet.h>
#include <ws_version.h>

#include <epan/conversation_filter.h>
#include <epan/conversation_table.h>
#include <epan/exceptions.h>
#include <epan/expert.h>
#include <epan/follow.h>
#include <epan/plugin_if.h>
#include <epan/prefs-int.h>
#include <epan/prefs.h>
#include <epan/srt_table.h>
#include <epan/stat_tap_ui.h>
#include <epan/tap.h>
#include <epan/to_str.h>
#include <wiretap/wtap.h>
#include <wsutil/report_message.h>

#define RDMASCOPE_WIRESHARK (WIRESHARK_VERSION_MAJOR * 100 + WIRESHARK_VERSION_MINOR)
#if RDMASCOPE_WIRESHARK < 400
#error "The plugin needs Wireshark 4.0 or later."
#endif
#if RDMASCOPE_WIRESHARK >= 404
#include <wsutil/plugins.h>
#endif

// Wireshark jumps through the buffers of our TRY blocks, so both sides need the same C runtime.
#if defined(_WIN32) && !defined(_UCRT)
#error "On Windows the plugin must be built for the UCRT, as Wireshark is: use MSYS2's UCRT64."
#endif

namespace rdmascope::plugin {

#if RDMASCOPE_WIRESHARK >= 404
/// What Wireshark's preferences and callbacks use for truth.
using Boolean = bool;
inline constexpr std::uint32_t plugin_description = WS_PLUGIN_DESC_DISSECTOR;
#else
using Boolean = gboolean;
inline constexpr std::uint32_t plugin_description = 0;
#endif

/// From wiretap/pcapng_module.h. That header is not fit for C++ in 4.0, and later it needs private headers.
extern "C" {
WS_DLL_PUBLIC void register_pcapng_option_handler(
    unsigned block_type, unsigned option_code,
    Boolean (*parser)(wtap_block_t block, Boolean byte_swapped, unsigned length, const std::uint8_t* value,
                      int* error, char** error_text),
    std::uint32_t (*sizer)(unsigned option_code, wtap_optval_t* value),
    Boolean (*writer)(wtap_dumper* dumper, unsigned option_code, wtap_optval_t* value, int* error));
}
inline constexpr unsigned name_resolution_block = 4, interface_statistics_block = 5;

// From epan/sequence_analysis.h, which is not installed. Wireshark allocates both, and they go on behind
// these members. Check the layout before allowing a later version.
inline constexpr bool is_flow_graph_known = RDMASCOPE_WIRESHARK <= 406;
struct FlowArrow {
    std::uint32_t frame_number;
    address source;
    std::uint16_t source_port;
    address destination;
    std::uint16_t destination_port;
    char* label;
    char* time;
    char* comment;
    std::uint16_t conversation;
    unsigned text_colour;
    unsigned background_colour;
    Boolean has_colours;
    Boolean is_displayed;
    unsigned source_node;
    unsigned destination_node;
    std::uint16_t line_width;
};
struct FlowGraph {
    const char* name;
    Boolean uses_network_addresses;
    int conversations;
    GQueue* arrows;
};
extern "C" {
WS_DLL_PUBLIC void register_seq_analysis(const char* name, const char* title, int protocol, const char* tap,
                                         unsigned tap_flags, tap_packet_cb add_frame);
WS_DLL_PUBLIC FlowArrow* sequence_analysis_create_sai_with_addresses(packet_info* pinfo, FlowGraph* graph);
WS_DLL_PUBLIC void sequence_analysis_use_color_filter(packet_info* pinfo, FlowArrow* arrow);
}

template <bool (*applies)(packet_info*), char* (*build)(packet_info*)>
void add_conversation_filter(const char* protocol, const char* title) {
#if RDMASCOPE_WIRESHARK >= 402
    register_conversation_filter(
        protocol, title, [](packet_info* pinfo, void*) -> Boolean { return applies(pinfo); },
        [](packet_info* pinfo, void*) { return build(pinfo); }, nullptr);
#else
    register_conversation_filter(
        protocol, title, [](packet_info* pinfo) -> Boolean { return applies(pinfo); }, build);
#endif
}

/// The callback of a -z option.
template <void (*start)(const char* argument)>
auto start_option(const char* argument, void*) {
    start(argument);
#if RDMASCOPE_WIRESHARK >= 406
    return true;
#endif
}

inline bool is_tshark() { return g_strcmp0(g_get_prgname(), "tshark") == 0; }

inline void add_follow_stream(int protocol, const char* tap, follow_conv_filter_func by_frame,
                              follow_index_filter_func by_number, follow_address_filter_func by_ends,
                              follow_port_to_display_func show_port, tap_packet_cb add_frame,
                              [[maybe_unused]] std::uint32_t (*count_streams)()) {
#if RDMASCOPE_WIRESHARK >= 402
    register_follow_stream(protocol, tap, by_frame, by_number, by_ends, show_port, add_frame, count_streams,
                           nullptr);
#else
    register_follow_stream(protocol, tap, by_frame, by_number, by_ends, show_port, add_frame);
#endif
}

/// Runs `add_items` as a dissector of the protocol, which makes the protocol a layer of the frame. The Follow
/// menu offers only layers. Before 4.2 it has no room for a plugin, and tshark's scripts read the layers as
/// frame.protocols.
template <typename AddItems>
void offer_to_follow(int protocol, tvbuff_t* tvb, packet_info* pinfo, proto_tree* tree, AddItems add_items) {
    static const bool has_menu = RDMASCOPE_WIRESHARK >= 402 && !is_tshark();
    if (!has_menu) return add_items();
    static dissector_handle* const handle = create_dissector_handle(
        [](tvbuff_t*, packet_info*, proto_tree*, void* body) {
            (*static_cast<AddItems*>(body))();
            return 1;
        },
        protocol);
    call_dissector_only(handle, tvb, pinfo, tree, &add_items);
}

inline nstime_t to_nstime(std::int64_t nanoseconds) {
    return {nanoseconds / 1'000'000'000, static_cast<int>(nanoseconds % 1'000'000'000)};
}

inline std::int64_t nanoseconds(const nstime_t& time) {
    // A damaged file can hold any time; this much fits.
    constexpr std::int64_t latest = 9'000'000'000;
    return std::clamp<std::int64_t>(time.secs, 0, latest) * 1'000'000'000 + time.nsecs;
}

/// Runs `after` even if `body` throws one of Wireshark's exceptions, which then goes on its way.
template <typename Body, typename After>
void try_finally(const Body& body, const After& after) {
    TRY { body(); }
    FINALLY { after(); }
    ENDTRY;
}

}  // namespace rdmascope::plugin
