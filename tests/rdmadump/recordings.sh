#!/usr/bin/env bash
# A flight recording gives the verdict of the whole traffic, or says what it cannot know.
# shellcheck source=tests/rdmadump/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=tests/support/recording.sh
source "$ROOT/tests/support/recording.sh"

first_second() { capinfos -TrSa "$1" | cut -f2; } # file

# One QP that retries until it fails, and healthy traffic of other hosts before and after.
make_failure_among_healthy() {
    local failing=$SAMPLES/retry_exceeded.pcap shift
    mkcapture generate --packets 30000 healthy.pcap >/dev/null
    shift=$(($(first_second "$failing" | cut -d. -f1) - $(first_second healthy.pcap | cut -d. -f1)))
    editcap -r -t "$shift" healthy.pcap early.pcap 1-15000
    editcap -t $((shift + 3)) healthy.pcap late.pcap 1-15000
    mergecap -w whole.pcapng -I any early.pcap "$failing" late.pcap
}

make_lossy_traffic() { # mkcapture-option...
    mkcapture generate --packets 40000 --connections 4 --loss 0.0005 "$@" whole.pcap >/dev/null
}

findings_table() { tshark -n -q -z rdma,findings "$@" | tr -s ' \n' ' '; }

test_every_sample_keeps_its_report() {
    local sample
    for sample in "$SAMPLES"/*.pcap; do expect_recording_agrees "$sample"; done
}

test_runs_of_the_model_keep_their_reports() {
    local seed
    for seed in {1..60}; do
        rcmodel show "$seed" --pcap "run$seed.pcap" >/dev/null
        expect_recording_agrees "run$seed.pcap"
    done
}

test_one_failing_qp_among_healthy_traffic() {
    make_failure_among_healthy
    expect_recording_agrees whole.pcapng
    rdmascope --json recording.pcapng >report.json
    expect_json report.json '.outcome == "problems" and .capture.packets < 100 and .capture.recorder.packets > 30000'
    expect_json report.json '.verdict[0] | .kind == "no_response" and .confidence == "proven" and .blames.hosts == ["192.0.2.2"]'
    # The cited frames are the recording's own.
    expect_equal "$(fields recording.pcapng "$(jq -r '.verdict[0].filter' report.json)" infiniband.bth.psn | sort -u)" 1048588
    expect_contains "$(findings_table -r recording.pcapng)" 'error: no_response (proven)'
    expect_contains "$(findings_table -2 -r recording.pcapng)" 'error: no_response (proven)'
}

test_fault_fires_where_no_nak_or_timeout_does() {
    local name kind
    for name in read_resp_loss:network_loss sender_stall:sender_stall; do
        kind=${name#*:}
        rdmadump -qr "$SAMPLES/${name%:*}.pcap" -w out.pcapng --trigger fault --before 0 --after 0
        expect_contains "$(fields out.pcapng frame.comment frame.comment)" "rdmadump trigger: fault $kind"
    done
    rdmadump -qr "$SAMPLES/healthy.pcap" -w out.pcapng --trigger fault --stats stats.json
    expect_json stats.json '.triggers == 0 and .written == 0'
}

test_the_end_of_a_window_is_not_the_end_of_the_capture() {
    local sample=$SAMPLES/outage_full_queue.pcap file
    rdmadump -qr "$sample" -w out.pcapng --trigger timeout --before 0 --after 0
    expect_same_conclusions "$sample" out.pcapng
    editcap out.pcapng stripped.pcapng
    rdmadump -qr "$sample" -w stopped.pcapng --trigger timeout --before 0 --after 0 --max-triggers 3
    for file in stripped stopped; do
        rdmascope --json $file.pcapng >report.json
        expect_json report.json '[.findings[].kind] == ["timeout"]'
    done
}

test_each_rotated_file_has_the_verdict_so_far() {
    make_lossy_traffic --snap 0
    mkdir ring
    rdmadump -qr whole.pcap -w ring/out -s 0 -C 1 --trigger fault --before 200 --after 200
    local files=(ring/*) file naks=0
    ((${#files[@]} > 3)) || fail 'too few files'
    expect_same_conclusions whole.pcap "${files[@]}"
    expect_same_conclusions whole.pcap "${files[-1]}"
    for file in "${files[@]::${#files[@]}-1}"; do
        rdmascope --json "$file" >report.json
        expect_json report.json "(.capture.recorder.finished | not) and .totals.nak_seq > 0 and .totals.nak_seq >= $naks"
        naks=$(jq .totals.nak_seq report.json)
    done
}

test_a_stripped_recording_says_what_it_cannot_know() {
    make_lossy_traffic
    rdmadump -qr whole.pcap -w out.pcapng --trigger fault --before 8 --after 4
    editcap out.pcapng stripped.pcapng
    rdmascope --json stripped.pcapng >report.json
    expect_json report.json '.outcome == "problems" and .capture.recorder == null and .verdict[0].kind == "network_loss"'
    expect_json report.json 'all(.findings[]; .confidence != "proven")'
    expect_json report.json 'all(.connections[]; .goodput_bps == null and .retransmitted_share == null)'
    expect_contains "$(rdmascope stripped.pcapng)" 'Not judged: this is a flight recording'
    expect_contains "$(findings_table -r stripped.pcapng)" 'Not judged: this is a flight recording'
}

test_a_stripped_recording_agrees_with_its_comments() {
    local sample kind
    for sample in "$SAMPLES"/*.pcap; do
        rdmadump -qr "$sample" -w out.pcapng --trigger fault --before 0 --after 0
        editcap out.pcapng stripped.pcapng
        rdmascope --json stripped.pcapng >report.json
        expect_json report.json '.outcome != "healthy"'
        for kind in $(matching -aoP 'trigger: fault \K[a-z_]+' out.pcapng | sort -u); do
            expect_json report.json "any(.findings[]; (.kind | sub(\"no_response\"; \"timeout\")) == \"$kind\")"
        done
    done
}

test_a_damaged_summary_is_named_and_not_used() {
    rdmadump -qr "$SAMPLES/write_loss.pcap" -w out.pcapng --trigger fault --before 8 --after 4
    local at
    at=$(grep -abo 'rdmascope summary' out.pcapng | cut -d: -f1)
    printf 'damage' | dd of=out.pcapng bs=1 seek=$((at + 60)) conv=notrunc status=none
    rdmascope --json out.pcapng >report.json
    expect_json report.json '.capture.recorder == null and .verdict[0].kind == "network_loss"'
    expect_json report.json '.capture.warnings[0] | contains("summary is not used, because it is damaged")'
    expect_contains "$(findings_table -r out.pcapng)" 'summary is not used, because it is damaged'
}

test_a_copy_keeps_the_summary_only_with_every_packet() {
    make_lossy_traffic
    rdmadump -qr whole.pcap -w out.pcapng --trigger fault --before 8 --after 4
    rdmadump -qr out.pcapng -w copy.pcapng
    expect_same_conclusions whole.pcap copy.pcapng
    rdmadump -qr out.pcapng -w part.pcapng -c 20
    expect_equal "$(rdmascope --json part.pcapng | jq .capture.recorder)" null
}

test_more_connections_than_the_summary_has_room_for() {
    mkcapture generate --packets 100000 --connections 5000 --hosts 100 --loss 0.0002 whole.pcap >/dev/null
    rdmadump -qr whole.pcap -w out.pcapng --trigger fault --before 8 --after 4
    local answer='[.totals, ([.findings[] | [.kind, .suspect, .time_lost_ns]] | sort)]'
    rdmascope --json out.pcapng >report.json
    expect_equal "$(jq -c "$answer" report.json)" "$(rdmascope --json whole.pcap | jq -c "$answer")"
    expect_json report.json '.findings != [] and (.capture.warnings[0] | test("no room for .* connections, all healthy"))'
}

test_a_live_recording() {
    export SIMNIC_PACKETS=5500 SIMNIC_NAK_EVERY=1000 SIMNIC_CONNECTIONS=3
    record -w out.pcapng --trigger fault --before 8 --after 4
    rdmascope --json out.pcapng >report.json
    expect_json report.json '.capture | .packets < 100 and .recorder.packets == 5500 and .recorder.reported_drops == 0'
    expect_json report.json ".totals.nak_seq == $(jq .naks adapter.json) and .verdict[0].kind == \"network_loss\""
}

run_tests "$@"
