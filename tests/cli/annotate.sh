#!/usr/bin/env bash
# rdmascope annotate, as a tshark without the plugin sees its output.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

test_flags_and_findings_become_comments() {
    rdmascope annotate "$LOSSY" out.pcapng 2>said
    rdmascope --json "$LOSSY" >report.json
    tshark -r out.pcapng -Y 'frame.comment contains "rdmascope"' -T fields -e frame.number -e frame.comment >comments
    expect_contains "$(<said)" "commented on $(wc -l <comments) packets"
    local flag
    for flag in nak_seq retransmission lost_after_capture; do
        expect_equal "$(grep -cF "[$flag]" comments)" "$(jq ".totals.$flag" report.json)" "comments with $flag"
    done
    expect_contains "$(grep -P "^$(jq '.findings[0].frames[0]' report.json)\t" comments)" \
        "$(jq -r '.findings[0].summary' report.json)"
    expect_contains "$(capinfos -k out.pcapng)" 'rdmascope: Found 1 problem.'
}

test_every_packet_is_kept() {
    local file
    for file in "$LOSSY" "$SAMPLES/native_infiniband_erf.pcap"; do
        rdmascope annotate "$file" out.pcapng 2>/dev/null
        diff <(tshark -r "$file" -o frame.generate_md5_hash:TRUE -T fields -e frame.time_epoch -e frame.len -e frame.md5_hash) \
            <(tshark -r out.pcapng -o frame.generate_md5_hash:TRUE -T fields -e frame.time_epoch -e frame.len -e frame.md5_hash)
    done
}

test_existing_comments_are_kept_and_ours_are_not_repeated() {
    local frame
    frame=$(rdmascope --json "$LOSSY" | jq '.findings[0].frames[0]')
    editcap --capture-comment 'case 4711' -a "$frame:look here" "$LOSSY" in.pcapng
    rdmascope annotate in.pcapng once.pcapng 2>/dev/null
    expect_contains "$(tshark -r once.pcapng -Y "frame.number == $frame" -T fields -e frame.comment)" 'look here,rdmascope: '
    expect_contains "$(capinfos -k once.pcapng)" 'case 4711'
    rdmascope annotate once.pcapng twice.pcapng 2>/dev/null
    cmp once.pcapng twice.pcapng
}

test_pipes() {
    rdmascope annotate "$LOSSY" out.pcapng
    mkdir spool
    gzip -c "$LOSSY" | TMPDIR=spool rdmascope annotate - - | cmp - out.pcapng
    expect_equal "$(ls spool)" '' 'temporary files'
    expect_contains "$(on_terminal "rdmascope annotate out.pcapng -" || true)" 'not written to a terminal'
} 2>/dev/null

test_a_signal_leaves_no_temporary_file() {
    mkdir spool
    mkfifo endless.pcap
    exec 3<>endless.pcap
    TMPDIR=spool rdmascope annotate endless.pcap spool/out.pcapng &
    wait_until compgen -G 'spool/rdmascope.*' >/dev/null
    # More than a pipe holds, so this returns once rdmascope is copying.
    cat "$LOSSY" >&3
    kill $!
    expect_status 143 wait $!
    expect_equal "$(ls spool)" '' 'temporary files'
}

test_the_input_is_never_overwritten() {
    cp "$LOSSY" in.pcap
    ln in.pcap hard.pcap
    ln -s in.pcap soft.pcap
    local name
    for name in in.pcap ./in.pcap hard.pcap soft.pcap; do expect_refusal 'never overwritten' annotate in.pcap $name; done
    # shellcheck disable=SC2094 # That is the mistake under test.
    expect_refusal 'never overwritten' annotate - in.pcap <in.pcap
    cmp in.pcap "$LOSSY"
}

test_a_failure_leaves_the_old_output() {
    echo text >notes.txt
    echo old >out.pcapng
    expect_refusal 'it is text' annotate notes.txt out.pcapng
    expect_equal "$(cat out.pcapng*)" old
    expect_refusal 'cannot write absent/out.pcapng' annotate "$LOSSY" absent/out.pcapng
}

run_tests "$@"
