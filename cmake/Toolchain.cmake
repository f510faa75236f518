# Compiler settings and the libraries that every part uses.
option(RDMASCOPE_WERROR "Treat warnings as errors" OFF)

if(MSVC)
    message(FATAL_ERROR "rdmascope needs GCC or Clang. On Windows, use MSYS2's UCRT64: see docs/install.md.")
endif()
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${RDMASCOPE_WERROR}>:-Werror>)
add_compile_definitions(RDMASCOPE_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
# What goes into the plugin uses FMT_FOR_PLUGIN, so that it loads nothing that Wireshark does not.
# The rest uses fmt::fmt, which takes 3 s less to compile in each file. MinGW cannot link the two together,
# and the fuzzers' build makes no plugin.
set(FMT_FOR_PLUGIN
    $<IF:$<OR:$<AND:$<PLATFORM_ID:Windows>,$<BOOL:${RDMASCOPE_CLI}>>,$<BOOL:${RDMASCOPE_FUZZ}>>,fmt::fmt,fmt::fmt-header-only>)
find_package(fmt REQUIRED)
