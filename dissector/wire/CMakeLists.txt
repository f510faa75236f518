find_package(Boost 1.81 REQUIRED CONFIG)
# Static, because the plugin may load nothing that Wireshark does not.
find_library(DEFLATE_LIBRARY NAMES libdeflate.a REQUIRED)
find_path(DEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)

add_library(wire STATIC address.cpp cm.cpp crc_folding.cpp drop_reason.cpp icmp.cpp icrc.cpp ipoib.cpp iwarp.cpp
            nccl.cpp opcode.cpp parser.cpp rpc.cpp sflow.cpp storage.cpp storage_codes.cpp switch_clock.cpp)
target_include_directories(wire SYSTEM PRIVATE ${DEFLATE_INCLUDE_DIR})
target_link_libraries(wire PUBLIC Boost::headers PRIVATE ${DEFLATE_LIBRARY} ${FMT_FOR_PLUGIN}
                      $<$<PLATFORM_ID:Windows>:ws2_32>)
