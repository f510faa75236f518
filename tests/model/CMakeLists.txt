add_executable(rcmodel cases.cpp endpoint.cpp floors.cpp hidden.cpp labels.cpp main.cpp network.cpp scenario.cpp score.cpp show.cpp
                       tap.cpp trial.cpp truth.cpp stories/headers.cpp stories/other_traffic.cpp stories/progress.cpp
               stories/setup.cpp stories/stage.cpp stories/story_score.cpp stories/telling.cpp)
target_link_libraries(rcmodel PRIVATE analysis test_frames test_options fmt::fmt)
set_target_properties(rcmodel PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_test(NAME model.properties COMMAND rcmodel check --runs 10000)
add_test(NAME model.rejects_silence COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/rejects-silence $<TARGET_FILE:rcmodel>)
set_tests_properties(model.properties model.rejects_silence PROPERTIES TIMEOUT 300)

# Runs beyond those 10,000 that have shown a mistake: a false restart, a false proof, and a loss on the wrong side.
foreach(seed IN ITEMS 14160 14790 21159)
    add_test(NAME model.run_${seed} COMMAND rcmodel show ${seed})
    set_tests_properties(model.run_${seed} PROPERTIES FAIL_REGULAR_EXPRESSION VIOLATED)
endforeach()

add_executable(slowmodel slow/job_plan.cpp slow/job_run.cpp slow/job_score.cpp slow/limits.cpp slow/main.cpp)
target_link_libraries(slowmodel PRIVATE analysis test_frames test_options fmt::fmt)
set_target_properties(slowmodel PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_test(NAME model.jobs COMMAND slowmodel jobs --runs 2000)
add_test(NAME model.limits COMMAND slowmodel limits --runs 2000)
set_tests_properties(model.jobs model.limits PROPERTIES TIMEOUT 600 COST 40)

# Jobs beyond those 2,000 in which an earlier rule named an innocent host.
foreach(seed IN ITEMS 30806 30874 30978 42839 44617 46545 47366 58311 62356 84063 115861)
    add_test(NAME model.job_${seed} COMMAND slowmodel jobs --first ${seed} --runs 1)
    set_tests_properties(model.job_${seed} PROPERTIES PASS_REGULAR_EXPRESSION "1 jobs. 0 findings named an innocent host")
endforeach()
