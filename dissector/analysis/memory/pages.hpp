// Hints to the system and the processor, for state that is far larger than the caches.
#pragma once

#include <cstddef>
#include <vector>

namespace rdmascope::analysis {

inline constexpr std::size_t cache_line = 64, huge_page = 2 << 20;

/// For memory that has not been touched yet. Does nothing where the system has no huge pages.
void ask_for_huge_pages(void* start, std::size_t length);

/// Aligned to a cache line, and in huge pages if it would fill half of one.
void* allocate_pages(std::size_t size);
void free_pages(void* start, std::size_t size);

/// For an empty list that will be filled. Faults on small pages can take longer than the filling.
template <class Item>
void reserve_in_huge_pages(std::vector<Item>& items, std::size_t count) {
    items.reserve(count);
    ask_for_huge_pages(items.data(), count * sizeof(Item));
}

/// Gives a list whole huge pages once it is large.
template <class Item>
struct LargeAllocator {
    using value_type = Item;

    LargeAllocator() = default;
    template <class Other>
    explicit LargeAllocator(const LargeAllocator<Other>& /*other*/) {}
    bool operator==(const LargeAllocator&) const = default;

    Item* allocate(std::size_t count) { return static_cast<Item*>(allocate_pages(count * sizeof(Item))); }
    void deallocate(Item* items, std::size_t count) { free_pages(items, count * sizeof(Item)); }
};
template <class Item>
using LargeVector = std::vector<Item, LargeAllocator<Item>>;

/// The `offset` may lead past the object: a prefetch never faults.
[[gnu::always_inline]] inline void prefetch_line(const void* address, std::size_t offset = 0) {
    __builtin_prefetch(static_cast<const char*>(address) + offset);
    // GCC takes a function that only prefetches to have no effect, and drops the calls to it.
    asm volatile("");
}
/// Starts to load these bytes. Unless they begin on a cache line, the last few may be left out.
[[gnu::always_inline]] inline void prefetch(const void* start, std::size_t length) {
#pragma GCC unroll 4
    for (std::size_t at = 0; at < length; at += cache_line) prefetch_line(start, at);
}
/// Not named prefetch(): Boost's maps call their own with pointers to our types, and would get this one.
template <class Object>
[[gnu::always_inline]] inline void prefetch_object(const Object& object) {
    prefetch(&object, sizeof(Object));
}

/// Calls visit(item) for each item. Before that it calls `load_first`, and then `load_second`, which may read
/// what the first has asked for. They run far enough ahead that nothing waits for memory.
void visit_ahead(auto&& items, const auto& load_first, const auto& load_second, const auto& visit) {
    constexpr std::size_t stride = 6;
    for (std::size_t i = 0; i < items.size(); ++i) {
        if (i + 2 * stride < items.size()) load_first(items[i + 2 * stride]);
        if (i + stride < items.size()) load_second(items[i + stride]);
        visit(items[i]);
    }
}

}  // namespace rdmascope::analysis
