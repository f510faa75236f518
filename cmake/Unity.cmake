# Most of a file's compile time goes to library headers and their templates. So the files that a target has in one
# folder are compiled as one unit. Every build joins the same files, so two private names that clash are an error at once.
# A target whose UNITY_BUILD property is OFF is left alone.
option(RDMASCOPE_UNITY "Compile the files of a folder as one unit" ON)

function(check_private_names target) # sources...
    set(script ${PROJECT_SOURCE_DIR}/scripts/check-names)
    set(stamp ${PROJECT_BINARY_DIR}/CMakeFiles/${target}.names)
    add_custom_command(OUTPUT ${stamp} COMMAND ${script} ${ARGN} COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
                       DEPENDS ${script} ${ARGN} COMMENT "Checking the private names of ${target}" VERBATIM)
    add_custom_target(${target}-names DEPENDS ${stamp})
    add_dependencies(${target} ${target}-names)
endfunction()

function(join_files_by_folder target)
    get_target_property(sources ${target} SOURCES)
    get_target_property(base ${target} SOURCE_DIR)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    list(LENGTH sources count)
    get_target_property(wanted ${target} UNITY_BUILD)
    if(count LESS 2 OR wanted STREQUAL OFF)
        return()
    endif()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    foreach(source IN LISTS sources)
        cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${base} NORMALIZE)
        list(APPEND paths ${source})
        cmake_path(GET source PARENT_PATH folder)
        cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
        string(MAKE_C_IDENTIFIER ${folder} group)
        set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
    endforeach()
    check_private_names(${target} ${paths})
endfunction()

function(join_files_under folder)
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
        join_files_by_folder(${target})
    endforeach()
    get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
    foreach(subfolder IN LISTS subfolders)
        join_files_under(${subfolder})
    endforeach()
endfunction()

if(RDMASCOPE_UNITY)
    join_files_under(${PROJECT_SOURCE_DIR})
endif()
