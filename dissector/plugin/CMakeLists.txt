# build/wireshark is laid out as Wireshark's own folders are, for scripts/uninstalled.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/wireshark/plugins ${PROJECT_BINARY_DIR}/wireshark/extcap)
if(RDMASCOPE_RDMADUMP)
    file(CREATE_LINK ../../bin/rdmadump ${PROJECT_BINARY_DIR}/wireshark/extcap/rdmadump SYMBOLIC)
endif()
