// The part of the reader that knows a file format.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "capture/format/reader.hpp"

namespace rdmascope::capture {

/// What has been learned of the file so far.
struct FileContents {
    /// The current batch, which ends with frame number `frames`. The caller gives room for max_batch_records.
    Record* records = nullptr;
    std::size_t record_count = 0;
    /// Where big-endian options are put, turned little-endian. The caller reserves as much as it has decoded.
    std::vector<std::uint8_t>* swapped_options = nullptr;
    std::uint64_t frames = 0;
    std::vector<FileInterface> interfaces;
    std::vector<std::string> comments;
    std::vector<FileSummaryParts> summaries;
    std::vector<std::vector<std::uint8_t>> host_notes;
};

/// How far a decoder came, and what stopped it if that is nowhere.
struct Progress {
    std::size_t consumed = 0;
    /// The length of the next block, or of the part of it that tells its length.
    std::size_t needed = 0;
    /// What is wrong with the next block, or empty.
    std::string damage;
    /// With `damage`: where zeros would begin if the writer merely stopped.
    std::size_t zeros_at = 0;
};

class Decoder {
public:
    virtual ~Decoder() = default;
    /// Decodes whole blocks from the start of `bytes` into an empty batch. The file header comes alone.
    virtual Progress decode(std::span<const std::uint8_t> bytes, FileContents& contents) = 0;
};

/// Each returns null unless the file's first four bytes are its format's.
std::unique_ptr<Decoder> make_pcap_decoder(std::span<const std::uint8_t, 4> magic);
std::unique_ptr<Decoder> make_pcapng_decoder(std::span<const std::uint8_t, 4> magic);

inline constexpr std::uint64_t nanoseconds_per_second = 1'000'000'000;

/// Keeps every time between 1970 and 2116, so that no sum or difference of two overflows.
constexpr std::int64_t bounded_time(std::uint64_t nanoseconds) {
    return static_cast<std::int64_t>(nanoseconds & ((std::uint64_t{1} << 62) - 1));
}

/// Old files number raw IP as their system's DLT_RAW did.
constexpr std::uint32_t canonical_link_type(std::uint32_t number) {
    return number == 12 || number == 14 ? 101 : number;
}

}  // namespace rdmascope::capture
