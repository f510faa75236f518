// What reading tells of a capture, apart from the analysis. Names may hold any bytes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "capture/format/counters.hpp"
#include "capture/format/reader.hpp"
#include "dissector/analysis/frame.hpp"
#include "dissector/analysis/host/host_log.hpp"

namespace rdmascope::cli {

struct FileSummary {
    std::string name;
    /// Frames are numbered through all files: this file's first is frames_before + 1.
    analysis::FrameNumber frames_before = 0;
    std::uint64_t frames = 0;
    std::optional<analysis::Nanoseconds> first_time;
    analysis::Nanoseconds last_time = 0;
    /// When the capturing tool stopped, if the file says so and still has all of its packets.
    std::optional<analysis::Nanoseconds> stop_time;
    /// Where it was captured, or empty.
    std::string host;
    /// Which run of rdmadump it is a rotated file of, or empty.
    std::string run;
    /// Why reading stopped before its end, or empty.
    std::string warning;
    std::vector<capture::FileSummaryParts> recorder_summaries;

    /// Wireshark opens one file at a time, and numbers its frames from 1. Nothing for another file's frame.
    std::optional<analysis::FrameNumber> own_number(analysis::FrameNumber frame) const {
        if (frame <= frames_before || frame - frames_before > frames) return std::nullopt;
        return frame - frames_before;
    }
};

struct CaptureSummary {
    std::vector<FileSummary> files;
    /// Where it was captured, or empty.
    std::string host;
    /// The analysis has used the stamps in a switch's mirror headers.
    bool has_switch_times = false;
    std::uint64_t packets = 0;
    std::optional<std::uint64_t> reported_drops;
    /// Left out on purpose by the recorder.
    std::uint64_t omitted_packets = 0;
    /// Packets that the snap length cut before the end of the BTH, and the most that one of them kept.
    std::uint64_t cut_packets = 0;
    std::size_t cut_length = 0;
    /// Packets that it cut within the AETH or RETH.
    std::uint64_t cut_extensions = 0;
    std::uint64_t too_deep_packets = 0;
    /// Packets, by link type.
    std::map<std::uint32_t, std::uint64_t> unsupported_packets;
    /// How far each adapter counter rose, by interface.
    std::map<std::string, capture::format::Counters> adapter_counters;
    /// The interfaces whose out_of_buffer also counts what the capture itself dropped.
    std::set<std::string> sharing_drop_counter;
    analysis::HostLog host_log;

    std::optional<analysis::Nanoseconds> first_time() const;
    std::optional<analysis::Nanoseconds> last_time() const;
    std::optional<analysis::Nanoseconds> duration() const;
    std::vector<const analysis::PortLog*> ports() const {
        return host_log.ports_during({0, analysis::latest_time});
    }
    /// One sentence for each thing that kept a part of the capture from the analysis.
    std::vector<std::string> warnings() const;
    /// For a capture that yielded no RDMA packet: throws with the cause if that is because it could not be
    /// read.
    void refuse_if_unreadable() const;
};

}  // namespace rdmascope::cli
