#pragma once

#include <atomic>
#include <cstdint>

namespace rdmascope::capture {

/// For a count that one thread raises and others read: it needs no locked instruction.
inline void add(std::atomic<std::uint64_t>& count, std::uint64_t amount) {
    count.store(count.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

}  // namespace rdmascope::capture
