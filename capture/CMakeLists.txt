add_subdirectory(format)

# Live capture is Linux only, and only rdmadump needs it.
if(RDMASCOPE_RDMADUMP)
    add_subdirectory(system)
    add_subdirectory(netdev)
    add_subdirectory(ibdump)
    add_subdirectory(verbs)
    add_subdirectory(pipeline)
    add_subdirectory(output)
endif()
