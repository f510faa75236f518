// Reads one file, and brings in other threads where they pay.
#pragma once

#include "dissector/cli/io/prefetcher.hpp"
#include "dissector/cli/io/read_ahead.hpp"

namespace rdmascope::cli {

/// More would only wait for the engine, which has one thread.
inline constexpr unsigned most_default_threads = 8;
/// One for each core that this process may use, up to that many.
unsigned default_threads();

/// Gives the same records with any number of threads, though not always in the same batches.
class FileReader {
public:
    /// `threads` includes the caller's. The parser must outlast it.
    FileReader(const std::filesystem::path& path, const wire::Parser& parser, unsigned threads)
        : reader_(path), parser_(parser), threads_(threads) {}

    /// Null at the end. The batch lasts until the next call.
    const capture::Batch* next();
    /// One for each record of the batch; or none, if its ICRCs have not been checked.
    std::span<const wire::Icrc> icrcs() const { return icrcs_; }
    /// Those of all interfaces up to the batch, at least.
    std::span<const capture::Piece::Link> links() const {
        return piece_ != nullptr ? piece_->piece.links() : links_;
    }
    Prefetcher prefetcher(const capture::Batch& batch) const;
    std::uint64_t bytes_read() const { return bytes_read_; }
    /// Until the end, it may be ahead of the batch and in use on another thread: see capture::PieceReader.
    const capture::Reader& reader() const { return reader_; }

private:
    const capture::Batch* next_alone();
    const capture::Batch* next_of_piece();
    void choose_way();

    capture::Reader reader_;
    const wire::Parser& parser_;
    unsigned threads_;
    std::uint64_t bytes_read_ = 0;

    std::optional<capture::Batch> batch_;
    std::vector<capture::Piece::Link> links_;
    /// What has been read since the way was last chosen.
    struct {
        std::size_t bytes = 0;
        std::size_t records = 0;
    } lately_;
    bool is_mapped_ = false;

    std::optional<ReadAhead> ahead_;
    const CheckedPiece* piece_ = nullptr;
    /// Those of the piece that are still to come.
    std::span<const capture::Batch> batches_;
    std::span<const wire::Icrc> icrcs_;
};

}  // namespace rdmascope::cli
