pkg_check_modules(SIMNIC_LIBRARIES REQUIRED IMPORTED_TARGET libpcap libdeflate libmnl)

# What the model in tests/mlx5 uses too.
add_library(simnic_common STATIC
    common/accounts.cpp common/frame_template.cpp common/generated_traffic.cpp common/replayed_traffic.cpp
    common/report.cpp common/settings.cpp common/sysfs.cpp)
target_link_libraries(simnic_common PUBLIC PkgConfig::SIMNIC_LIBRARIES fmt::fmt Threads::Threads)

add_library(simnic_objects OBJECT
    device.cpp flow.cpp host.cpp netlink.cpp objects.cpp verbs_cq.cpp verbs_device.cpp verbs_memory.cpp verbs_qp.cpp)
target_link_libraries(simnic_objects PUBLIC simnic_common)
# The version script decides what is exported.
set_target_properties(simnic_objects PROPERTIES CXX_VISIBILITY_PRESET default)
target_compile_options(simnic_objects PRIVATE -fno-semantic-interposition)

set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libibverbs.map)
add_library(simnic SHARED)
target_link_libraries(simnic PRIVATE simnic_objects)
target_link_options(simnic PRIVATE LINKER:--version-script=${version_script})
set_target_properties(simnic PROPERTIES
    OUTPUT_NAME ibverbs SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/simnic LINK_DEPENDS ${version_script})

add_library(simnic_ethtool MODULE ethtool.cpp)
set_target_properties(simnic_ethtool PROPERTIES OUTPUT_NAME ethtool LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/simnic)

add_library(simnic_netlink MODULE netlink_sockets.cpp)
target_link_libraries(simnic_netlink PRIVATE simnic)
set_target_properties(simnic_netlink PROPERTIES
    OUTPUT_NAME netlink CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/simnic)

add_unit_test(simnic.adapter SOURCES adapter_test.cpp LIBRARIES simnic_objects wire)
add_script_tests(tcpdump.sh)
