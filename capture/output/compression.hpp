// Compressed output. A reader gets all that has been written so far, even of a file that is still open.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace rdmascope::capture {

enum class Compression : std::uint8_t { none, gzip, zstd };

/// By the end of the name.
Compression compression_of(std::string_view name);
/// ".gz", ".zst" or nothing.
std::string_view suffix_of(Compression compression);

/// For one file.
class Compressor {
public:
    virtual ~Compressor() = default;

    /// What to write for the next chunk. It lasts until the next call, and is empty after a failure.
    virtual std::span<const std::uint8_t> compress(std::span<const std::uint8_t> chunk) = 0;
    /// What ends the file, after any whole chunk.
    virtual std::span<const std::uint8_t> ending() const { return {}; }
};

/// Null for none. With `is_resumed`, it goes on after the chunks of an earlier compressor.
std::unique_ptr<Compressor> make_compressor(Compression compression, bool is_resumed);

}  // namespace rdmascope::capture
