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
#include <epan/exceptions.h>
#include <epan/expert.h>
#include <epan/prefs-int.h>
#include <epan/prefs.h>
#include <epan/srt_table.h>
#include <epan/stat_tap_ui.h>
#include <epan/tap.h>
#include <wiretap/wtap.h>
#include <wsutil/report_message.h>

#define RDMASCOPE_WIRESHARK (WIRESHARK_VERSION_MAJOR * 100 + WIRESHARK_VERSION_MINOR)
#if RDMASCOPE_WIRESHARK < 400
#error "The plugin needs Wireshark 4.0 or later."
#endif
#if RDMASCOPE_WIRESHARK >= 404
#include <wsutil/plugins.h>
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
extern "C" void register_pcapng_option_handler(
    unsigned block_type, unsigned option_code,
    Boolean (*parser)(wtap_block_t block, Boolean byte_swapped, unsigned length, const std::uint8_t* value,
                      int* error, char** error_text),
    std::uint32_t (*sizer)(unsigned option_code, wtap_optval_t* value),
    Boolean (*writer)(wtap_dumper* dumper, unsigned option_code, wtap_optval_t* value, int* error));
inline constexpr unsigned name_resolution_block = 4, interface_statistics_block = 5;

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
