# Capture files in and out. Portable: rdmascope uses it on every system.
find_package(Boost REQUIRED CONFIG)
pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET libarchive)

add_library(capture_format STATIC
    counters.cpp
    commented_copy.cpp
    decompress.cpp
    encoder.cpp
    input.cpp
    mapped_file.cpp
    pcap_decoder.cpp
    pcapng_decoder.cpp
    piece_reader.cpp
    reader.cpp
    reported_drops.cpp
)
target_link_libraries(capture_format PUBLIC Boost::headers PRIVATE PkgConfig::libarchive fmt::fmt Threads::Threads)
