#include "dissector/analysis/sequence/window.hpp"

namespace rdmascope::analysis {

std::optional<Window::Position> Window::find(Psn psn) const {
    if (empty()) return std::nullopt;
    // Every entry takes a PSN or more, so this lower bound is exact if only single packets follow.
    const Psn behind = std::max<Psn>(0, (*this)[end_ - 1].psn - psn);
    Position low = behind < end_ - begin_ ? end_ - 1 - static_cast<Position>(behind) : begin_;
    if ((*this)[low].psn == psn) return low;
    if (psn < (*this)[low].psn) return std::nullopt;
    for (Position high = end_; high - low > 1;) {
        const Position middle = low + (high - low) / 2;
        ((*this)[middle].psn <= psn ? low : high) = middle;
    }
    return low;
}

std::uint32_t Window::reclaim(std::uint32_t count, bool answered) {
    if (grow(answered)) return 0;
    const auto room = [this] { return capacity_ - (end_ - begin_); };
    while (room() < count && begin_ != pending) ++begin_;
    if (room() >= count) return 0;

    // Freeing a quarter at once keeps the cost for each packet constant.
    join_into_runs();
    std::uint32_t messages = 0;
    for (; room() < std::max(count, capacity_ / 4); pending = ++begin_) messages += (*this)[begin_].messages;
    return messages;
}

bool Window::grow(bool answered) {
    constexpr std::uint32_t first = 4;
    const bool for_history = pending != begin_;
    if (capacity_ >= small_entries) {
        if (capacity_ >= (for_history ? history_entries : max_entries)) return false;
        // What matters less leaves room for what matters more.
        const std::size_t eighths = for_history ? 1 : answered ? 8 : 4;
        if (budget_->used + capacity_ > budget_->limit() / 8 * eighths) return false;
    }
    const std::uint32_t capacity = std::max(first, capacity_ * 2);
    Sent* const entries = capacity > small_entries ? new Sent[capacity]
                          : capacity_ == 0         ? budget_->small_rings.make()->data()
                                                   : entries_;
    // Within one SmallRing, an entry stays where it is or moves to the new half.
    for (Position at = begin_; at != end_; ++at) {
        if (Sent& place = entries[at & (capacity - 1)]; &place != &(*this)[at]) place = (*this)[at];
    }
    if (entries != entries_) free_entries();
    entries_ = entries;
    budget_->used += capacity - capacity_;
    capacity_ = capacity;
    return true;
}

/// Joins neighbours in pairs, so the oldest packets end up in the longest runs. The last entry stays as it
/// is.
void Window::join_into_runs() {
    Position to = begin_;
    for (Position from = begin_; from != end_; ++to) {
        Sent entry = (*this)[from++];
        if (const Sent& next = (*this)[from];
            end_ - from > 1 && !entry.is_hole() && entry.seen == next.seen && !entry.needs_response() &&
            !next.needs_response() && entry.messages + next.messages <= UINT16_MAX) {
            entry.opcode = Sent::no_opcode;
            entry.remote.length = Sent::unknown_length;
            entry.messages += next.messages;
            entry.size = std::max(entry.size, next.size);
            ++from;
        }
        (*this)[to] = entry;
    }
    end_ = to;
}

Window::Position Window::insert(Position at, const Sent& entry) {
    assert(end_ - begin_ < capacity_);
    // The shorter side moves.
    if (at - begin_ < end_ - at) {
        --at;
        for (Position to = --begin_; to != at; ++to) (*this)[to] = (*this)[to + 1];
    } else {
        for (Position to = end_++; to != at; --to) (*this)[to] = (*this)[to - 1];
    }
    (*this)[at] = entry;
    return at;
}

void Window::free_entries() {
    if (capacity_ > small_entries) {
        delete[] entries_;
    } else if (capacity_ != 0) {
        budget_->small_rings.destroy(reinterpret_cast<WindowBudget::SmallRing*>(entries_));
    }
}

void Window::release() {
    budget_->used -= capacity_;
    free_entries();
    entries_ = nullptr;
    capacity_ = begin_ = end_ = pending = 0;
}

}  // namespace rdmascope::analysis
