add_library(capture_pipeline STATIC block_buffer.cpp file_feed.cpp live_feed.cpp poller.cpp)
target_link_libraries(capture_pipeline PUBLIC capture_format capture_system Threads::Threads PRIVATE fmt::fmt)
