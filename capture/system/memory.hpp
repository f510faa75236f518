// Large buffers for the packet path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

namespace rdmascope::capture {

struct Placement {
    std::optional<int> numa_node;
    /// Touch every page now, because the thread that will use them cannot afford a page fault.
    bool populate = false;
};

/// Zeroed, page-aligned memory: in reserved huge pages if it is populated and enough are free, else in
/// transparent ones.
class Memory {
public:
    Memory() = default;
    /// Throws std::system_error.
    Memory(std::size_t size, const Placement& placement);

    std::uint8_t* data() const { return bytes_.get(); }
    std::size_t size() const { return size_; }
    bool in_reserved_huge_pages() const { return reserved_; }

private:
    struct Unmap {
        std::size_t length;
        void operator()(std::uint8_t* bytes) const;
    };
    std::unique_ptr<std::uint8_t, Unmap> bytes_;
    std::size_t size_ = 0;
    bool reserved_ = false;
};

/// For a process that runs for months: from now on, a large block goes back to the system when it is freed.
/// Otherwise glibc soon takes such blocks from its heap, where each leaves a hole that the next may not fit.
void keep_heap_small();

}  // namespace rdmascope::capture
