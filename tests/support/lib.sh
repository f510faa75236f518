# shellcheck shell=bash
# Sourced by every end-to-end script. The script defines test_* functions and ends with: run_tests "$@"
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=${BUILD:-$ROOT/build}
SAMPLES=$ROOT/samples
export ROOT BUILD SAMPLES PATH=$BUILD/bin:$BUILD/tests/bin:$PATH

fail() {
    printf 'FAILED: %s\n' "$*" >&2
    exit 1
}

# In CI a test that cannot run is a failure.
skip() {
    [[ -z ${CI:-} ]] || fail "cannot run: $*"
    printf 'SKIPPED: %s\n' "$*" >&2
    exit 77
}

expect_equal() { # actual expected [what]
    [[ $1 == "$2" ]] || fail "${3:-value}: got '$1', expected '$2'"
}

expect_contains() { # text part
    [[ $1 == *"$2"* ]] || fail "no '$2' in: $1"
}

expect_lacks() { # text part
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

# Polls for up to a minute, so that no test depends on the machine's speed.
wait_until() { # command...
    for _ in {1..1200}; do
        "$@" && return
        sleep 0.05
    done
    fail "timed out waiting for: $*"
}

clean_up() {
    local job
    for job in $(jobs -p); do kill "$job" 2>/dev/null || true; done
    rm -rf "$SCRATCH"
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
    trap clean_up EXIT
    cd "$SCRATCH"
    "$1"
}
