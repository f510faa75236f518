// Room for many small objects, side by side and in huge pages.
#pragma once

#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "dissector/analysis/memory/pages.hpp"

namespace rdmascope::analysis {

/// Fresh memory, in the order in which it is asked for.
class Arena {
public:
    /// `size` is a small multiple of a cache line.
    void* take(std::size_t size);
    /// For memory that will not be used again. The system gets a chunk back when all of it is retired.
    void retire(const void* block, std::size_t size);

private:
    struct FreeChunk {
        std::size_t size;
        void operator()(std::byte* chunk) const { free_pages(chunk, size); }
    };

    struct Chunk {
        std::unique_ptr<std::byte, FreeChunk> memory;
        std::size_t in_use = 0;
    };

    void add_chunk();

    /// The part of the newest chunk that has not been used.
    std::byte* fresh_ = nullptr;
    std::size_t fresh_size_ = 0;
    std::size_t total_size_ = 0;
    std::vector<Chunk> chunks_;
};

/// Blocks of one size, which are used again when they have been given back.
class Blocks {
public:
    Blocks(Arena& arena, std::size_t block_size) : arena_(&arena), block_size_(block_size) {}

    void* take();
    void give_back(void* block);
    /// No block will be taken any more. The free ones are retired, and so is each that comes back.
    void wind_down();

private:
    Arena* arena_;
    std::size_t block_size_;
    /// Each free block begins with the address of the next.
    void* free_ = nullptr;
    bool is_winding_down_ = false;
};

/// Its owner must destroy() each object that needs its destructor run.
template <class Object>
class Pool {
public:
    explicit Pool(Arena& arena)
        : blocks_(arena, (sizeof(Object) + cache_line - 1) / cache_line * cache_line) {}

    /// With no arguments, plain members are left unset.
    template <class... Arguments>
    Object* make(Arguments&&... arguments) {
        if constexpr (sizeof...(arguments) == 0) {
            return new (blocks_.take()) Object;
        } else {
            return new (blocks_.take()) Object(std::forward<Arguments>(arguments)...);
        }
    }
    void destroy(Object* object) {
        std::destroy_at(object);
        blocks_.give_back(object);
    }
    void wind_down() { blocks_.wind_down(); }

private:
    static_assert(alignof(Object) <= cache_line);

    Blocks blocks_;
};

}  // namespace rdmascope::analysis
