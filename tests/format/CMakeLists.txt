add_unit_test(format_tests SOURCES reader_test.cpp LIBRARIES capture_format)
