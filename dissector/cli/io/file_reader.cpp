#include "dissector/cli/io/file_reader.hpp"

#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <utility>

#include "dissector/cli/io/signals.hpp"

namespace rdmascope::cli {
namespace {

/// So much is read before the way is chosen, and between two choices. A smaller file needs no other thread.
constexpr std::size_t bytes_for_choice = 1 << 20;
/// Shorter records cost more to hand to another core than that core could do for them.
constexpr std::size_t long_record = 320;
/// The handing over costs about as much as one helper saves.
constexpr unsigned fewest_for_long_records = 3;

unsigned usable_cores() {
#ifdef __linux__
    if (cpu_set_t cores; sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
    return std::thread::hardware_concurrency();
}

}  // namespace

unsigned default_threads() { return std::clamp(usable_cores(), 1U, most_default_threads); }

const capture::Batch* FileReader::next() {
    if (threads_ > 1 && lately_.bytes >= bytes_for_choice) choose_way();
    return ahead_ ? next_of_piece() : next_alone();
}

Prefetcher FileReader::prefetcher(const capture::Batch& batch) const {
    using enum Prefetcher::Source;
    return {batch, ahead_ ? other_core : is_mapped_ ? mapped_file : own_cache};
}

void FileReader::choose_way() {
    const auto [bytes, records] = std::exchange(lately_, {});
    if (!reader_.is_plain_file() || (threads_ >= fewest_for_long_records && bytes > records * long_record)) {
        ahead_.emplace(reader_, parser_, threads_);
    } else if (!std::exchange(is_mapped_, true)) {
        explain_bus_errors();
        reader_.map_ahead();
    }
}

const capture::Batch* FileReader::next_alone() {
    batch_ = reader_.next();
    if (!batch_) return nullptr;
    for (const capture::FileInterface& added : reader_.interfaces().subspan(links_.size()))
        links_.push_back({added.link_type, added.bits_per_second});
    bytes_read_ = reader_.bytes_read();
    lately_.bytes += batch_->bytes.size();
    lately_.records += batch_->records.size();
    return &*batch_;
}

const capture::Batch* FileReader::next_of_piece() {
    while (batches_.empty()) {
        piece_ = ahead_->next();
        if (piece_ == nullptr) return nullptr;
        batches_ = piece_->piece.batches();
        bytes_read_ = piece_->piece.bytes_read();
    }
    const capture::Batch& batch = batches_.front();
    batches_ = batches_.subspan(1);
    icrcs_ = std::span(piece_->icrcs)
                 .subspan(batch.records.data() - piece_->piece.records().data(), batch.records.size());
    return &batch;
}

}  // namespace rdmascope::cli
