#!/usr/bin/env bash
# The form of the text report: its width, its steps, its colours and its times.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

# Each story once, on both kinds of fabric, and the samples.
make_captures() {
    local story
    for story in $(rcmodel story); do
        rcmodel story "$story" 2 --pcap "$story-2.pcap" >/dev/null
        rcmodel story "$story" 4 --pcap "$story-4.pcap" >/dev/null
    done
    cp "$SAMPLES"/*.pcap .
}

test_every_line_fits_100_columns() {
    make_captures
    local capture
    for capture in *.pcap; do rdmascope --top 0 "$capture"; done >reports
    rdmascope compare "$LOSSY" "$LOSSY_AT_RECEIVER" | sed "s|$SAMPLES/||" >>reports
    expect_equal "$(awk 'length > 100' reports)" '' 'long lines'
}

test_every_alarm_has_steps_with_a_host_and_a_command_to_paste() {
    make_captures
    local capture command
    for capture in *.pcap; do rdmascope --json "$capture"; done | jq -s '[.[].verdict[] | select(.caused_by == null)]' >findings.json
    expect_json findings.json 'all(.[] | select(.severity != "info"); (.steps | length) > 0 and .first_time_ns != null)'
    expect_json findings.json 'all(.[].steps[]; .host != "" and .look_for != "")'
    jq -r '.[].steps[].command // empty' findings.json | sort -u >commands
    (($(wc -l <commands) > 20)) || fail 'too few commands'
    while read -r command; do
        bash -n <<<"$command" || fail "this is no command: $command"
    done <commands
}

test_colour_is_for_terminals() {
    unset NO_COLOR
    export TERM=xterm
    expect_contains "$(on_terminal "rdmascope $LOSSY")" $'\e['
    expect_lacks "$(on_terminal "NO_COLOR=1 rdmascope $LOSSY")" $'\e['
    expect_lacks "$(on_terminal "rdmascope --color never $LOSSY")" $'\e['
    expect_lacks "$(rdmascope "$LOSSY")" $'\e['
    expect_equal "$(rdmascope --color always "$LOSSY" | sed 's/\x1b\[[0-9;]*m//g')" "$(rdmascope "$LOSSY")"
}

test_times_are_those_of_the_wall_clock() {
    local first
    first=$(tshark -r "$LOSSY" -Y 'frame.number == 21' -T fields -e frame.time_epoch)
    expect_contains "$(TZ=XYZ-5 rdmascope "$LOSSY" | unwrapped)" "When $(TZ=XYZ-5 date -d "@$first" '+%F %T.%6N')"
}

test_the_capture_host_is_named_as_text() {
    editcap -F pcapng --capture-comment $'Host: node7\e[2J' "$LOSSY" named.pcapng
    expect_contains "$(rdmascope named.pcapng | unwrapped)" 'the capture point (on node7\x1b[2J)'
}

test_the_headers_below_the_bth_are_in_the_report() {
    mkcapture rewrite vxlan "$LOSSY" tunnel.pcap
    mkcapture rewrite vlan "$LOSSY" tagged.pcap
    rdmascope --json tagged.pcap >tagged.json
    expect_json tagged.json '.connections[0].a | .vlan == 100 and .priority == 3 and .ttl == 64 and .p_key == 65535
        and .dscp == 0 and .network == "RoCEv2" and .udp_source_port == 52167 and .vni == null'
    expect_json <(rdmascope --json tunnel.pcap) '.connections[0].a | .vni == 42 and .vlan == null'
}

run_tests "$@"
