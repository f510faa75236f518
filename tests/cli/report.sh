#!/usr/bin/env bash
# The text and JSON reports, the options and the exit status.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

# Two sections with no packets, which hold the counters at the start and at the end.
with_counters() { # interface-name start end capture
    local counters
    for counters in "$2" "$3"; do
        printf '\x4d\x3c\x2b\x1a\1\0\0\0\xff\xff\xff\xff\xff\xff\xff\xff' | pcapng_block 0x0a0d0d0a
        { little_endian 1 8 && pcapng_option 2 "$1" && pcapng_option 1 "Adapter counters: $counters"; } | pcapng_block 1
    done
    editcap -F pcapng "$4" packets.pcapng && cat packets.pcapng
}

test_a_healthy_capture_gets_one_line() {
    rdmascope "$HEALTHY" >report
    expect_equal "$(head -n 2 report)" 'Healthy: no fault was found in 1 connection.'
}

test_the_report_opens_with_the_verdict() {
    local verdict
    verdict=$(rdmascope "$LOSSY" | sed '/^Capture$/,$d')
    expect_equal "$(head -n 1 <<<"$verdict")" 'Found 1 problem.'
    expect_contains "$verdict" '1. Network loss (warning, likely'
    expect_contains "$verdict" $'Check\n     1. On 192.0.2.2:'

    # The filter shows the frames that are listed, in a Wireshark without the plugin.
    expect_equal "$(tshark -r "$LOSSY" -Y "$(sed -n 's/^ *Filter *//p' <<<"$verdict")" -T fields -e frame.number | paste -sd,)" \
        "$(rdmascope --json "$LOSSY" | jq -r '.verdict[0].frames | join(",")')" 'evidence frames'
}

test_outcome_blame_and_times() {
    outcome() { rdmascope --json "$@" | jq -r .outcome; }
    tshark -r "$HEALTHY" -Y '!infiniband' -w other.pcapng
    tshark -r "$LOSSY" -Y 'ip.src == 192.0.2.1 && frame.number < 38' -w one_way.pcapng
    expect_equal "$(outcome "$HEALTHY") $(outcome "$LOSSY") $(outcome other.pcapng)" 'healthy problems no_rdma'
    expect_equal "$(outcome one_way.pcapng) $(outcome --qp 7 "$LOSSY")" 'not_judged not_judged'

    rdmascope --json "$SAMPLES/remote_access_err.pcap" >report.json
    expect_json report.json '.verdict[0].blames == {part: "application", hosts: ["192.0.2.2"]}'
    # jq would round so large a number.
    local nak_time
    nak_time=$(tshark -r "$SAMPLES/remote_access_err.pcap" -Y 'frame.number == 35' -T fields -e frame.time_epoch)
    expect_contains "$(<report.json)" "\"first_time_ns\":${nak_time/./},\"last_time_ns\":${nak_time/./},"
}

test_pause_time_follows_the_speed_in_the_file() {
    local sample=$SAMPLES/congested_then_paused.pcap
    expect_contains "$(rdmascope "$sample" | unwrapped)" "The link's speed is not known"
    LD_LIBRARY_PATH=$BUILD/simnic SIMNIC_REPLAY=$sample rdmadump -q -B 4096 -w out.pcapng \
        -c "$(capinfos -TrcM "$sample" | cut -f2)"
    rdmascope out.pcapng | unwrapped >report
    expect_contains "$(<report)" 'paused priority'
    expect_lacks "$(<report)" 'at most'
}

test_counts_match_what_was_generated() {
    mkcapture generate --packets 50000 --loss 0.002 lossy.pcap >truth.json
    rdmascope --json lossy.pcap >report.json
    expect_json truth.json '.nak_seq > 20'
    expect_equal "$(jq -cS '(.totals | {nak_seq, lost_before_capture, lost_after_capture, retransmission})
        + {packets: .capture.packets, connections: (.connections | length)}' report.json)" "$(jq -cS . truth.json)"
    expect_json report.json '[.connections[].time_lost_ns] | . == (sort | reverse) and .[0] > 0'
}

