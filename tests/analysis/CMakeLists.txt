add_unit_test(analysis_tests SOURCES flags_test.cpp connections_test.cpp findings_test.cpp
              LIBRARIES analysis test_frames)
