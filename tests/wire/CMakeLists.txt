add_unit_test(wire_tests SOURCES other_traffic_test.cpp parser_test.cpp text_test.cpp LIBRARIES wire test_frames)
