find_package(nlohmann_json REQUIRED)

add_library(analysis STATIC
    engine.cpp flags.cpp recorder_marks.cpp report.cpp report_rows.cpp skimmer.cpp
    connections/datagrams.cpp connections/description.cpp connections/eviction.cpp connections/fit.cpp
    connections/flow.cpp connections/flow_table.cpp connections/handshakes.cpp connections/lifetime.cpp
    connections/lookahead.cpp connections/pacing.cpp connections/pairer.cpp connections/pauses.cpp
    connections/payloads.cpp connections/period.cpp
    connections/publishing.cpp connections/ranking.cpp connections/restarts.cpp connections/summarising.cpp
    connections/tenants.cpp connections/tracker.cpp connections/waits.cpp
    findings/black_hole.cpp findings/case.cpp findings/causes.cpp findings/congestion.cpp findings/contrast.cpp
    findings/coverage.cpp findings/disagreements.cpp findings/endpoints.cpp findings/fault_watch.cpp
    findings/job.cpp findings/judgement.cpp findings/notices.cpp findings/obstacles.cpp findings/path.cpp findings/paths.cpp
    findings/progress.cpp findings/selecting.cpp findings/silence.cpp findings/storage.cpp
    findings/untracked.cpp findings/verdict.cpp
    host/host_log.cpp host/host_note.cpp
    job/hangs.cpp job/host_graph.cpp job/lateness.cpp job/members.cpp job/points.cpp job/slow_links.cpp
    memory/pages.cpp memory/pool.cpp
    other_traffic/iwarp_connections.cpp other_traffic/notices.cpp other_traffic/other_traffic.cpp
    pace/pace.cpp pace/turn_log.cpp
    sequence/causes.cpp sequence/closing.cpp sequence/late.cpp sequence/naks.cpp sequence/novelty.cpp
    sequence/path_mtu.cpp sequence/psn_space.cpp sequence/repeats.cpp sequence/requester.cpp sequence/responses.cpp
    sequence/rounds.cpp sequence/timeouts.cpp sequence/window.cpp
    shards/merge.cpp
    summaries/host_turns.cpp summaries/latency.cpp summaries/stored.cpp summaries/stored_json.cpp summaries/stored_runs.cpp
    summaries/meters.cpp summaries/summary.cpp summaries/troubles.cpp summaries/upper_layer.cpp
    upper_layers/commands.cpp
    wording/congestion.cpp wording/contrast.cpp wording/coverage.cpp wording/endpoints.cpp wording/findings.cpp
    wording/flag_definitions.cpp wording/headline.cpp wording/notices.cpp wording/path.cpp wording/printable.cpp
    wording/progress.cpp wording/report.cpp wording/setup.cpp wording/silence.cpp wording/steps.cpp
    wording/fault.cpp wording/host.cpp wording/job.cpp wording/limits.cpp wording/storage.cpp wording/units.cpp)
target_include_directories(analysis SYSTEM PRIVATE ${DEFLATE_INCLUDE_DIR})
target_link_libraries(analysis PUBLIC wire PRIVATE ${DEFLATE_LIBRARY} ${FMT_FOR_PLUGIN} nlohmann_json::nlohmann_json)
