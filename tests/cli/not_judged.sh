#!/usr/bin/env bash
# No all-clear on what was not judged: the first line and `outcome` say what was seen.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

expect_not_judged() { # capture reason words-in-the-first-lines
    rdmascope --json "$1" >report.json
    expect_json report.json ".outcome == \"not_judged\" and any(.not_judged[]; .reason == \"$2\")"
    expect_contains "$(jq -r .headline report.json)" "$3"
    [[ $(rdmascope "$1" | head -n 1) == 'Not judged'* ]] || fail "the first line for $1"
}

# Twenty frames with this EtherType and payload.
repeated() { # file hex-bytes
    for _ in {1..20}; do echo "0000 02 00 00 00 00 02 02 00 00 00 00 01 $2"; done | text2pcap -q - "$1" >/dev/null 2>&1
}

in_udp() { # file port hex-bytes
    for _ in {1..20}; do echo "0000 $3"; done | text2pcap -q -u "50000,$2" - "$1" >/dev/null 2>&1
}

zeros() { printf '00 %.0s' $(seq "$1"); }

test_one_direction() {
    mkcapture rewrite forward "$HEALTHY" one.pcap
    expect_not_judged one.pcap one_direction 'one direction'
}

test_iwarp_and_sflow() {
    rcmodel story iwarp_ends_badly 2 --look-alike --pcap iwarp.pcap >/dev/null
    expect_not_judged iwarp.pcap iwarp iWARP
    expect_json report.json '.connections | length == 1 and .[0].b.tcp_port == 4420'
    rcmodel story samples_show_nak 2 --look-alike --pcap sflow.pcap >/dev/null
    expect_not_judged sflow.pcap sflow sFlow
}

test_transports_that_we_do_not_follow() {
    in_udp unknown.pcap 4791 "f3 00 ff ff 00 00 00 22 $(zeros 28)"
    expect_not_judged unknown.pcap unknown_opcodes 0xf3
    in_udp ultra.pcap 4793 "$(zeros 40)"
    expect_not_judged ultra.pcap ultra_ethernet 'Ultra Ethernet'
}

test_a_healthy_part_does_not_cover_for_the_rest() {
    in_udp unknown.pcap 4791 "f3 00 ff ff 00 00 00 22 $(zeros 28)"
    mergecap -a -w both.pcapng "$HEALTHY" unknown.pcap
        rdmascope both.pcapng | unwrapped >report
    expect_contains "$(<report)" 'No fault was found in 1 connection, but other traffic was not judged'
    expect_contains "$(<report)" 'opcode 0xf3'
    expect_lacks "$(<report)" Healthy

}

test_no_rdma_names_the_commonest_stranger() {
    repeated stranger.pcap "88 b5 $(zeros 50)"
    expect_contains "$(rdmascope stranger.pcap | unwrapped)" 'EtherType 0x88b5 (20 packets)'
    expect_status 1 rdmascope --fail-on not_judged stranger.pcap >/dev/null
}

run_tests "$@"
