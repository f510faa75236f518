#include "capture/output/compression.hpp"

#include <libdeflate.h>
#include <zstd.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/endian/conversion.hpp>

#include <array>
#include <vector>

namespace rdmascope::capture {
namespace {

using Bytes = std::span<const std::uint8_t>;

constexpr int fastest_level = 1;

/// Each chunk is a member of its own.
class Gzip final : public Compressor {
public:
    Bytes compress(Bytes chunk) override {
        if (!state_) return {};
        room_.resize(libdeflate_gzip_compress_bound(state_.get(), chunk.size()));
        return {room_.data(), libdeflate_gzip_compress(state_.get(), chunk.data(), chunk.size(), room_.data(),
                                                       room_.size())};
    }

private:
    std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> state_{
        libdeflate_alloc_compressor(fastest_level), libdeflate_free_compressor};
    std::vector<std::uint8_t> room_;
};

/// All chunks are one frame, because Wireshark 4.0 cannot read a second.
class Zstd final : public Compressor {
public:
    explicit Zstd(bool is_resumed) : is_resumed_(is_resumed) {
        if (state_) ZSTD_CCtx_setParameter(state_.get(), ZSTD_c_compressionLevel, fastest_level);
    }

    Bytes compress(Bytes chunk) override {
        if (is_resumed_) return as_raw_blocks(chunk);
        room_.resize(ZSTD_compressBound(chunk.size()) + ZSTD_CStreamOutSize());
        ZSTD_inBuffer in{chunk.data(), chunk.size(), 0};
        ZSTD_outBuffer out{room_.data(), room_.size(), 0};
        const bool is_flushed = state_ && ZSTD_compressStream2(state_.get(), &out, &in, ZSTD_e_flush) == 0;
        return {room_.data(), is_flushed ? out.pos : 0};
    }

    /// An empty block that is marked as the last (RFC 8878).
    Bytes ending() const override {
        static constexpr std::array<std::uint8_t, 3> last_block{1, 0, 0};
        return last_block;
    }

private:
    /// A full disk has cut the file back. Only blocks that refer to nothing earlier can go on with its frame.
    Bytes as_raw_blocks(Bytes chunk) {
        constexpr int size_shift = 3;
        room_.clear();
        while (!chunk.empty()) {
            const Bytes block = chunk.first(std::min<std::size_t>(chunk.size(), ZSTD_BLOCKSIZE_MAX));
            std::array<std::uint8_t, 3> header{};
            boost::endian::store_little_u24(header.data(), block.size() << size_shift);
            room_.insert(room_.end(), header.begin(), header.end());
            room_.insert(room_.end(), block.begin(), block.end());
            chunk = chunk.subspan(block.size());
        }
        return room_;
    }

    bool is_resumed_;
    std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> state_{ZSTD_createCCtx(), ZSTD_freeCCtx};
    std::vector<std::uint8_t> room_;
};

}  // namespace

Compression compression_of(std::string_view name) {
    for (const Compression each : {Compression::gzip, Compression::zstd}) {
        if (boost::algorithm::iends_with(name, suffix_of(each))) return each;
    }
    return Compression::none;
}

std::string_view suffix_of(Compression compression) {
    return compression == Compression::gzip ? ".gz" : compression == Compression::zstd ? ".zst" : "";
}

std::unique_ptr<Compressor> make_compressor(Compression compression, bool is_resumed) {
    if (compression == Compression::gzip) return std::make_unique<Gzip>();
    return compression == Compression::zstd ? std::make_unique<Zstd>(is_resumed) : nullptr;
}

}  // namespace rdmascope::capture
