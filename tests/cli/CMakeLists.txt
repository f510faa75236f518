add_executable(twopoints two_points.cpp ../model/endpoint.cpp ../model/scenario.cpp)
target_link_libraries(twopoints PRIVATE test_frames test_options fmt::fmt)
target_compile_options(twopoints PRIVATE -O0)
set_target_properties(twopoints PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

foreach(script IN ITEMS annotate compare forms html interrupt report)
    add_script_tests(${script}.sh)
endforeach()