test_unknown_values_are_null() {
    mkcapture generate --packets 100 --connections 1 both.pcap >/dev/null
    mkcapture rewrite forward both.pcap one.pcap
    rdmascope --json one.pcap >one.json
    expect_json one.json '.schema == 1 and .capture.reported_drops == null and .capture.adapter_counters == null'
    expect_json one.json '.connections[0] | .a.qpn == null and .b.qpn == 257 and .ack_latency_ns == null'
}

test_every_json_key_is_documented() {
    local key
    with_counters mlx5_0 out_of_sequence=1 out_of_sequence=2 "$LOSSY" >counted.pcapng
        twopoints --loss 0.05 --mark 0.1 --copy 0.1 >/dev/null
    rcmodel story samples_show_nak 2 --pcap sampled.pcap >/dev/null
    mkcapture storage nvme --packets 200 storage.pcap
    { rdmascope --json counted.pcapng | jq 'del(.totals, .connections[].flags) | .capture.adapter_counters = null' &&
        rdmadump -qr "$LOSSY" -w - --trigger fault | rdmascope --json - | jq .capture.recorder &&
        rdmascope --json sampled.pcap | jq .not_judged &&
        rdmascope --json storage.pcap | jq .storage,.slow_commands &&
        rdmascope compare --json 1-a.pcap 1-b.pcap; } | jq -r 'paths[-1:][] | strings' | sort -u >keys
    (($(wc -l <keys) > 70)) || fail 'too few keys'
    while read -r key; do
        grep -qF "\`$key\`" "$ROOT/docs/json.md" || fail "docs/json.md lacks $key"
    done <keys
}

test_top_limits_the_table() {
    mkcapture generate --packets 2000 --connections 30 many.pcap >/dev/null
    expect_equal "$(rdmascope many.pcap | grep -c ' RC ')" 20 rows
    expect_contains "$(rdmascope --top 3 many.pcap)" '27 more; --top 0 shows all'
    expect_equal "$(rdmascope --top 0 many.pcap | grep -c ' RC ')" 30 rows
}

test_fail_on() {
    expect_status 0 rdmascope "$SAMPLES/retry_exceeded.pcap"
    expect_status 1 rdmascope --fail-on error "$SAMPLES/retry_exceeded.pcap"
    expect_status 1 rdmascope --fail-on warning --json "$LOSSY"
    expect_status 0 rdmascope --fail-on error "$LOSSY"
        expect_status 0 rdmascope --fail-on warning "$HEALTHY"
    expect_status 0 rdmascope --fail-on Not_Judged "$HEALTHY"
    expect_status 0 rdmascope --fail-on warning --qp 7 "$HEALTHY"
    expect_status 1 rdmascope --fail-on not_judged --qp 7 "$HEALTHY"
    expect_status 0 rdmascope --fail-on error,not_judged "$LOSSY"
    expect_status 0 rdmascope compare "$LOSSY" "$LOSSY_AT_RECEIVER"
    expect_status 1 rdmascope compare --fail-on error "$LOSSY" "$LOSSY_AT_RECEIVER"
    cp "$HEALTHY" copy.pcap
    expect_status 0 rdmascope compare --fail-on warning "$HEALTHY" copy.pcap

} >/dev/null

test_mistakes_on_the_command_line() {
    expect_refusal 'name a capture file'
    expect_refusal 'is not a 24-bit number' --qp 0x1000000 "$HEALTHY"
    expect_refusal 'is not an IP address' --host node7 "$HEALTHY"
    expect_refusal --fail-on --fail-on info "$HEALTHY"
    expect_refusal --jsno --jsno "$HEALTHY"
    expect_refusal 'B is required' compare "$HEALTHY"
    expect_refusal 'does not take' --qp 1 compare "$LOSSY" "$LOSSY_AT_RECEIVER"
}

test_a_full_disk_is_an_error() {
    expect_status 2 rdmascope --json "$LOSSY" >/dev/full 2>errors
    expect_contains "$(<errors)" 'No space left'
}

