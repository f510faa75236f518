add_script_tests(shipped.sh)

add_test(NAME always-on.short_soak COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/soak 30)
set_tests_properties(always-on.short_soak PROPERTIES ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} TIMEOUT 300 COST 30)
