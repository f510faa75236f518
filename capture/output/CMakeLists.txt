pkg_check_modules(compressors REQUIRED IMPORTED_TARGET libdeflate libzstd)

add_library(capture_output STATIC
    capture_writer.cpp compression.cpp output.cpp retention.cpp rotation.cpp salvage.cpp write_queue.cpp)
target_link_libraries(capture_output PUBLIC capture_pipeline PRIVATE PkgConfig::compressors fmt::fmt)
