#!/usr/bin/env bash
# The two promises, held against each release that `record` has stored in a folder here:
#   1. Its flags, exit codes, field names, extcap names and options, preferences and JSON keys keep working.
#   2. The files that it wrote open whole.
# shellcheck source=tests/released/offered.sh
. "$(dirname "$0")/offered.sh"

releases=("$ROOT"/tests/released/*/)
captures=("$ROOT"/tests/released/*/files/*)

expect_still_offered() { # kind
    local release
    for release in "${releases[@]}"; do
        [[ -s $release/$1.txt ]] || fail "$release lists no $1"
        "offered_$1" "$release" | sort -u >now
        expect_equal "$(comm -23 "$release/$1.txt" now)" '' "gone or changed since $(basename "$release")"
    done
}

test_options_are_still_there() { expect_still_offered options; }
test_extcap_names_and_options_are_still_there() { expect_still_offered extcap; }
test_fields_and_preferences_are_still_there() { expect_still_offered plugin; }
test_json_keys_are_still_there() { expect_still_offered json; }
test_files_give_the_same_counts() { expect_still_offered facts; }

test_commands_end_with_the_same_status() {
    local status command
    cp "$SAMPLES"/*.pcap .
    echo 'This is not a capture, only some text.' >text
    head -c 5000 write_loss.pcap >cut_off.pcap
    grep -h '^[0-9]' "${releases[@]/%/commands.txt}" >commands
    while read -r status command; do
        expect_status "$status" bash -c "$command" </dev/null >output
    done <commands
}

# By Wireshark's reader.
packets_of() { # file
    tshark -n -r "$1" -o frame.generate_md5_hash:TRUE -T fields -e frame.time_epoch -e frame.len -e frame.md5_hash
}

trigger_comments() { zstd -dcf "$1" | matching -aoP 'rdmadump trigger: \w+'; }

test_files_are_copied_with_every_packet_and_trigger() {
    local file copy
    for file in "$ROOT"/tests/released/*/files/*/*; do
        rdmadump -q -r "$file" -s 0 -w copied.pcapng
        rdmascope annotate "$file" annotated.pcapng
        packets_of "$file" >packets
        [[ -s packets ]] || fail "no packet in $file"
        for copy in copied.pcapng annotated.pcapng; do packets_of $copy | cmp - packets; done
        expect_equal "$(trigger_comments annotated.pcapng)" "$(trigger_comments "$file")" "triggers of $file"
    done
}

test_the_plugin_analyses_every_packet_of_the_files() {
    local capture file
    for capture in "${captures[@]}"; do
        for file in "$capture"/*; do
            tshark -n -2 -r "$file" -Y 'rdma && !_ws.malformed' -T fields -e rdma.analysis.nak_seq
        done >frames
        grep "^${capture##*/} " "$capture/../../facts.txt" >facts
        expect_equal "$(wc -l <frames)" "$(awk '$2 == "rdma_packets" { print $3 }' facts)" "packets in $capture"
        expect_equal "$(matching -c ^1 frames)" "$(awk '$2 == "nak_seq" { print $3 }' facts)" "NAKs in $capture"
    done
}

test_a_recording_of_timeouts_still_shows_them() {
    local release file triggers
    for release in "${releases[@]}"; do
        file=$release/files/flight_timeout/capture.pcapng.zst
        triggers=$(trigger_comments "$file" | grep -c timeout)
        expect_status 1 rdmascope --json --fail-on warning "$file" >report.json
        expect_json report.json ".totals.timeout == $triggers and [.findings[].kind] == [\"timeout\"]"
        # The answer to the last retry may be among the packets that were left out.
        expect_json report.json '.findings[0].summary | contains("does not show whether the last retry was answered")'
    done
}

run_tests "$@"
