// Where a reader's bytes come from.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace rdmascope::capture {

class PlainFile {
public:
    virtual ~PlainFile() = default;
    virtual int descriptor() const = 0;
    /// Where Input::read() goes on.
    virtual std::uint64_t position() const = 0;
    virtual void skip(std::size_t count) = 0;
    /// Like Input::read(), but from any place, and on several threads at once.
    virtual std::size_t read_at(std::uint64_t position, std::span<std::uint8_t> into) const = 0;
};

class Input {
public:
    virtual ~Input() = default;
    /// Returns at least one byte, or 0 at the end. Throws ReadError.
    virtual std::size_t read(std::span<std::uint8_t> into) = 0;
    /// Bytes taken from the file, before decompression.
    virtual std::uint64_t bytes_read() const = 0;
    /// Why the bytes ended before they should have, or empty.
    virtual std::string fault() const { return {}; }
    /// Null unless it is a file that can be read at any place.
    virtual PlainFile* plain_file() { return nullptr; }
};

/// "-" is standard input.
std::unique_ptr<Input> open_file(const std::filesystem::path& path);
std::unique_ptr<Input> open_memory(std::span<const std::uint8_t> bytes);
/// Undoes gzip, zstd or lz4, and passes other bytes through. `head` has been read from `source` already.
std::unique_ptr<Input> decompress(std::unique_ptr<Input> source, std::span<const std::uint8_t> head);

class MappedFile;

/// The bytes that have been read and not yet consumed, in one reused buffer or in the file's own pages.
class InputBuffer {
public:
    explicit InputBuffer(std::unique_ptr<Input> input);
    ~InputBuffer();

    std::span<const std::uint8_t> bytes() const { return bytes_; }
    void consume(std::size_t count) { bytes_ = bytes_.subspan(count); }
    /// Reads until bytes() has `count`; false if the input ends first. Earlier views become invalid.
    bool fill(std::size_t count);
    /// From here on, bytes() holds what the unconsumed input decompresses to.
    void start_decompressing();
    /// See Reader::map_ahead(). It stops by itself where it cannot go on.
    void start_mapping();
    /// For a caller that reads the input itself from here on.
    void drop_bytes();

    Input& input() const { return *input_; }

private:
    bool fill_from_mapping(std::size_t count);
    void move_to_buffer(std::size_t count);

    std::unique_ptr<Input> input_;
    std::vector<std::uint8_t> buffer_;
    PlainFile* file_ = nullptr;
    std::unique_ptr<MappedFile> mapping_;
    /// They end at the input's position.
    std::span<const std::uint8_t> bytes_;
};

}  // namespace rdmascope::capture
