pkg_check_modules(libibverbs REQUIRED IMPORTED_TARGET libibverbs)
pkg_check_modules(libmnl REQUIRED IMPORTED_TARGET libmnl)

add_library(capture_verbs STATIC
    clock.cpp
    devices.cpp
    direct_receiver.cpp
    failure.cpp
    flow_rules.cpp
    netlink.cpp
    port_counters.cpp
    private_counter.cpp
    queue.cpp
    receiver.cpp
    resources.cpp
    rss.cpp
    sniffer.cpp
    verbs_receiver.cpp
)
target_link_libraries(capture_verbs PUBLIC capture_format
                      PRIVATE capture_ibdump_minder capture_system PkgConfig::libibverbs PkgConfig::libmnl fmt::fmt ${CMAKE_DL_LIBS})
