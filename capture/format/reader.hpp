// Reads pcap and pcapng, plain or compressed, from a file, a pipe or memory.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "capture/record.hpp"

namespace rdmascope::capture {

/// The largest pcapng block or pcap record.
inline constexpr std::uint32_t max_block_size = 16 << 20;
/// In one file, over all its sections.
inline constexpr std::uint32_t max_interfaces = 65'536;
inline constexpr std::size_t max_batch_records = 256;

/// The input cannot be opened, is not a capture, or is past a limit. The text gives the cause, not the path.
class ReadError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The isb_recorder_summary options of one statistics block.
struct FileSummaryParts {
    std::vector<std::vector<std::uint8_t>> parts;
    /// The numbers of the last frame before its section, and before the block.
    std::uint64_t frames_before = 0;
    std::uint64_t last_frame = 0;
};

/// An interface as a file describes it. Its text is the file's own: it may hold any bytes.
struct FileInterface {
    /// A LINKTYPE_ number.
    std::uint32_t link_type = 0;
    /// 0 is no limit.
    std::uint32_t snap_length = 0;
    std::uint32_t fcs_bytes = 0;
    /// Its number within its section.
    std::uint32_t position = 0;
    std::string name;
    /// if_speed.
    std::optional<std::uint64_t> bits_per_second;
    /// Those on its description and its statistics, in file order.
    std::vector<std::string> comments;
    /// How many of them are on its description.
    std::size_t description_comment_count = 0;

    std::optional<std::int64_t> first_time;
    /// The sum of epb_dropcount so far.
    std::optional<std::uint64_t> packet_drops;
    /// isb_ifdrop plus isb_osdrop of the latest statistics, which count from `statistics_start`.
    std::optional<std::uint64_t> statistics_drops;
    std::optional<std::int64_t> statistics_start;
    /// isb_endtime, and isb_usrdeliv: the packets that were written.
    std::optional<std::int64_t> statistics_end;
    std::optional<std::uint64_t> statistics_written;
    /// The statistics have isb_ifdrop. Without it, what the adapter dropped is unknown.
    bool statistics_are_complete = false;
};

struct DropCount {
    std::uint64_t known = 0;
    /// Every interface of every file has a count. If not, there may have been more drops.
    bool complete = false;
};

/// What the capturing tool says it lost, each drop counted once.
/// `interfaces` may be those of several rotated files, in the order of the files.
DropCount count_drops(std::span<const FileInterface> interfaces);
/// The known drops. It is 0 only if the count is complete; otherwise none known is nothing.
std::optional<std::uint64_t> reported_drops(std::span<const FileInterface> interfaces);

enum class FileFormat : std::uint8_t { pcap, pcapng };

/// Consecutive frames. Everything in it lasts until the next call of Reader::next().
struct Batch {
    /// Their options are little-endian, whatever the file's byte order: see options.hpp.
    std::span<const Record> records;
    /// Wireshark's number for the first record. It also counts some blocks that are not packets.
    std::uint64_t first_frame = 0;
    /// The whole blocks or records that were read for this batch, as they stand in the file.
    std::span<const std::uint8_t> bytes;
};

class Input;

class Reader {
public:
    /// "-" is standard input. Reads the file header, and throws ReadError if it is not a capture's.
    explicit Reader(const std::filesystem::path& path);
    /// The bytes must outlast the reader.
    explicit Reader(std::span<const std::uint8_t> bytes);
    explicit Reader(std::unique_ptr<Input> input);
    ~Reader();
    Reader(Reader&&) noexcept;
    Reader& operator=(Reader&&) noexcept;

    /// Nothing at the end. A batch may have no records. On a pipe it waits only while it has nothing whole.
    std::optional<Batch> next();

    /// Whether it reads a file that is not compressed, and can be read at any place.
    bool is_plain_file() const;
    /// From here on, a plain file is mapped by a thread of its own, and not copied. That pays for short
    /// records. The batches hold the same. If the file shrinks meanwhile, or its disk fails, the process gets
    /// SIGBUS.
    void map_ahead();

    FileFormat format() const;
    /// Those met so far, over all sections; Record::interface_id indexes it. Moves when next() is called.
    std::span<const FileInterface> interfaces() const;
    /// The comments on the sections met so far.
    std::span<const std::string> comments() const;
    /// The flight recorder's summaries that were met so far.
    std::span<const FileSummaryParts> summaries() const;
    /// The nrb_host_note options that were met so far.
    std::span<const std::vector<std::uint8_t>> host_notes() const;
    /// After the end: why reading stopped early (cut off, or damaged), or empty.
    const std::string& warning() const;
    /// The number of the last frame so far.
    std::uint64_t frames() const;
    /// Bytes taken from the file so far, before decompression.
    std::uint64_t bytes_read() const;

private:
    friend class PieceReader;

    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace rdmascope::capture
