add_executable(field_reference field_reference.cpp)
target_link_libraries(field_reference PRIVATE analysis PkgConfig::WIRESHARK)
add_executable(scene scene.cpp)
target_link_libraries(scene PRIVATE test_frames)
set_target_properties(field_reference scene PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_custom_target(field-reference COMMAND field_reference > ${PROJECT_SOURCE_DIR}/docs/fields.md)

add_script_tests(analysis.sh)
add_script_tests(decoding.sh)
