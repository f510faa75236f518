// Reads a file in pieces that own their bytes, so that several threads can each work on one.
#pragma once

#include "capture/format/reader.hpp"

namespace rdmascope::capture {

/// A stretch of one file, and the records that end in it. It lasts no longer than its reader, and may be used
/// again.
class Piece {
public:
    /// Small enough that what was just copied is still in the core's cache when it is decoded.
    static constexpr std::size_t size = 128 << 10;

    struct Link {
        std::uint32_t type = 0;
        std::optional<std::uint64_t> bits_per_second;
    };

    std::span<const Batch> batches() const { return batches_; }
    /// Those of all its batches.
    std::span<const Record> records() const { return {records_.data(), record_count_}; }
    /// Of all interfaces up to its end; Record::interface_id indexes it.
    std::span<const Link> links() const { return links_; }
    /// Bytes taken from the file up to its end, before decompression.
    std::uint64_t bytes_read() const { return bytes_read_; }

private:
    friend class PieceReader;

    /// For the start of a record that the piece before has left over. A jumbo frame fits.
    static constexpr std::size_t headroom = 16 << 10;

    /// The headroom, and then what was loaded.
    std::unique_ptr<std::uint8_t[]> storage_;
    std::size_t loaded_ = 0;
    /// Used in place of `storage_` for a record whose start does not fit into the headroom.
    std::vector<std::uint8_t> joined_;
    std::vector<Record> records_;
    std::size_t record_count_ = 0;
    std::vector<std::uint8_t> swapped_options_;
    std::vector<Batch> batches_;
    std::span<const Link> links_;
    std::uint64_t bytes_read_ = 0;
};

class PlainFile;

/// Each piece is loaded and then decoded. Both throw ReadError.
class PieceReader {
public:
    /// Goes on where reader.next() has come to, which has given a batch and is not called again. The reader
    /// must outlast it. What the reader tells of the file changes with decode(), but for its format and the
    /// link of a pcap file.
    explicit PieceReader(Reader& reader);

    /// True for a plain file. For a pipe or compressed data, load() must wait for the decode() before it.
    bool loads_in_parallel() const { return file_ != nullptr; }
    /// Reads the bytes of the piece with this number, counted from 0.
    void load(std::uint64_t number, Piece& piece) const;
    /// One at a time, in the order of their numbers. False if the file ends with this piece.
    bool decode(Piece& piece);

private:
    std::span<const std::uint8_t> join_to_rest(Piece& piece);
    void decode_batches(std::span<const std::uint8_t>& bytes, Piece& piece);

    Reader::State& state_;
    const PlainFile* file_;
    /// Where piece 0 begins in a plain file.
    std::uint64_t start_ = 0;
    /// What has been loaded, and is not yet a whole record.
    std::vector<std::uint8_t> rest_;
    /// It never moves, so other threads can read a piece's links while more are added.
    std::vector<Piece::Link> links_;
};

}  // namespace rdmascope::capture
