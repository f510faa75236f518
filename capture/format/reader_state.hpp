// The inside of a Reader, which PieceReader shares.
#pragma once

#include <array>

#include "capture/format/decoder.hpp"
#include "capture/format/input.hpp"

namespace rdmascope::capture {

struct Reader::State {
    /// Reads the file header.
    explicit State(std::unique_ptr<Input> input);

    /// Takes the next batch from `buffer`.
    std::optional<Batch> read_batch();
    /// Takes the next batch from the front of `bytes`, with no I/O. If there is none, the file has `ended`,
    /// or the next call must have the `needed` number of bytes.
    std::optional<Batch> decode(std::span<const std::uint8_t>& bytes,
                                std::span<Record, max_batch_records> records,
                                std::vector<std::uint8_t>& swapped_options);
    /// The input has no more bytes.
    void finish(bool has_bytes_left);

    InputBuffer buffer;
    FileFormat format = FileFormat::pcap;
    FileContents contents;
    /// The file header, read early so that the constructor can refuse it.
    std::optional<Batch> pending;
    std::size_t needed = 0;
    bool ended = false;
    std::string warning;

private:
    bool recognise();
    [[noreturn]] void refuse() const;
    void pass_over_zeros(std::span<const std::uint8_t> bytes);
    std::string place() const;

    std::unique_ptr<Decoder> decoder_;
    std::array<Record, max_batch_records> records_;
    std::vector<std::uint8_t> swapped_options_;
    std::uint64_t offset_ = 0;
    /// What is wrong with the block at `offset_`, or empty.
    std::string damage_;
};

}  // namespace rdmascope::capture
