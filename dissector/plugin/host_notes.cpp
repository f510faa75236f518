#include "dissector/plugin/host_notes.hpp"

#include <exception>

#include "dissector/plugin/compat.hpp"

namespace rdmascope::plugin {
namespace {

/// At this size the log begins anew. Only a Wireshark that has opened very many files gets there.
constexpr std::size_t largest_log = 2'000'000;

analysis::HostLog read_notes;

Boolean read_host_note(wtap_block_t, Boolean, unsigned length, const std::uint8_t* value, int*, char**) {
    try {
        if (read_notes.size() > largest_log) read_notes = {};
        if (const auto note = analysis::unpack_note({value, length})) read_notes.add(*note);
    } catch (const std::exception&) {
        // Out of memory. The owners are then unknown.
        read_notes = {};
    }
    return true;
}

}  // namespace

void register_host_note_reader() {
    register_pcapng_option_handler(name_resolution_block, analysis::host_note_option_code, read_host_note,
                                   nullptr, nullptr);
}

const analysis::HostLog& host_log() { return read_notes; }

}  // namespace rdmascope::plugin
