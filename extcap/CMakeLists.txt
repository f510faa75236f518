pkg_check_modules(libpcap REQUIRED IMPORTED_TARGET libpcap)

add_subdirectory(health)

# Which packets are kept, and how much of each.
add_library(extcap_select STATIC
    select/batch_analyser.cpp
    select/capture_filter.cpp
    select/flight_recorder.cpp
    select/frame_places.cpp
    select/handshake_selector.cpp
    select/monitor.cpp
    select/packet_cutter.cpp
    select/qp_selector.cpp
    select/queue_watch.cpp
    select/recorder_summary.cpp
    select/trigger.cpp
    select/trigger_requests.cpp
    select/trigger_watch.cpp
    select/watched_queues.cpp
)
target_link_libraries(extcap_select PUBLIC arguments records capture_pipeline PkgConfig::libpcap PRIVATE fmt::fmt)

pkg_check_modules(libsodium REQUIRED IMPORTED_TARGET libsodium)
add_library(extcap_scrubber STATIC anonymize/frame_scrubber.cpp anonymize/pseudonyms.cpp)
target_link_libraries(extcap_scrubber PUBLIC wire PRIVATE PkgConfig::libsodium fmt::fmt)
add_library(extcap_anonymize STATIC anonymize/anonymizer.cpp anonymize/notes.cpp)
target_link_libraries(extcap_anonymize PUBLIC extcap_scrubber analysis capture_output PRIVATE fmt::fmt)

add_library(extcap_target STATIC target.cpp)
target_link_libraries(extcap_target PRIVATE capture_netdev capture_verbs fmt::fmt)

# The parts of watching a host that stand alone.
add_library(extcap_watch STATIC
    host/process.cpp
    host/qp_owners.cpp
    watch/event_file.cpp
    watch/event_gate.cpp
    watch/exposition.cpp
)
target_link_libraries(extcap_watch PUBLIC analysis PRIVATE fmt::fmt)

add_library(extcap_control STATIC wireshark/control.cpp)

add_executable(rdmadump
    arguments.cpp
    host/host_watch.cpp
    main.cpp
    options.cpp
    print/packet_line.cpp
    print/printer.cpp
    session/console.cpp
    session/counter_watch.cpp
    session/cpu_plan.cpp
    session/inputs.cpp
    session/output.cpp
    session/port_choice.cpp
    session/port_discards.cpp
    session/session.cpp
    session/signals.cpp
    session/statistics.cpp
    session/stats_file.cpp
    watch/announcer.cpp
    watch/event_line.cpp
    watch/metrics.cpp
    wireshark/control_listener.cpp
    wireshark/protocol.cpp
    wireshark/toolbar.cpp
)
target_link_libraries(rdmadump PRIVATE
    capture_ibdump capture_netdev capture_output capture_verbs
    extcap_anonymize extcap_control extcap_health extcap_select extcap_target extcap_watch fmt::fmt)
