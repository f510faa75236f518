add_unit_test(analysis_tests
              SOURCES connections_test.cpp crowds_test.cpp events_test.cpp findings_test.cpp flags_test.cpp
                      endless_test.cpp host_log_test.cpp lifetime_test.cpp recording_test.cpp shards_test.cpp storage_test.cpp summary_test.cpp
                      time_split_test.cpp timing_test.cpp
              LIBRARIES analysis test_frames)
