find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# The HTML report's style sheet and scripts are compiled in.
foreach(asset IN ITEMS report.css page.js plot.js plot_controls.js)
    string(MAKE_C_IDENTIFIER ${asset} variable)
    file(READ html/${asset} ${variable})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html/${asset})
endforeach()
configure_file(html/assets.hpp.in generated/dissector/cli/html/assets.hpp @ONLY)

add_executable(rdmascope
    compare/alignment.cpp
    compare/anchors.cpp
    compare/compare.cpp
    compare/compare_json.cpp
    compare/compare_text.cpp
    compare/cursor.cpp
    compare/flows.cpp
    compare/judge.cpp
    compare/matcher.cpp
    compare/window.cpp
    html/charts.cpp
    html/html_report.cpp
    html/journal.cpp
    html/plots.cpp
    html/timeline.cpp
    html/wait_log.cpp
    io/capture_summary.cpp
    io/file_reader.cpp
    io/frame_reader.cpp
    io/inputs.cpp
    io/output.cpp
    io/progress.cpp
    io/read_ahead.cpp
    io/several_hosts.cpp
    io/signals.cpp
    job/job.cpp
    main.cpp
    options.cpp
    report/annotate.cpp
    report/csv_report.cpp
    report/diagnosis.cpp
    report/headers.cpp
    report/json_report.cpp
    report/recording.cpp
    report/sections.cpp
    report/slowness.cpp
    report/table.cpp
    report/text_report.cpp
)
target_include_directories(rdmascope PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(rdmascope PRIVATE arguments records CLI11::CLI11 fmt::fmt
                      nlohmann_json::nlohmann_json Threads::Threads)
if(MINGW)
    enable_language(RC)
    target_sources(rdmascope PRIVATE windows/rdmascope.rc)
    # Windows' shells leave *.pcap to the program. This object of the compiler's makes the C runtime expand it.
    target_link_options(rdmascope PRIVATE -l:CRT_glob.o)
endif()
