add_unit_test(wire_tests SOURCES parser_test.cpp text_test.cpp LIBRARIES wire test_frames)
