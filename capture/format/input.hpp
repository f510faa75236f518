// Where a reader's bytes come from.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace rdmascope::capture {

class Input {
public:
    virtual ~Input() = default;
    /// Returns at least one byte, or 0 at the end. Throws ReadError.
    virtual std::size_t read(std::span<std::uint8_t> into) = 0;
    /// Bytes taken from the file, before decompression.
    virtual std::uint64_t bytes_read() const = 0;
    /// Why the bytes ended before they should have, or empty.
    virtual std::string fault() const { return {}; }
};

/// "-" is standard input.
std::unique_ptr<Input> open_file(const std::filesystem::path& path);
std::unique_ptr<Input> open_memory(std::span<const std::uint8_t> bytes);
/// Undoes gzip, zstd or lz4, and passes other bytes through. `head` has been read from `source` already.
std::unique_ptr<Input> decompress(std::unique_ptr<Input> source, std::span<const std::uint8_t> head);

/// The bytes that have been read and not yet consumed, in one reused buffer.
class InputBuffer {
public:
    explicit InputBuffer(std::unique_ptr<Input> input);

    std::span<const std::uint8_t> bytes() const { return {buffer_.data() + begin_, end_ - begin_}; }
    void consume(std::size_t count) { begin_ += count; }
    /// Reads until bytes() has `count`; false if the input ends first. Earlier views become invalid.
    bool fill(std::size_t count);
    /// From here on, bytes() holds what the unconsumed input decompresses to.
    void start_decompressing();

    const Input& input() const { return *input_; }

private:
    std::unique_ptr<Input> input_;
    std::vector<std::uint8_t> buffer_;
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
};

}  // namespace rdmascope::capture
