# The source for network interfaces.
pkg_check_modules(NETDEV_LIBRARIES REQUIRED IMPORTED_TARGET libpcap libmnl)

add_library(capture_netdev STATIC block_ring.cpp driver_counters.cpp link.cpp netdev.cpp pcap_source.cpp ring_source.cpp)
target_link_libraries(capture_netdev PRIVATE PkgConfig::NETDEV_LIBRARIES)
