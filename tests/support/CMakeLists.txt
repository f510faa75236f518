# zlib, because the product's CRC comes from another library.
find_package(ZLIB REQUIRED)
add_library(test_frames STATIC frames.cpp other_frames.cpp sender.cpp pcap_file.cpp upper_frames.cpp)
target_link_libraries(test_frames PRIVATE ZLIB::ZLIB)

add_library(test_options STATIC options.cpp)

pkg_check_modules(TEST_PCAP REQUIRED IMPORTED_TARGET libpcap)
add_executable(mkcapture mkcapture/main.cpp mkcapture/generate.cpp mkcapture/hostile.cpp mkcapture/rewrite.cpp
               mkcapture/storage.cpp)
target_link_libraries(mkcapture PRIVATE test_frames test_options PkgConfig::TEST_PCAP ZLIB::ZLIB)
set_target_properties(mkcapture PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_script_tests(lib_test.sh)
