find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(rdmascope
    io/capture_summary.cpp
    io/frame_reader.cpp
    io/inputs.cpp
    io/output.cpp
    io/printable.cpp
    io/progress.cpp
    main.cpp
    options.cpp
    report/diagnosis.cpp
    report/json_report.cpp
    report/sections.cpp
    report/table.cpp
    report/text_report.cpp
)
target_link_libraries(rdmascope PRIVATE analysis capture_format CLI11::CLI11 fmt::fmt-header-only
                      nlohmann_json::nlohmann_json)
