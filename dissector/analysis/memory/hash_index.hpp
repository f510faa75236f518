// Finds objects by a key that they hold themselves. Unlike a library's table, it can be searched in steps
// that do not wait for memory.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "dissector/analysis/memory/pages.hpp"

namespace rdmascope::analysis {

/// `Item` has a member `key`, and `Hash` spreads keys over all 64 bits. No two items have the same key.
template <class Item, class Hash>
class HashIndex {
public:
    using Key = decltype(Item::key);

    Item* find(const Key& key) const {
        return search(Hash{}(key), [&](const Item& item) { return item.key == key; });
    }
    void prefetch(std::uint64_t hash) const { prefetch_line(&slots_[home_of(hash)]); }
    /// Nearly always what find() returns for a key with this hash. It reads no item.
    Item* guess(std::uint64_t hash) const {
        return search(hash, [](const Item&) { return true; });
    }

    void insert(Item& item) {
        if (++size_ > slots_.size() / 2) grow();
        place({Hash{}(item.key), &item});
    }
    void erase(const Item& item) {
        std::size_t gap = home_of(Hash{}(item.key));
        while (slots_[gap].item != &item) gap = after(gap);
        // A search stops at an empty slot, so the items that were pushed past the gap move back.
        for (std::size_t at = after(gap); slots_[at].item != nullptr; at = after(at)) {
            if (distance(home_of(slots_[at].hash), at) >= distance(gap, at))
                slots_[std::exchange(gap, at)] = slots_[at];
        }
        slots_[gap] = {};
        --size_;
    }
    void for_each(const auto& visit) const {
        for (const Slot& slot : slots_) {
            if (slot.item != nullptr) visit(*slot.item);
        }
    }

private:
    struct Slot {
        std::uint64_t hash = 0;
        Item* item = nullptr;
    };
    static constexpr int first_bits = 4;

    std::size_t home_of(std::uint64_t hash) const { return hash >> (64 - bits_); }
    std::size_t after(std::size_t at) const { return (at + 1) & (slots_.size() - 1); }
    std::size_t distance(std::size_t from, std::size_t to) const { return (to - from) & (slots_.size() - 1); }

    Item* search(std::uint64_t hash, const auto& is_wanted) const {
        for (std::size_t at = home_of(hash);; at = after(at)) {
            const Slot& slot = slots_[at];
            if (slot.item == nullptr || (slot.hash == hash && is_wanted(*slot.item))) return slot.item;
        }
    }
    void place(const Slot& slot) {
        std::size_t at = home_of(slot.hash);
        while (slots_[at].item != nullptr) at = after(at);
        slots_[at] = slot;
    }
    void grow() {
        LargeVector<Slot> others(2 * slots_.size());
        slots_.swap(others);
        ++bits_;
        for (const Slot& slot : others) {
            if (slot.item != nullptr) place(slot);
        }
    }

    LargeVector<Slot> slots_{std::size_t{1} << first_bits};
    int bits_ = first_bits;
    std::size_t size_ = 0;
};

}  // namespace rdmascope::analysis
