add_library(arguments STATIC log_line.cpp moment.cpp quantities.cpp)
target_link_libraries(arguments PUBLIC wire PRIVATE fmt::fmt)
