find_package(Catch2 REQUIRED)

# add_unit_test(NAME SOURCES ... LIBRARIES ...): one Catch2 program, run as one CTest test.
function(add_unit_test name)
    cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
    add_executable(${name} ${ARG_SOURCES})
    target_link_libraries(${name} PRIVATE Catch2::Catch2WithMain ${ARG_LIBRARIES})
    target_compile_definitions(${name} PRIVATE CATCH_CONFIG_FAST_COMPILE)
    # Optimising test bodies costs more compile time than it saves.
    target_compile_options(${name} PRIVATE -O0)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

# add_script_tests(SCRIPT [CTest properties...]): each test_* function of a bash script is one CTest test.
function(add_script_tests script)
    set(path ${CMAKE_CURRENT_SOURCE_DIR}/${script})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(STRINGS ${path} lines REGEX "^test_[a-z0-9_]+\\(\\)")
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
    foreach(line IN LISTS lines)
        string(REGEX MATCH "^test_([a-z0-9_]+)" function "${line}")
        set(name ${folder}.${CMAKE_MATCH_1})
        add_test(NAME ${name} COMMAND bash ${path} ${function})
        set_tests_properties(${name} PROPERTIES
            ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} SKIP_RETURN_CODE 77 TIMEOUT 300 ${ARGN})
    endforeach()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
    cmake_path(GET suite PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
