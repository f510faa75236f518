# shellcheck shell=bash
# Sourced after lib.sh, by tests that hold a flight recording against the whole traffic.

# All that a report concludes. Frame and stream numbers are left out, since they belong to the file.
conclusions() { # file...
    rdmascope --json "$@" | jq -S '
        def bare: del(.frames, .filter, .stream, .streams, .first_frame, .last_frame)
                  | map_values(if type == "string" then gsub(" in frame [0-9]+"; "") else . end);
        {outcome, totals, findings: (.findings | map(bare)), verdict: (.verdict | map(bare)),
         connections: (.connections | map(bare) | sort)}'
}

expect_same_conclusions() { # whole-capture recording...
    conclusions "$1" >of_whole.json
    conclusions "${@:2}" >of_recording.json
    diff of_whole.json of_recording.json >&2 || fail "the recording of $1 gives another report"
}

expect_recording_agrees() { # capture
    rdmadump -qr "$1" -w recording.pcapng --trigger fault --before 8 --after 4
    expect_same_conclusions "$1" recording.pcapng
}
