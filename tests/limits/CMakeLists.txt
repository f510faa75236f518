add_script_tests(limits.sh)
