add_executable(rcmodel cases.cpp endpoint.cpp floors.cpp hidden.cpp labels.cpp main.cpp network.cpp scenario.cpp score.cpp show.cpp
                       tap.cpp trial.cpp truth.cpp)
target_link_libraries(rcmodel PRIVATE analysis test_frames test_options fmt::fmt)
set_target_properties(rcmodel PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_test(NAME model.properties COMMAND rcmodel check --runs 10000)
add_test(NAME model.rejects_silence COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/rejects-silence $<TARGET_FILE:rcmodel>)
set_tests_properties(model.properties model.rejects_silence PROPERTIES TIMEOUT 300)
