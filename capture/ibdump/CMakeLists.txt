# The source for InfiniBand ports that only NVIDIA's ibdump can sniff.
add_library(capture_ibdump_minder STATIC minder.cpp)
target_link_libraries(capture_ibdump_minder PRIVATE fmt::fmt)

add_library(capture_ibdump STATIC source.cpp)
target_link_libraries(capture_ibdump PUBLIC capture_ibdump_minder capture_verbs PRIVATE fmt::fmt)
