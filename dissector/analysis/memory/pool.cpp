#include "dissector/analysis/memory/pool.hpp"

#include <algorithm>
#include <cstdint>

// AddressSanitizer must be told which blocks are free. Without it these macros do nothing.
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, length)
#define ASAN_UNPOISON_MEMORY_REGION(start, length)
#endif

namespace rdmascope::analysis {

void* Arena::take(std::size_t size) {
    constexpr std::size_t ahead = 2048;
    if (fresh_size_ < size) add_chunk();
    fresh_size_ -= size;
    chunks_.back().in_use += size;
    if (fresh_size_ >= ahead) prefetch(fresh_ + ahead, size);
    return std::exchange(fresh_, fresh_ + size);
}

void Arena::retire(const void* block, std::size_t size) {
    const auto chunk = std::ranges::find_if(chunks_, [&](const Chunk& one) {
        const auto start = reinterpret_cast<std::uintptr_t>(one.memory.get());
        return reinterpret_cast<std::uintptr_t>(block) - start < one.memory.get_deleter().size;
    });
    if ((chunk->in_use -= size) != 0) return;
    if (&*chunk == &chunks_.back()) fresh_size_ = 0;
    chunks_.erase(chunk);
}

void* Blocks::take() {
    if (free_ == nullptr) return arena_->take(block_size_);
    ASAN_UNPOISON_MEMORY_REGION(free_, block_size_);
    void* const block = std::exchange(free_, *static_cast<void**>(free_));
    if (free_ != nullptr) prefetch(free_, block_size_);
    return block;
}

void Blocks::wind_down() {
    is_winding_down_ = true;
    while (free_ != nullptr) give_back(take());
}

void Blocks::give_back(void* block) {
    if (is_winding_down_) return arena_->retire(block, block_size_);
    *static_cast<void**>(block) = std::exchange(free_, block);
    ASAN_POISON_MEMORY_REGION(block, block_size_);
}

/// Each chunk doubles the arena, so that a small capture takes little.
void Arena::add_chunk() {
    constexpr std::size_t smallest = 16 << 10, largest = 32 << 20;
    const std::size_t size = std::clamp(total_size_, smallest, largest);
    Chunk chunk{{static_cast<std::byte*>(allocate_pages(size)), {size}}};
    fresh_ = chunks_.emplace_back(std::move(chunk)).memory.get();
    fresh_size_ = size;
    total_size_ += size;
}

}  // namespace rdmascope::analysis
