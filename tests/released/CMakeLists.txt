add_script_tests(released.sh)
