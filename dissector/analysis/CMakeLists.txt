add_library(analysis STATIC flags.cpp omission.cpp report.cpp units.cpp)
target_link_libraries(analysis PUBLIC wire PRIVATE fmt::fmt-header-only)
