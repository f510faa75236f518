# shellcheck shell=bash
# Sourced by every end-to-end script. The script defines test_* functions and ends with: run_tests "$@"
#
# A command that fails ends the test. Bash alone would overlook one inside "$(...)" or <(...), and a check for
# empty output would then pass. Here that fails the test too. Where a failure is expected, say so:
#   "$(expect_status 1 cmd 2>&1)"      "$(matching pattern file)"
# As with set -e, nothing watches the left side of && and ||, or the condition of an if. So write "$(a; b)", and
# expect_equal in place of [[ ... ]] || fail.
set -Eeuo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=${BUILD:-$ROOT/build}
SAMPLES=$ROOT/samples
export ROOT BUILD SAMPLES PATH=$BUILD/bin:$BUILD/tests/bin:$PATH

# A subshell cannot end the test, so it leaves a line in this file. run_tests makes the file, and reads it at the end.
subshell_failures=
note_subshell_failure() { # message
    ((BASHPID == $$)) || [[ ! -e $subshell_failures ]] || echo "$1" >>"$subshell_failures"
}

on_error() { # status command
    # SIGPIPE only means that the reader, such as head, had enough.
    local sigpipe=141
    (($1 == sigpipe)) || note_subshell_failure "${BASH_SOURCE[1]}:${BASH_LINENO[0]}: exit status $1 at: $2"
}
trap 'on_error $? "$BASH_COMMAND"' ERR

fail() {
    printf 'FAILED: %s\n' "$*" >&2
    note_subshell_failure "$*"
    exit 1
}

# In CI a test that cannot run is a failure.
skip() {
    [[ -z ${CI:-} ]] || fail "cannot run: $*"
    printf 'SKIPPED: %s\n' "$*" >&2
    exit 77
}

# From bash 5.3 on, "$(<file)" has no subshell. Only its status shows that the file is missing.
expect_was_read() { # status text
    [[ $1 != 1 || -n $2 ]] || fail 'an empty text, from something that failed'
}

expect_equal() { # actual expected [what]
    expect_was_read $? "$1"
    [[ $1 == "$2" ]] || fail "${3:-value}: got '$1', expected '$2'"
}

expect_contains() { # text part
    [[ $1 == *"$2"* ]] || fail "no '$2' in: $1"
}

expect_lacks() { # text part
    expect_was_read $? "$1"
    [[ $1 != *"$2"* ]] || fail "unexpected '$2' in: $1"
}

expect_status() { # status command...
    local status=0
    "${@:2}" || status=$?
    expect_equal "$status" "$1" "exit status of ${*:2}"
}

expect_json() { # file jq-condition
    jq -e "$2" "$1" >/dev/null || fail "not true of $1: $2"$'\n'"$(head -c 2000 "$1")"
}

# grep, for which finding nothing is no failure. A file that cannot be read still is one.
matching() { grep "$@" || (($? == 1)); }

# Polls for up to a minute, so that no test depends on the machine's speed.
wait_until() { # command...
    for _ in {1..1200}; do
        "$@" && return
        sleep 0.05
    done
    fail "timed out waiting for: $*"
}

clean_up() {
    local job failures
    failures=$(<"$subshell_failures")
    rm "$subshell_failures"
    for job in $(jobs -p); do kill "$job" 2>/dev/null || true; done
    rm -rf "$SCRATCH"
    [[ -z $failures ]] || fail "$failures"
}

# Runs the named test, or each in turn, in an empty scratch folder of its own.
run_tests() {
    if (($# == 0)); then
        local name
        for name in $(compgen -A function test_); do
            echo "$name"
            bash "$0" "$name"
        done
        return
    fi
    SCRATCH=$(mktemp -d)
    subshell_failures=$(mktemp)
    trap clean_up EXIT
    cd "$SCRATCH"
    "$1"
}
