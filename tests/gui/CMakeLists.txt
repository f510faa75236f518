add_script_tests(wireshark.sh)
