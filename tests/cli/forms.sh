#!/usr/bin/env bash
# A capture in any form that people have it in gives the answer of the clean file.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

CLEAN=(healthy write_loss write_loss_at_receiver read_resp_loss retry_exceeded remote_access_err rping_cm)

# All of the report that depends neither on the file, nor on the headers below the BTH as the pairing does.
ANSWER='{totals, counts: (.capture | [.rdma_packets, .missed_packets, .warnings]),
    connections: [.connections[] | del(.filter, .pairing) | .waiting_for = [.waiting_for == (.a, .b).address]
        | del((.a, .b) | .address, .network, .dscp, .ecn, .vlan, .priority, .vni, .ttl, .udp_source_port)],
    findings: [.findings[] | {kind, severity, confidence, frames, time_lost_ns}]}'

# The converter is called with IN and OUT, for each clean sample.
expect_same() { # jq-filter converter...
    local name
    for name in "${CLEAN[@]}"; do
        rdmascope --json "$SAMPLES/$name.pcap" >>clean.json
        "${@:2}" "$SAMPLES/$name.pcap" converted
        rdmascope --json converted >>converted.json
    done
    jq "$1" clean.json >clean.answer
    jq "$1" converted.json >converted.answer
    grep -q '[1-9]' clean.answer || fail 'the answer is empty'
    diff -U 8 clean.answer converted.answer || fail "another answer after: ${*:2}"
    rm clean.json converted.json
}

expect_same_in_forms() { # form...
    local form
    for form; do
        # shellcheck disable=SC2086 # "a+b" is one form inside another.
        expect_same "$ANSWER" mkcapture rewrite ${form//+/ }
    done
}

through() { "${@:1:$#-2}" <"${*: -2:1}" >"${*: -1}"; } # filter... IN OUT

test_link_layers() { expect_same_in_forms vlan qinq fcs sll sll2 raw-ip vlan+fcs; }
test_tunnels() { expect_same_in_forms erspan2 erspan3 gre gre-ip vxlan vlan+vxlan+erspan2+sll2; }
test_switch_mirrors() { expect_same_in_forms arista vn-tag spectrum erspan3-ip vxlan-8472 vxlan-gpe; }

test_other_networks() { expect_same_in_forms ipv6 ipv6+raw-ip rocev1 erf infiniband infiniband-grh; }

test_file_formats() {
    expect_same_in_forms big-endian
    expect_same "$ANSWER" editcap -F nsecpcap
    expect_same "$ANSWER" editcap -F pcapng
        local format
    for format in modpcap nokiapcap rh6_1pcap suse6_3pcap; do expect_same "$ANSWER" editcap -F $format; done

}

test_compression() {
    local tool
    for tool in gzip zstd lz4; do expect_same "$ANSWER" through $tool -c; done
}

test_snap_length_down_to_the_transport_headers() {
    CLEAN=(healthy write_loss read_resp_loss retry_exceeded remote_access_err)
    # An atomic request has the longest headers.
    expect_same "$ANSWER" editcap -s 82
}

test_sections_with_different_link_types() {
    editcap -F pcapng -r "$LOSSY" first.pcapng 1-100
    mkcapture rewrite sll2 "$LOSSY" cooked.pcap
    editcap -F pcapng cooked.pcap second.pcapng 1-100
    cat first.pcapng second.pcapng >sections.pcapng
    mergecap -a -w interfaces.pcapng first.pcapng second.pcapng
    local file
    for file in sections.pcapng interfaces.pcapng; do
        diff <(rdmascope --json "$LOSSY" | jq "$ANSWER") <(rdmascope --json $file | jq "$ANSWER")
    done
}

test_every_packet_mirrored_twice() {
    expect_same '{totals: (.totals | del(.duplicate)), missed: .capture.missed_packets,
        bytes: [.connections[] | .a.bytes, .b.bytes],
        findings: [.findings[] | select(.severity != "info") | {kind, severity}]}' mkcapture rewrite mirrored
}

test_one_direction_only() {
    local form
    for form in forward reverse; do
        mkcapture rewrite $form "$HEALTHY" one.pcap
        rdmascope --json one.pcap >one.json
        expect_json one.json '[.findings[].kind] | unique == ["one_sided_capture"]'
    done
    mkcapture rewrite forward "$LOSSY" one.pcap
    expect_equal "$(rdmascope --json one.pcap | jq .totals.retransmission)" \
        "$(rdmascope --json "$LOSSY" | jq .totals.retransmission)" retransmissions
}

