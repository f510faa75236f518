pkg_check_modules(libmnl REQUIRED IMPORTED_TARGET libmnl)

add_unit_test(capture_tests SOURCES buffer_test.cpp capture_test.cpp live_test.cpp selection_test.cpp watch_test.cpp
              LIBRARIES capture_output capture_verbs extcap_control extcap_select extcap_watch test_frames PkgConfig::libmnl)
