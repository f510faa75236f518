#include "extcap/session/output.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include "dissector/analysis/wording/units.hpp"

namespace rdmascope::extcap {

capture::WriterOptions writer_options(const Options& options, const Inputs& inputs, int output_fd) {
    utsname system{};
    uname(&system);
    capture::WriterOptions writer{.path = options.output,
                                  .fd = output_fd,
                                  .input_path = options.input,
                                  .format = options.format,
                                  .rotation = options.rotation};
    if (options.count) writer.packet_limit = *options.count;
    // A window is written all at once, and the analysis must go on while a slow reader takes it. Otherwise
    // the backlog belongs in the buffer, where it can be given up at the end.
    std::error_code absent;
    const bool piped =
        options.output == "-" || output_fd >= 0 || std::filesystem::is_fifo(options.output, absent);
    writer.backlog_bytes = options.trigger.enabled ? 64 << 20 : piped ? 1 << 20 : 16 << 20;
    writer.section.application = "rdmadump " RDMASCOPE_VERSION;
    if (inputs.feed->is_live()) writer.section.os = fmt::format("{} {}", system.sysname, system.release);
    writer.section.comments = inputs.comments;
    writer.host_notes = [&inputs](capture::NoteRequest request) {
        return inputs.host ? inputs.host->take_notes(request) : inputs.feed->take_host_notes();
    };
    return writer;
}

void warn_of_rotation(const Options& options, std::int64_t start_time, FrontEnd& front_end) {
    const capture::RotationOptions& rotation = options.rotation;
    if (capture::Rotation(options.output, rotation, start_time).repeats_names()) {
        front_end.warn(
            "a -G period will overwrite the last, because the name does not change as often: use %H%M%S.");
    }
    if (rotation.file_bytes != 0 && rotation.file_seconds != 0 && rotation.file_count != 0)
        front_end.warn("with both -C and -G, -W does not limit the files, as in tcpdump: the disk may fill.");
}

void tell_what_the_files_lack(const Options& options, const capture::CaptureWriter& writer,
                              const Statistics& statistics, FrontEnd& front_end) {
    const std::uint32_t ring = options.rotation.file_seconds == 0 ? options.rotation.file_count : 0;
    if (ring != 0 && statistics.files > ring) {
        front_end.note(fmt::format("-W has overwritten the oldest {}.",
                                   analysis::format_count(statistics.files - ring, "file")));
    }
    const bool has_left_out = statistics.feed.filtered != 0;
    if (has_left_out && statistics.feed.filtered == statistics.feed.received && !statistics.live) {
        front_end.warn("the selection matches no packet, so the file has none.");
    } else if (has_left_out && options.anonymize.enabled && !options.qpns.empty()) {
        front_end.note(
            "A stall or a straggler shows only beside other connections, which --qp leaves out. Check the "
            "copy with rdmascope, and use --host if it lacks your finding.");
    }
    if (options.format != capture::FileFormat::pcap) return;
    if (statistics.known_drops() != 0)
        front_end.warn("a pcap file cannot tell its readers of the drops: use --format pcapng.");
    if (writer.lost_comments()) {
        front_end.warn(
            "a pcap file cannot hold the packets' comments. Where they marked a flight recorder's gaps, "
            "those now look like loss: use --format pcapng.");
    }
}

}  // namespace rdmascope::extcap
