#!/usr/bin/env bash
# Ctrl-C while rdmascope reads a pipe.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

# Each job gets a process group and takes SIGINT, as in a terminal.
set -m

# Runs `rdmadump -w - | rdmascope ARGUMENT...` on 2,000 packets, and presses Ctrl-C once.
interrupt_pipeline() { # argument...
    rm -f adapter.json
    LD_LIBRARY_PATH=$BUILD/simnic SIMNIC_PACKETS=2000 SIMNIC_REPORT=adapter.json rdmadump -qB 4096 -w - |
        env --default-signal=INT rdmascope "$@" >out 2>err &
    local reader=$!
    wait_until jq -e .finished adapter.json &>/dev/null
    wait_until catches_interrupt $reader
    kill -INT %%
    expect_status 0 wait $reader
}

catches_interrupt() { # pid
    local mask
    mask=$(awk '$1 == "Name:" { name = $2 } $1 == "SigCgt:" { print name == "rdmascope" ? $2 : 0 }' "/proc/$1/status")
    ((16#$mask & 2))
}

# Only the closing statistics tell that there were no drops.
whole='.capture | .packets == 2000 and .reported_drops == 0'

test_the_report_follows_the_first_interrupt() {
    interrupt_pipeline --json -
    expect_json out "$whole"
    expect_contains "$(<err)" 'interrupt again to quit'
}

test_a_pipe_that_is_copied_first_outlasts_an_interrupt_too() {
    # With its output on standard output, rdmascope catches signals only once it reads the pipe.
    interrupt_pipeline --html - -
    expect_contains "$(<out)" '</html>'
    expect_contains "$(<out)" '2,000'
    interrupt_pipeline annotate - -
    rdmascope --json out >report.json
    expect_json report.json "$whole"
}

test_the_second_interrupt_ends_the_program() {
    mkdir spool
    mkfifo endless.pcap
    exec 3<>endless.pcap
    local command
    for command in 'endless.pcap' 'annotate endless.pcap spool/out.pcapng'; do
        # shellcheck disable=SC2086
        TMPDIR=spool env --default-signal=INT rdmascope $command >out 2>err &
        # More than a pipe holds, so this returns once rdmascope is reading.
        cat "$LOSSY" >&3
        kill -INT $!
        wait_until grep -q 'interrupt again' err
        kill -INT $!
        expect_status 130 wait $!
        expect_equal "$(ls spool)$(<out)" '' 'temporary files and output'
        # What is left in the pipe would be no capture.
        exec 3>&-
        exec 3<>endless.pcap
    done
}

run_tests "$@"
