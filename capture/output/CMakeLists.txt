add_library(capture_output STATIC capture_writer.cpp rotation.cpp salvage.cpp write_queue.cpp)
target_link_libraries(capture_output PUBLIC capture_pipeline PRIVATE fmt::fmt)
