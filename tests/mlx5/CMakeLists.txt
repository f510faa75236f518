add_library(mlx5model_objects OBJECT
    adapter.cpp commands.cpp commands_device.cpp commands_flows.cpp commands_queues.cpp completion_queue.cpp
    device_file.cpp events.cpp headers.cpp machine.cpp preload.cpp receive_queue.cpp rss.cpp steering.cpp wire.cpp)
target_link_libraries(mlx5model_objects PUBLIC simnic_common ${CMAKE_DL_LIBS})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    # Without it, a prefetch for writing fetches the line only for reading.
    target_compile_options(mlx5model_objects PRIVATE -mprfchw)
endif()

add_library(mlx5model MODULE)
target_link_libraries(mlx5model PRIVATE mlx5model_objects)
set_target_properties(mlx5model PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/mlx5)

add_unit_test(mlx5.model SOURCES pace_test.cpp queues_test.cpp steering_test.cpp
    LIBRARIES mlx5model_objects test_frames ibverbs mlx5)
add_script_tests(programs.sh)
