#include "dissector/analysis/sequence/window.hpp"

namespace rdmascope::analysis {

std::optional<Window::Position> Window::find(Psn psn) const {
    if (empty() || psn < (*this)[begin_].psn) return std::nullopt;
    // Every entry takes a PSN or more, so this lower bound is exact unless a READ or a hole follows.
    const Psn behind = std::max<Psn>(0, (*this)[end_ - 1].psn - psn);
    Position low = behind < end_ - begin_ ? end_ - 1 - static_cast<Position>(behind) : begin_;
    if ((*this)[low].psn == psn) return low;
    for (Position high = end_; high - low > 1;) {
        const Position middle = low + (high - low) / 2;
        ((*this)[middle].psn <= psn ? low : high) = middle;
    }
    return low;
}

bool Window::grow(Need need) {
    constexpr std::uint32_t first = 4, always = 8;
    if (capacity_ >= always) {
        if (capacity_ >= (need == Need::history ? history_entries : max_entries)) return false;
        // What matters less leaves room for what matters more.
        const std::size_t share = need == Need::in_flight ? 8 : need == Need::unanswered ? 4 : 1;
        if (budget_->used + capacity_ > budget_->limit() / 8 * share) return false;
    }
    const std::uint32_t capacity = std::max(first, capacity_ * 2);
    auto entries = std::make_unique_for_overwrite<Sent[]>(capacity);
    for (Position at = begin_; at != end_; ++at) entries[at & (capacity - 1)] = (*this)[at];
    entries_ = std::move(entries);
    budget_->used += capacity - capacity_;
    capacity_ = capacity;
    return true;
}

void Window::insert(Position at, const Sent& entry) {
    if (pending_ - begin_ >= at - begin_) ++pending_;
    for (Position to = end_++; to != at; --to) (*this)[to] = (*this)[to - 1];
    (*this)[at] = entry;
}

void Window::release() {
    budget_->used -= capacity_;
    entries_.reset();
    capacity_ = begin_ = end_ = pending_ = 0;
}

}  // namespace rdmascope::analysis
