pkg_check_modules(WIRESHARK REQUIRED IMPORTED_TARGET GLOBAL wireshark>=4.0)
find_library(WIRETAP_LIBRARY wiretap HINTS ${WIRESHARK_LIBDIR} REQUIRED)
string(REGEX MATCH "^[0-9]+\\.[0-9]+" series ${WIRESHARK_VERSION})

# build/wireshark is laid out as Wireshark's own folders are, for scripts/uninstalled.
set(folder ${PROJECT_BINARY_DIR}/wireshark)
configure_file(link_type_247.lua ${folder}/plugins/rdmascope_link_type_247.lua COPYONLY)
file(MAKE_DIRECTORY ${folder}/extcap)
if(RDMASCOPE_RDMADUMP)
    file(CREATE_LINK ../../bin/rdmadump ${folder}/extcap/rdmadump SYMBOLIC)
endif()

add_library(plugin MODULE annotate.cpp builtin.cpp evidence.cpp fields.cpp frame_store.cpp hooks.cpp host_notes.cpp plugin.cpp
            recording.cpp session.cpp views/conversations.cpp views/flow_graph.cpp views/follow.cpp views/statistics.cpp
            views/tables.cpp views/tap.cpp views/toolbar.cpp)
target_link_libraries(plugin PRIVATE analysis ${FMT_FOR_PLUGIN} PkgConfig::WIRESHARK ${WIRETAP_LIBRARY})
target_compile_options(plugin PRIVATE -fno-plt)
target_link_options(plugin PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    LINKER:--no-undefined LINKER:--as-needed)
set_target_properties(plugin PROPERTIES PREFIX "" OUTPUT_NAME rdmascope
                      LIBRARY_OUTPUT_DIRECTORY ${folder}/plugins/${series}/epan)
