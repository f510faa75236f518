add_executable(private_scene private_scene.cpp)
target_link_libraries(private_scene PRIVATE test_frames)
target_compile_options(private_scene PRIVATE -O0)
set_target_properties(private_scene PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

foreach(script adapters anonymize drops events extcap files hosts ibdump keep lines mlx5 owners queues recordings triggers)
    add_script_tests(${script}.sh)
endforeach()
