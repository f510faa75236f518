// Copies what a Reader reads to pcapng, and adds comments.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "capture/format/encoder.hpp"
#include "capture/format/reader.hpp"

namespace rdmascope::capture {

struct PacketComment {
    /// Index into the batch's records.
    std::size_t record = 0;
    std::string text;
};

/// From pcapng, every block, option and byte order is kept. A comment that is already there is not added
/// again.
class CommentedCopy {
public:
    /// `file_comments` go on the first section.
    explicit CommentedCopy(std::vector<std::string> file_comments)
        : file_comments_(std::move(file_comments)) {}

    /// Takes each batch in turn, and returns bytes that last until the next call. `comments` are in record
    /// order.
    std::span<const std::uint8_t> copy(const Reader& reader, const Batch& batch,
                                       std::span<const PacketComment> comments);

private:
    void begin_from_pcap(const FileInterface& described);
    void copy_pcap_record(Record record, std::span<const std::string> comments);
    void copy_other_block(std::span<const std::uint8_t> block);
    void copy_packet_block(std::span<const std::uint8_t> block, const Record& record,
                           std::span<const std::string> comments);
    void finish_block(std::size_t start, std::span<const std::uint8_t> options,
                      std::span<const std::string> comments);

    std::uint32_t word(const std::uint8_t* at) const;
    template <class Integer>
    void append(Integer value);
    void append_padded(std::span<const std::uint8_t> bytes);

    std::vector<std::string> file_comments_;
    format::Buffer out_;
    bool big_endian_ = false;
};

}  // namespace rdmascope::capture
