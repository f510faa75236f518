add_library(records INTERFACE)
target_link_libraries(records INTERFACE analysis capture_format)
