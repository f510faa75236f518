add_library(analysis STATIC
    engine.cpp flags.cpp omission.cpp printable.cpp report.cpp skimmer.cpp units.cpp
    sequence/evidence.cpp sequence/latency.cpp sequence/naks.cpp sequence/path_mtu.cpp sequence/repeats.cpp
    sequence/requests.cpp sequence/responses.cpp sequence/rounds.cpp sequence/window.cpp
    connections/flow_table.cpp connections/handshakes.cpp connections/lifetime.cpp connections/pairer.cpp
    connections/pauses.cpp connections/tracker.cpp
    findings/case.cpp findings/congestion.cpp findings/coverage.cpp findings/description.cpp
    findings/endpoints.cpp findings/path.cpp findings/silence.cpp findings/summary.cpp findings/verdict.cpp)
target_link_libraries(analysis PUBLIC wire PRIVATE ${FMT_FOR_PLUGIN})
