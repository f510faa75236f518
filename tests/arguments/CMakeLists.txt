add_unit_test(arguments_tests SOURCES arguments_test.cpp LIBRARIES arguments)
