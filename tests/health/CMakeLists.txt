add_script_tests(doctor.sh)
add_script_tests(privileges.sh)
add_script_tests(remote.sh)
add_script_tests(self_test.sh)
