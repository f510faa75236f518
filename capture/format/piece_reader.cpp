#include "capture/format/piece_reader.hpp"

#include <algorithm>

#include "capture/format/reader_state.hpp"

namespace rdmascope::capture {

PieceReader::PieceReader(Reader& reader) : state_(*reader.state_), file_(state_.buffer.input().plain_file()) {
    links_.reserve(state_.format == FileFormat::pcap ? 1 : max_interfaces);
    const std::span<const std::uint8_t> read_early = state_.buffer.bytes();
    if (file_ != nullptr) {
        start_ = file_->position() - read_early.size();
    } else {
        rest_.assign(read_early.begin(), read_early.end());
    }
    state_.buffer.drop_bytes();
}

void PieceReader::load(std::uint64_t number, Piece& piece) const {
    if (!piece.storage_)
        piece.storage_ = std::make_unique_for_overwrite<std::uint8_t[]>(Piece::headroom + Piece::size);
    Input& input = state_.buffer.input();
    const std::uint64_t position = start_ + number * Piece::size;
    for (piece.loaded_ = 0; piece.loaded_ < Piece::size;) {
        const std::span room(&piece.storage_[Piece::headroom + piece.loaded_], Piece::size - piece.loaded_);
        const std::size_t count =
            file_ != nullptr ? file_->read_at(position + piece.loaded_, room) : input.read(room);
        if (count == 0) break;
        piece.loaded_ += count;
    }
    piece.bytes_read_ = file_ != nullptr ? position + piece.loaded_ : input.bytes_read();
}

bool PieceReader::decode(Piece& piece) {
    piece.batches_.clear();
    piece.record_count_ = 0;
    piece.joined_ = std::vector<std::uint8_t>();

    if (std::span<const std::uint8_t> bytes = join_to_rest(piece); !bytes.empty()) {
        decode_batches(bytes, piece);
        rest_.assign(bytes.begin(), bytes.end());
    }
    // A file that is still being written may have grown for a later piece, which would leave a gap.
    if (!state_.ended && piece.loaded_ < Piece::size) state_.finish(!rest_.empty());

    for (const FileInterface& added : std::span(state_.contents.interfaces).subspan(links_.size()))
        links_.push_back({added.link_type, added.bits_per_second});
    piece.links_ = links_;
    return !state_.ended;
}

/// Returns all bytes that are not yet decoded; or none, while a long record goes on.
std::span<const std::uint8_t> PieceReader::join_to_rest(Piece& piece) {
    const std::span loaded(&piece.storage_[Piece::headroom], piece.loaded_);
    if (rest_.size() <= Piece::headroom) {
        std::uint8_t* const begin = loaded.data() - rest_.size();
        std::ranges::copy(rest_, begin);
        return {begin, rest_.size() + loaded.size()};
    }
    // With insert(), GCC 14 warns of an overflow that cannot happen.
    rest_.resize(rest_.size() + loaded.size());
    std::ranges::copy(loaded, std::span(rest_).last(loaded.size()).begin());
    if (rest_.size() >= state_.needed) rest_.swap(piece.joined_);
    return piece.joined_;
}

void PieceReader::decode_batches(std::span<const std::uint8_t>& bytes, Piece& piece) {
    piece.swapped_options_.clear();
    piece.swapped_options_.reserve(bytes.size());
    for (;;) {
        piece.records_.resize(std::max(piece.records_.size(), piece.record_count_ + max_batch_records));
        const auto room = std::span(piece.records_).subspan(piece.record_count_).first<max_batch_records>();
        const std::optional<Batch> batch = state_.decode(bytes, room, piece.swapped_options_);
        if (!batch) break;
        piece.batches_.push_back(*batch);
        piece.record_count_ += batch->records.size();
    }
    // The records may have moved as they grew.
    const Record* next = piece.records_.data();
    for (Batch& batch : piece.batches_) {
        batch.records = {next, batch.records.size()};
        next += batch.records.size();
    }
}

}  // namespace rdmascope::capture
