# shellcheck shell=bash
# For the reports of --doctor and --self-test, which the tests keep in the file "report".

expect_check() { # status subject [part of its text or command]
    local lines
    lines=$(grep -A 1 -E "^  $1 +$2 " report) || fail "no '$1 $2' in:"$'\n'"$(cat report)"
    expect_contains "$lines" "${3:-}"
}
