pkg_check_modules(numa REQUIRED IMPORTED_TARGET numa)

add_library(capture_system STATIC free_memory.cpp memory.cpp)
target_link_libraries(capture_system PRIVATE PkgConfig::numa fmt::fmt)
