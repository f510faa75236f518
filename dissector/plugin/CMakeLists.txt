add_library(plugin MODULE annotate.cpp builtin.cpp evidence.cpp fields.cpp frame_store.cpp hooks.cpp host_notes.cpp plugin.cpp
            recording.cpp session.cpp views/conversations.cpp views/flow_graph.cpp views/follow.cpp views/statistics.cpp
            views/tables.cpp views/tap.cpp views/toolbar.cpp)
target_link_libraries(plugin PRIVATE analysis ${FMT_FOR_PLUGIN})
set_target_properties(plugin PROPERTIES PREFIX "" OUTPUT_NAME rdmascope)
if(LINUX)
    target_compile_options(plugin PRIVATE -fno-plt)
    target_link_options(plugin PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                        LINKER:--no-undefined LINKER:--as-needed)
elseif(MINGW)
    # Wireshark's installer has none of the compiler's own DLLs.
    target_link_options(plugin PRIVATE -static)
endif()

if(PROJECT_IS_TOP_LEVEL)
    include(InstalledWireshark.cmake)
else()
    include(WiresharkTree.cmake)
endif()
