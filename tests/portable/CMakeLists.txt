add_script_tests(on_linux.sh)
