add_script_tests(browsers.sh)
