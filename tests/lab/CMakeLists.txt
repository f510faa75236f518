pkg_check_modules(LAB_VERBS REQUIRED IMPORTED_TARGET libibverbs)
add_executable(lab-cable cable.cpp)
add_executable(lab-peer peer.cpp)
target_link_libraries(lab-cable PRIVATE test_options)
target_link_libraries(lab-peer PRIVATE test_options PkgConfig::LAB_VERBS)
set_target_properties(lab-cable lab-peer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_test(NAME lab.short COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run clean loss rnr black_hole owner nvme)
set_tests_properties(lab.short PROPERTIES ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} SKIP_RETURN_CODE 77 TIMEOUT 900 COST 50)
