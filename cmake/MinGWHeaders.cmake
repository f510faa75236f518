# Read after project() in a MinGW build. The header-only libraries are found by the host's CMake files,
# which name /usr/include. That folder must not reach the compiler: the sysroot links to their headers.
list(APPEND CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES /usr/include)
file(GLOB host_packages /usr/lib/*/cmake /usr/lib/cmake /usr/share/cmake)
list(APPEND CMAKE_PREFIX_PATH ${host_packages})
