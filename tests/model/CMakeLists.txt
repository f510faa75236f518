add_executable(rcmodel endpoint.cpp main.cpp network.cpp scenario.cpp score.cpp show.cpp trial.cpp truth.cpp)
target_link_libraries(rcmodel PRIVATE analysis test_frames test_options fmt::fmt)
set_target_properties(rcmodel PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_test(NAME model.properties COMMAND rcmodel check --runs 10000)
set_tests_properties(model.properties PROPERTIES TIMEOUT 300)
