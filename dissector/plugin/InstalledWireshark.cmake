# Builds the plugin against an installed Wireshark's headers and libraries.
pkg_check_modules(WIRESHARK REQUIRED IMPORTED_TARGET GLOBAL wireshark>=4.0)
find_library(WIRETAP_LIBRARY wiretap HINTS ${WIRESHARK_LIBDIR} REQUIRED)
target_link_libraries(plugin PRIVATE PkgConfig::WIRESHARK ${WIRETAP_LIBRARY})

# build/wireshark is laid out as Wireshark's own folders are, for scripts/uninstalled.
set(folder ${PROJECT_BINARY_DIR}/wireshark)
string(REGEX MATCH "^[0-9]+\\.[0-9]+" series ${WIRESHARK_VERSION})
set_target_properties(plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder}/plugins/${series}/epan)
configure_file(link_type_247.lua ${folder}/plugins/rdmascope_link_type_247.lua COPYONLY)
file(MAKE_DIRECTORY ${folder}/extcap)
if(RDMASCOPE_RDMADUMP)
    file(CREATE_LINK ../../bin/rdmadump ${folder}/extcap/rdmadump SYMBOLIC)
endif()
