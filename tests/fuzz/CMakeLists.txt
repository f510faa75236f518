# tests/fuzz/run configures a build of its own, with clang and RDMASCOPE_FUZZ. Other builds list the targets
# for the linter only.
option(RDMASCOPE_FUZZ "Link the fuzz targets with libFuzzer" OFF)
find_package(ZLIB REQUIRED)

function(add_fuzzer name)
    if(RDMASCOPE_FUZZ)
        add_executable(fuzz-${name} ${name}.cpp)
        target_compile_definitions(fuzz-${name} PRIVATE RDMASCOPE_FUZZ)
        target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(fuzz-${name} OBJECT EXCLUDE_FROM_ALL ${name}.cpp)
    endif()
    target_link_libraries(fuzz-${name} PRIVATE ${ARGN})
endfunction()

add_fuzzer(reader capture_format ZLIB::ZLIB)
add_fuzzer(engine analysis capture_format test_frames)
add_fuzzer(summary analysis)
add_fuzzer(control extcap_control)
add_fuzzer(scrubber extcap_scrubber)

# Most of its time goes to compiling with the sanitizers.
add_test(NAME fuzz.quick COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run quick)
set_tests_properties(fuzz.quick PROPERTIES ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} SKIP_RETURN_CODE 77 TIMEOUT 900 COST 100)
