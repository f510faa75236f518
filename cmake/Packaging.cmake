# cpack -G DEB: rdmadump for capture hosts, rdmascope for any machine, rdmascope-wireshark for desktops.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The rdmascope developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
# This also ties the plugin to the one Wireshark series that can load it.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

get_cmake_property(CPACK_COMPONENTS_ALL COMPONENTS)
list(REMOVE_ITEM CPACK_COMPONENTS_ALL manifest Unspecified)

set(CPACK_DEBIAN_RDMADUMP_PACKAGE_NAME rdmadump)
# libibverbs only recommends its drivers, and finds no adapter without them.
set(CPACK_DEBIAN_RDMADUMP_PACKAGE_DEPENDS ibverbs-providers)
set(CPACK_DEBIAN_RDMADUMP_PACKAGE_SUGGESTS "rdmascope, libcap2-bin")
set(CPACK_DEBIAN_RDMADUMP_DESCRIPTION
    "rdmadump records RoCE and InfiniBand traffic through an ibverbs sniffer flow.
It is a command and a Wireshark extcap, and needs no Wireshark.")

set(CPACK_DEBIAN_RDMASCOPE_PACKAGE_NAME rdmascope)
set(CPACK_DEBIAN_RDMASCOPE_DESCRIPTION
    "rdmascope reads an RDMA capture of any size, and says what went wrong, where,
and what to check. The package has the manual and sample captures.")

set(CPACK_DEBIAN_WIRESHARK_PACKAGE_NAME rdmascope-wireshark)
set(CPACK_DEBIAN_WIRESHARK_PACKAGE_DEPENDS "tshark | wireshark")
set(CPACK_DEBIAN_WIRESHARK_PACKAGE_RECOMMENDS "rdmadump, rdmascope")
set(CPACK_DEBIAN_WIRESHARK_DESCRIPTION
    "The plugin for Wireshark and tshark: PSN analysis, expert information, tables
of connections and findings, and the RDMA profile.")

include(CPack)