test_adapter_counters_stand_beside_our_counts() {
    with_counters mlx5_0 'packet_seq_err=10 link_downed=1 symbol_error=0' 'packet_seq_err=14 link_downed=1 symbol_error=2' \
        "$LOSSY" >counted.pcapng
    local report
    report=$(rdmascope counted.pcapng | unwrapped)
    expect_contains "$report" 'mlx5_0 packet_seq_err 4 3 nak_seq'
    expect_contains "$report" 'mlx5_0 symbol_error 2 -'
    expect_lacks "$report" link_downed
    rdmascope --json counted.pcapng >report.json
    expect_json report.json '.capture.adapter_counters == {mlx5_0: {link_downed: 0, packet_seq_err: 4, symbol_error: 2}}'
}

test_packets_left_out_on_purpose_are_not_loss() {
    mkcapture generate --packets 3000 --connections 4 whole.pcap >/dev/null
    editcap whole.pcap holed.pcap 1001-2000
    editcap -a '1001:rdmadump: packets left out on purpose before this one: 1000' holed.pcap marked.pcapng
    rdmascope --json holed.pcap >holed.json
    expect_json holed.json '.totals.psn_gap > 0'
    rdmascope --json marked.pcapng >marked.json
    expect_json marked.json '.capture | .omitted_packets == 1000 and .missed_packets == 0'
    expect_json marked.json '.findings == [] and all(.totals[]; . == 0) and (.connections | length) == 4'
    expect_contains "$(rdmascope marked.pcapng | unwrapped)" 'left out 1,000 packets on purpose'
}

test_files_from_the_flight_recorder() {
    rdmadump -r "$HEALTHY" -w quiet.pcapng --trigger nak 2>/dev/null
    rdmascope quiet.pcapng >report
    expect_equal "$(head -n 1 report)" 'Healthy: no fault was found in 1 connection.'
    expect_equal "$(sed -n 2p report)" "No trigger fired: the recorder watched $(rdmascope --json "$HEALTHY" | jq .capture.packets) packets and kept none."

    mkcapture generate --packets 20000 --connections 4 --loss 0.0005 lossy.pcap >truth.json
    rdmadump -r lossy.pcap -w windows.pcapng --trigger nak --before 100 --after 100 2>/dev/null
    rdmascope --json windows.pcapng >report.json
    expect_json report.json '.capture | .packets + .omitted_packets == 20000 and .packets < 5000 and .missed_packets == 0'
    expect_json report.json ".totals.nak_seq == $(jq .nak_seq truth.json) and ([.findings[].kind] | unique) == [\"network_loss\"]"
}

test_control_codes_never_reach_the_terminal() {
    local name=$'a\e[2J\xc2\x9b\xff\xe2\x80\xae\r\n\x7f.pcap'
    with_counters $'\e]0;title\a' out_of_sequence=1 out_of_sequence=2 "$LOSSY" | head -c -10 >"$name"
    echo text >"$name.txt"
    {
        rdmascope "$name"
        rdmascope --json "$name"
        rdmascope compare "$name" "$LOSSY_AT_RECEIVER"
        rdmascope compare --json "$name" "$LOSSY_AT_RECEIVER"
        rdmascope annotate "$name" copy.pcapng
        expect_status 2 rdmascope "$name.txt"
        expect_status 2 rdmascope "--$name"
    } >shown 2>&1
    expect_equal "$(LC_ALL=C tr -d ' -~\n' <shown | od -An -tx1)" '' 'bytes that are not printable'
    expect_contains "$(<shown)" 'a\x1b[2J\xc2\x9b\xff\xe2\x80\xae\x0d\x0a\x7f.pcap'
    expect_contains "$(<shown)" '\x1b]0;title\x07'
}

test_progress_shows_on_a_terminal_only() {
    mkfifo slow.pcap
    feed() { head -c 100000 "$LOSSY" && sleep 0.3 && tail -c +100001 "$LOSSY"; }
    # Most of it does not fit a pipe, so the pause begins only once rdmascope is reading.
    feed >slow.pcap &
    expect_contains "$(on_terminal 'rdmascope slow.pcap >/dev/null')" $'\rAnalysing'
    feed >slow.pcap &
    expect_equal "$(rdmascope slow.pcap 2>&1 >/dev/null)" '' 'standard error'
}

run_tests "$@"
