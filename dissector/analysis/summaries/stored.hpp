// The flight recorder's summary, as it stands in a file: JSON, compressed with gzip, and cut into options of
// the closing Interface Statistics Block. Later releases may add keys. They must not change what one means.
#pragma once

#include <span>
#include <stdexcept>

#include "dissector/analysis/summaries/summary.hpp"

namespace rdmascope::analysis {

/// The top bit marks an option code as being for local use, so each value also begins with a magic word.
inline constexpr std::uint16_t summary_option_code = 0x8052;
/// dumpcap refuses a much larger block on a pipe.
inline constexpr std::size_t most_summary_bytes = 190'000;

struct FramePlace {
    FrameNumber in_run = 0;
    FrameNumber in_file = 0;

    bool operator==(const FramePlace&) const = default;
};

/// All but the last three members count from the start of the run, and not of the file.
struct StoredSummary {
    /// Its frames are numbered as the recorder saw them.
    Summary summary;
    /// The same in all files of one run.
    std::uint32_t run = 0;
    std::uint64_t seen_packets = 0;
    std::uint64_t triggers = 0;
    std::optional<std::uint64_t> reported_drops;
    /// The recorder read another recording, and so did not see every packet itself.
    bool has_unseen_omissions = false;
    bool ends_run = false;
    /// `rdmascope summary` made it from a capture, and kept no packets.
    bool is_reduced = false;
    /// What `summary` had no room for: connections, and anything that had trouble.
    std::uint64_t unlisted_connections = 0;
    std::uint64_t unlisted_troubles = 0;

    std::uint64_t file_packets = 0;
    Interval file_time;
    /// The cited frames that this file has.
    std::vector<FramePlace> places;

    bool operator==(const StoredSummary&) const = default;
};

using OptionValues = std::vector<std::vector<std::uint8_t>>;

/// Shortens the lists until they fit into `most_bytes`, and fills `places` from `find_in_file`, which returns
/// 0 for a frame that the file lacks. Empty if nothing fits.
OptionValues pack_summary(StoredSummary stored, const std::function<FrameNumber(FrameNumber)>& find_in_file,
                          std::size_t most_bytes = most_summary_bytes);
/// Keeps at most `count` entries of each list, the worst, and counts the rest as unlisted.
void shorten(StoredSummary& stored, std::size_t count);

/// The text says what is wrong, and quotes nothing from the file.
class BadSummary : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Which part of a summary an option is, from 0. Nothing if it is another program's.
std::optional<std::size_t> summary_part(std::span<const std::uint8_t> option);
/// Takes the options of one block. Nothing if none is ours. Safe on any bytes; throws BadSummary.
std::optional<StoredSummary> unpack_summary(const OptionValues& options);

/// With each address, and each MAC address, replaced.
StoredSummary with_other_addresses(const StoredSummary& stored,
                                   const std::function<wire::Address(const wire::Address&)>& replace,
                                   const std::function<void(std::span<std::uint8_t>)>& replace_mac);

/// The form between the two.
std::string summary_to_json(const StoredSummary& stored);
StoredSummary summary_from_json(std::string_view text);

}  // namespace rdmascope::analysis
