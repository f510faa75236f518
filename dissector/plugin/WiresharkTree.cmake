# Builds the plugin inside Wireshark's source tree, beside Wireshark's own plugins.
include(WiresharkPlugin)
target_link_libraries(plugin PRIVATE epan wiretap wsutil)
set_target_properties(plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PLUGIN_DIR}/epan)
add_dependencies(plugins plugin)
install_plugin(plugin epan)
