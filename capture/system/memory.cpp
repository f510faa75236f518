#include "capture/system/memory.hpp"

#include <fmt/format.h>
#include <numa.h>
#include <numaif.h>
#include <sys/mman.h>

#include <malloc.h>
#include <system_error>

namespace rdmascope::capture {
namespace {

constexpr std::size_t page_size = 4096;
constexpr int huge_page_shift = 21;
constexpr std::size_t huge_page_size = std::size_t{1} << huge_page_shift;

/// A preference, not a binding: a full node must not end the capture.
void prefer_node(void* start, std::size_t length, int node) {
    if (numa_available() < 0) return;
    const std::unique_ptr<bitmask, decltype(&numa_bitmask_free)> nodes(numa_allocate_nodemask(),
                                                                       numa_bitmask_free);
    numa_bitmask_setbit(nodes.get(), node);
    mbind(start, length, MPOL_PREFERRED, nodes->maskp, nodes->size + 1, 0);
}

void* map(std::size_t length, int flags, std::optional<int> node) {
    void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    if (start != MAP_FAILED && node) prefer_node(start, length, *node);
    return start;
}

/// In a container that was granted no huge pages the mapping succeeds, and touching it is SIGBUS. Since
/// Linux 5.14, madvise() tells that beforehand.
void* map_reserved(std::size_t length, std::optional<int> node) {
    void* start = map(length, MAP_HUGETLB | huge_page_shift << MAP_HUGE_SHIFT, node);
    if (start == MAP_FAILED || madvise(start, length, MADV_POPULATE_WRITE) == 0 || errno == EINVAL)
        return start;
    munmap(start, length);
    return MAP_FAILED;
}

}  // namespace

Memory::Memory(std::size_t size, const Placement& placement) : size_(size) {
    const std::size_t length = (size + huge_page_size - 1) & ~(huge_page_size - 1);
    void* start = placement.populate ? map_reserved(length, placement.numa_node) : MAP_FAILED;
    reserved_ = start != MAP_FAILED;
    if (!reserved_) start = map(length, 0, placement.numa_node);
    if (start == MAP_FAILED) {
        throw std::system_error(errno, std::generic_category(),
                                fmt::format("cannot allocate a buffer of {} MiB", length >> 20));
    }
    bytes_ = {static_cast<std::uint8_t*>(start), Unmap{length}};
    if (!reserved_) madvise(start, length, MADV_HUGEPAGE);
    if (!placement.populate) return;
    for (std::size_t at = 0; at < size; at += page_size) static_cast<volatile std::uint8_t*>(start)[at] = 0;
}

void Memory::Unmap::operator()(std::uint8_t* bytes) const { munmap(bytes, length); }

void keep_heap_small() {
    constexpr int large_block = 256 << 10;
    mallopt(M_MMAP_THRESHOLD, large_block);
}

}  // namespace rdmascope::capture
