#include "dissector/cli/compare/window.hpp"

namespace rdmascope::cli {

SightingWindow::SightingWindow() {
    entries_.reserve(capacity);
    buckets_.reserve(bucket_count);
    // That of place 0, so that or_latest() has one from the start.
    entries_.emplace_back();
    buckets_.resize(bucket_count);
}

void SightingWindow::unchain(Place head, Place place) {
    Place before = head;
    while (next_in_chain(before) != place) before = next_in_chain(before);
    const Place after = next_in_chain(place);
    (*this)[before].chain = after != 0 ? link_between(before, after) : 0;
}

}  // namespace rdmascope::cli
