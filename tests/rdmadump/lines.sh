#!/usr/bin/env bash
# With no output option: a line for each packet.
# shellcheck source=tests/rdmadump/common.sh
source "$(dirname "$0")/common.sh"

export TZ=UTC

test_a_line_for_each_packet_with_the_flags_of_the_plugin() {
    local sample flag
    for sample in write_loss congested_then_paused native_infiniband_erf; do
        rdmadump -nqr "$SAMPLES/$sample.pcap" >lines
        expect_equal "$(wc -l <lines)" "$(packets_in "$SAMPLES/$sample.pcap")"
        for flag in retransmission nak_seq pause; do
            expect_equal "$(matching -n "\[$flag\]" lines | cut -d: -f1 | xargs)" \
                "$(frames_matching "$SAMPLES/$sample.pcap" "rdma.analysis.$flag")" "$flag in $sample"
        done
    done
}

test_lines_with_v_and_e() {
    local sample=$SAMPLES/write_loss.pcap time=16:30:04.740328000
    local line='192.0.2.2 > 192.0.2.1: RC Acknowledge, QP 0x2d, PSN 1048585, NAK (PSN sequence error), length 0'
    local flags='[nak_seq] [lost_after_capture]'
    expect_equal "$(rdmadump -qr "$sample" | grep "^$time")" "$time $line $flags"
    expect_equal "$(rdmadump -nnqer "$sample" | grep "^$time")" \
        "$time 02:00:00:00:00:02 > 02:00:00:00:00:01, length 62: $line $flags"
    expect_equal "$(rdmadump -vvqr "$sample" | grep "^$time")" \
        "$time $line (RoCEv2, dscp 0, ecn 0, ttl 64, source port 52167, pkey 0xffff, msn 2) $flags"
    expect_contains "$(rdmadump -qr "$SAMPLES/rping_cm.pcap")" 'CM REQ from QP 0x'
}

test_live_lines_with_a_count_a_trigger_and_a_reader_that_leaves() {
    rdmadump -B 1024 -c 5 >lines 2>log
    expect_equal "$(wc -l <lines)" 5
    expect_contains "$(<log)" '5 packets printed'
    SIMNIC_NAK_EVERY=1000 SIMNIC_GBPS=0.1 rdmadump -q --trigger nak --before 2 --after 1 --max-triggers 1 >lines
    expect_equal "$(head -n 1 lines) $(wc -l <lines) $(grep -n nak_seq lines | cut -d: -f1)" '(packets left out) 5 4'
    SIMNIC_PACKETS=3 rdmadump -qB 1024 | head -n 1 >lines
    expect_contains "$(<lines)" 'RC SEND First'
    expect_contains "$(refusal 2 --stats -)" 'cannot share standard output'
}

run_tests "$@"
