#pragma once

#if defined(RDMASCOPE_FUZZ) && defined(NDEBUG)
#error "The fuzzers check the product's assertions, so they must be built without NDEBUG."
#endif

#include <cstdio>
#include <cstdlib>

namespace rdmascope::testing {

/// Stops the fuzzer, which then saves the input.
inline void require(bool holds, const char* promise) {
    if (holds) return;
    std::fprintf(stderr, "broken promise: %s\n", promise);
    std::abort();
}

}  // namespace rdmascope::testing
