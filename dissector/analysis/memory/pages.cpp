#include "dissector/analysis/memory/pages.hpp"

#include <memory>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace rdmascope::analysis {
namespace {

std::size_t alignment_for(std::size_t size) { return size >= huge_page / 2 ? huge_page : cache_line; }

}  // namespace

#ifdef __linux__
void ask_for_huge_pages(void* start, std::size_t length) {
    if (std::align(huge_page, huge_page, start, length) != nullptr)
        madvise(start, length - length % huge_page, MADV_HUGEPAGE);
}
#else
void ask_for_huge_pages(void* /*start*/, std::size_t /*length*/) {}
#endif

void* allocate_pages(std::size_t size) {
    const std::size_t alignment = alignment_for(size), whole = (size + alignment - 1) / alignment * alignment;
    void* const start = operator new (whole, std::align_val_t{alignment});
    ask_for_huge_pages(start, whole);
    return start;
}

void free_pages(void* start, std::size_t size) {
    operator delete (start, std::align_val_t{alignment_for(size)});
}

}  // namespace rdmascope::analysis
