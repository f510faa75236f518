# What is installed where. The components are the three Debian packages.
option(RDMASCOPE_PER_USER "Install into the user's own Wireshark folders, not the system's" OFF)

# Wireshark's folders differ by version and distribution, so ask the local one.
find_program(TSHARK tshark)
if(TSHARK AND NOT CMAKE_CROSSCOMPILING)
    execute_process(
        COMMAND ${CMAKE_COMMAND} -E env --unset=WIRESHARK_PLUGIN_DIR --unset=WIRESHARK_EXTCAP_DIR
                --unset=WIRESHARK_DATA_DIR ${TSHARK} -G folders
        OUTPUT_VARIABLE wireshark_folders ERROR_QUIET COMMAND_ERROR_IS_FATAL ANY)
elseif(RDMASCOPE_PLUGIN)
    message(FATAL_ERROR "The plugin needs tshark, which names the folders to install it in.")
endif()

function(wireshark_folder result label)
    if(wireshark_folders MATCHES "\n${label}:[ \t]*([^\n]+)")
        set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
    endif()
endfunction()

if(RDMASCOPE_PER_USER)
    set(scope Personal)
else()
    set(scope Global)
endif()
wireshark_folder(plugin_folder "${scope} Plugins")
wireshark_folder(lua_folder "${scope} Lua Plugins")
wireshark_folder(configuration_folder "${scope} configuration")
wireshark_folder(extcap_folder "${scope} Extcap path")
# Wireshark 4.0 names the system's extcap folder only.
if(NOT extcap_folder AND NOT RDMASCOPE_PER_USER)
    wireshark_folder(extcap_folder "Extcap path")
elseif(NOT extcap_folder AND configuration_folder)
    set(extcap_folder ${configuration_folder}/extcap)
endif()

# For scripts/uninstalled: Wireshark's own data, with the profile added.
if(RDMASCOPE_PLUGIN)
    wireshark_folder(data_folder "Global configuration")
    set(uninstalled ${PROJECT_BINARY_DIR}/wireshark/data)
    file(REMOVE_RECURSE ${uninstalled})
    file(MAKE_DIRECTORY ${uninstalled}/profiles)
    file(GLOB entries RELATIVE ${data_folder} ${data_folder}/* ${data_folder}/profiles/*)
    list(REMOVE_ITEM entries profiles profiles/RDMA)
    foreach(entry IN LISTS entries)
        file(CREATE_LINK ${data_folder}/${entry} ${uninstalled}/${entry} SYMBOLIC)
    endforeach()
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/dissector/plugin/profile ${uninstalled}/profiles/RDMA SYMBOLIC)
endif()

# Debian's zsh looks in one folder under /usr, and in another under /usr/local.
install(CODE [[
    set(zsh_folder site-functions)
    if(CMAKE_INSTALL_PREFIX MATCHES "^/usr$|/_CPack_Packages/")
        set(zsh_folder vendor-completions)
    endif()]] ALL_COMPONENTS)

function(install_command name)
    install(TARGETS ${name} COMPONENT ${name})
    # The manual page is made by running the program, and GNU tools.
    if(CMAKE_CROSSCOMPILING OR NOT LINUX)
        return()
    endif()
    set(page ${PROJECT_BINARY_DIR}/man/${name}.1.gz)
    add_custom_command(OUTPUT ${page}
        COMMAND ${PROJECT_SOURCE_DIR}/packaging/manual-page $<TARGET_FILE:${name}> ${PROJECT_VERSION} ${page}
        DEPENDS ${name} packaging/manual-page packaging/${name}.1.in VERBATIM)
    add_custom_target(${name}-manual ALL DEPENDS ${page})
    install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT ${name})
    install(FILES packaging/${name}.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
            RENAME ${name} COMPONENT ${name})
    install(FILES packaging/completion.zsh DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/\${zsh_folder}"
            RENAME _${name} COMPONENT ${name})
    install(FILES packaging/copyright DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${name} COMPONENT ${name})
endfunction()

if(TARGET rdmascope)
    install_command(rdmascope)
    install(FILES README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/rdmascope COMPONENT rdmascope)
    install(DIRECTORY docs samples DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/rdmascope COMPONENT rdmascope)
endif()

if(TARGET rdmadump)
    install_command(rdmadump)
    install(FILES packaging/always-on/alerts.yml packaging/always-on/dashboard.json packaging/always-on/daemonset.yaml
            DESTINATION ${CMAKE_INSTALL_DATADIR}/rdmadump COMPONENT rdmadump)
endif()
if(TARGET rdmadump AND NOT RDMASCOPE_PER_USER)
    install(FILES packaging/always-on/rdmadump@.service DESTINATION lib/systemd/system COMPONENT rdmadump)
endif()
if(TARGET rdmadump AND extcap_folder)
    # A link, so that capabilities given to the command serve the extcap too.
    install(CODE "
        cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE program)
        cmake_path(APPEND program \"${CMAKE_INSTALL_BINDIR}\" rdmadump)
        message(STATUS \"Linking: \$ENV{DESTDIR}${extcap_folder}/rdmadump\")
        file(MAKE_DIRECTORY \"\$ENV{DESTDIR}${extcap_folder}\")
        file(CREATE_LINK \"\${program}\" \"\$ENV{DESTDIR}${extcap_folder}/rdmadump\" SYMBOLIC)
        list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"${extcap_folder}/rdmadump\")" COMPONENT rdmadump)
endif()

if(RDMASCOPE_PLUGIN)
    install(TARGETS plugin DESTINATION ${plugin_folder}/epan COMPONENT wireshark)
    if(lua_folder)
        install(FILES dissector/plugin/link_type_247.lua DESTINATION ${lua_folder}
                RENAME rdmascope_link_type_247.lua COMPONENT wireshark)
    endif()
    install(FILES packaging/copyright DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/rdmascope-wireshark COMPONENT wireshark)

    set(profile ${configuration_folder}/profiles/RDMA)
    foreach(part preferences colorfilters dfilter_buttons io_graphs recent)
        if(RDMASCOPE_PER_USER)
            # This copy is the one that Wireshark edits, so an upgrade leaves it alone.
            install(CODE "
                if(EXISTS \"\$ENV{DESTDIR}${profile}/${part}\")
                    list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"${profile}/${part}\")
                else()
                    file(INSTALL \"${PROJECT_SOURCE_DIR}/dissector/plugin/profile/${part}\" DESTINATION \"${profile}\")
                endif()" COMPONENT wireshark)
        else()
            install(FILES dissector/plugin/profile/${part} DESTINATION ${profile} COMPONENT wireshark)
        endif()
    endforeach()
endif()

# scripts/uninstall reads this list, which outlives the build folder. No package has it.
install(CODE "
    set(list \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DATADIR}/rdmascope/installed-files\")
    list(JOIN CMAKE_INSTALL_MANIFEST_FILES \"\\n\" files)
    file(APPEND \"\${list}\" \"\${files}\\n\")" COMPONENT manifest)
