#!/usr/bin/env bash
# lib.sh itself: a test must not pass because the command under test failed and printed nothing.
# shellcheck disable=SC2016 # the bodies are for another shell
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

expect_test_status() { # status body-of-a-test
    local status=0
    printf '. %q\nbroken() { return 3; }\ntest_it() {\n%s\n}\nrun_tests "$@"\n' "$ROOT/tests/support/lib.sh" "$2" >inner.sh
    CI='' bash inner.sh test_it 2>said || status=$?
    expect_equal "$status" "$1" "exit status of a test that does: $2"
}

test_a_failure_inside_a_check_fails_the_test() {
    local body
    while read -r body; do expect_test_status 1 "$body"; done <<'END'
expect_equal "$(broken)" ''
expect_equal "$(/bin/false)" ''
expect_equal "$(no-such-command)" ''
expect_equal "$(sh -c 'kill -KILL $$')" ''
expect_equal "$(broken)$(true)" '' "$(echo what)"
expect_equal "$(broken; true)" ''
expect_equal "$(echo "$(broken)")" ''
expect_equal "$(broken | wc -l)" 0
expect_equal "$(broken | matching word)" ''
expect_equal "$(matching word no-such-file)" ''
expect_equal "$(fail reason)" ''
expect_equal "$(expect_status 2 broken)" ''
expect_equal "$(comm -23 <(broken) <(true))" ''
expect_lacks "$(broken 2>&1)" word
expect_lacks "$(<no-such-file)" word
diff <(broken) <(broken)
for word in $(broken); do false; done
local text=$(broken)
(($(broken | wc -l) == 0)) || fail 'some lines'
END
}

test_the_message_names_the_line_and_the_status() {
    expect_test_status 1 'expect_equal "$(/bin/false 2>/dev/null)" ""'
    expect_contains "$(<said)" 'inner.sh:4: exit status 1 at: /bin/false'
}

test_an_expected_failure_passes() {
    local body
    while read -r body; do expect_test_status 0 "$body"; done <<'END'
expect_equal "$(true)" ''
expect_equal "$(expect_status 3 broken)" ''
expect_equal "$(broken || true)" ''
expect_equal "$(echo text | matching -c word)" 0
expect_equal "$(yes | head -n 1)" y
if text=$(broken); then false; fi
END
}

test_a_test_keeps_its_own_status() {
    expect_test_status 3 broken
    expect_test_status 77 'skip reason'
}

run_tests "$@"
