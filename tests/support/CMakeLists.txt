add_library(catch_main STATIC catch_main.cpp)
target_link_libraries(catch_main PUBLIC Catch2::Catch2)
target_compile_definitions(catch_main PUBLIC CATCH_CONFIG_FAST_COMPILE)
target_compile_options(catch_main PRIVATE -O0)

# zlib, because the product's CRC comes from another library.
find_package(ZLIB REQUIRED)
add_library(test_frames STATIC frames.cpp sender.cpp pcap_file.cpp)
target_link_libraries(test_frames PRIVATE ZLIB::ZLIB)
