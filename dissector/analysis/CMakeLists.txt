find_package(nlohmann_json REQUIRED)

add_library(analysis STATIC
    engine.cpp flags.cpp recorder_marks.cpp report.cpp skimmer.cpp
    connections/description.cpp connections/eviction.cpp connections/fit.cpp connections/flow_table.cpp
    connections/handshakes.cpp connections/lifetime.cpp connections/lookahead.cpp connections/pairer.cpp
    connections/pauses.cpp connections/publishing.cpp connections/ranking.cpp connections/restarts.cpp
    connections/summarising.cpp connections/tracker.cpp
    memory/pages.cpp memory/pool.cpp
    sequence/causes.cpp sequence/closing.cpp sequence/late.cpp sequence/naks.cpp sequence/path_mtu.cpp
    sequence/psn_space.cpp sequence/repeats.cpp sequence/requester.cpp sequence/responses.cpp sequence/rounds.cpp
    sequence/timeouts.cpp sequence/window.cpp
    shards/merge.cpp
    summaries/latency.cpp summaries/stored.cpp summaries/stored_json.cpp summaries/stored_runs.cpp
    summaries/summary.cpp summaries/troubles.cpp
    findings/case.cpp findings/congestion.cpp findings/coverage.cpp findings/endpoints.cpp findings/fault_watch.cpp
    findings/judgement.cpp findings/path.cpp findings/silence.cpp findings/verdict.cpp
    wording/coverage.cpp wording/endpoints.cpp wording/findings.cpp wording/flag_definitions.cpp wording/path.cpp
    wording/printable.cpp wording/report.cpp wording/silence.cpp wording/units.cpp)
target_include_directories(analysis SYSTEM PRIVATE ${DEFLATE_INCLUDE_DIR})
target_link_libraries(analysis PUBLIC wire PRIVATE ${DEFLATE_LIBRARY} ${FMT_FOR_PLUGIN} nlohmann_json::nlohmann_json)