test_begun_mid_stream() {
    local skipped
    for skipped in {1..100..9}; do
        editcap "$HEALTHY" late.pcap "1-$skipped"
        rdmascope --json late.pcap
    done | jq -s . >all.json
    expect_json all.json 'all(.findings == [] and .capture.missed_packets == 0 and .capture.rdma_packets > 0)'
}

test_packets_missing_from_the_capture_are_not_blamed_on_the_network() {
    mkcapture generate --packets 500 --connections 1 whole.pcap >/dev/null
    # After the first six requests, every fifth frame is an ACK.
    editcap whole.pcap holed.pcap 50 103-105 301
    rdmascope --json holed.pcap >holed.json
    expect_json holed.json '.capture.missed_packets == 5 and [.findings[].kind] == ["capture_loss"]'
    expect_contains "$(rdmascope holed.pcap | unwrapped)" '5 packets that the capture missed'
}

test_another_udp_port() {
    mkcapture rewrite port-14791 "$LOSSY" moved.pcap
    expect_contains "$(rdmascope moved.pcap | unwrapped)" 'UDP to port 14791 (244 packets). If that is RoCEv2, give --port 14791'
    diff <(rdmascope --json "$LOSSY" | jq "$ANSWER") <(rdmascope --json --port 14791 moved.pcap | jq "$ANSWER")
}

test_rotated_files_in_any_order() {
    editcap -c 20 "$LOSSY" part.pcap
    gzip part_00003*
    : >newest.pcap
    # shellcheck disable=SC2046 # The names have no spaces.
    rdmascope --json newest.pcap $(printf '%s\n' part_* | sort -r) >parts.json 2>/dev/null
    diff <(rdmascope --json "$LOSSY" | jq "$ANSWER") <(jq ".capture.warnings = [] | $ANSWER" parts.json)
    expect_json parts.json '.capture.warnings == ["newest.pcap: it is empty"]'
    # A filter is of use only with the file's own frame numbers.
    local frame
    frame=$(jq '.verdict[0].frames[-1]' parts.json)
    ((frame > 20)) || fail 'the evidence lies in the first file'
    expect_contains "$(rdmascope part_*)" "$(printf 'In file   part_%05d' $(((frame - 1) / 20)))"
}

test_standard_input() {
    diff <(rdmascope --json "$LOSSY" | jq "$ANSWER") <(zstd -c "$LOSSY" | rdmascope --json - | jq "$ANSWER")
}

test_a_file_that_is_cut_off_is_analysed_with_a_warning() {
    head -c -10 "$LOSSY" >cut.pcap
    rdmascope --json cut.pcap >cut.json 2>errors
    expect_contains "$(<errors)" 'warning: cut.pcap: it is cut off in the middle of a record'
    expect_json cut.json '.totals.nak_seq == 3 and (.capture.warnings | length) == 1'

    mkcapture generate --packets 20000 - 2>/dev/null | gzip -1 >whole.gz
    head -c -5000 whole.gz >cut.gz
    rdmascope --json cut.gz >cut.json 2>errors
    expect_contains "$(<errors)" 'compressed data is cut off'
    expect_json cut.json '.capture.packets > 15000'
}

test_what_cannot_be_analysed_is_refused_with_the_cause() {
    echo 'Frame 1: 74 bytes on wire' >notes.txt
    expect_refusal 'notes.txt: not a pcap or pcapng capture: it is text' notes.txt
    expect_refusal 'absent.pcap: No such file' absent.pcap
    expect_refusal 'Is a directory' .
    tar -czf bundle.tgz -C "$SAMPLES" healthy.pcap
    expect_refusal 'tar archive' bundle.tgz
    editcap -s 48 "$HEALTHY" short.pcap
    expect_refusal 'the snap length cut' short.pcap
    editcap -T ieee-802-11 "$HEALTHY" radio.pcap
    expect_refusal 'link type 105' radio.pcap
        editcap -F pcap -T ip-ib "$HEALTHY" ipoib.pcap
    expect_refusal 'above' ipoib.pcap
    expect_refusal 'named twice' "$HEALTHY" "$SAMPLES/./healthy.pcap"
}

test_a_capture_without_rdma_says_why_that_may_be() {
    mkcapture rewrite port-14791 "$HEALTHY" other.pcap
    local report
    report=$(rdmascope other.pcap | unwrapped)
    expect_contains "$report" 'No RDMA traffic'
    expect_contains "$report" 'RDMA bypasses ordinary capture'
    expect_lacks "$report" Healthy
}

run_tests "$@"
