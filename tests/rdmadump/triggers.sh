#!/usr/bin/env bash
# The flight recorder.
# shellcheck source=tests/rdmadump/common.sh
source "$(dirname "$0")/common.sh"

nak='infiniband.aeth.syndrome.opcode == 3'

# Three connections, a NAK about every 1,000 frames, and all of it kept.
record_lossy_traffic() { SIMNIC_PACKETS=5500 SIMNIC_NAK_EVERY=1000 SIMNIC_CONNECTIONS=3 record -w all.pcapng; }

# Prints the flags that would wrongly tell of loss between the windows.
false_alarms() { rdmascope --json "$1" | jq -c '.totals | [.psn_gap, .missed_by_capture, .unexpected_ack, .restart] | add'; }

test_every_nak_comes_with_its_window() {
    SIMNIC_PACKETS=10500 SIMNIC_NAK_EVERY=1000 SIMNIC_GBPS=100 record -w out.pcapng --trigger nak --before 30 --after 9
    expect_json adapter.json '.naks == 10'
    expect_json stats.json '.triggers == 10 and .windows == 10 and .written == 400 and .omitted == 10100'
    expect_equal "$(fields out.pcapng "$nak" frame.number frame.comment)" \
        "$(seq -f $'%g\trdmadump trigger: nak_seq' 31 40 400)"
    expect_equal "$(frames_matching out.pcapng 'frame.comment contains "left out on purpose"')" "$(seq -s ' ' 1 40 400)"
}

test_packets_left_out_are_not_taken_for_loss() {
    record_lossy_traffic
    rdmadump -r all.pcapng -w out.pcapng --trigger nak --before 100 --after 100
    expect_equal "$(false_alarms out.pcapng)" "$(false_alarms all.pcapng)"
    local alarm='rdma.analysis.psn_gap || rdma.analysis.missed_by_capture || rdma.analysis.unexpected_ack'
    expect_equal "$(count_matching out.pcapng "$alarm")" "$(count_matching all.pcapng "$alarm")"
    # The marks are what prevents it.
    editcap -F pcap out.pcapng unmarked.pcap
    (($(false_alarms unmarked.pcap) > $(false_alarms all.pcapng))) || fail 'the gaps raise no flag even unmarked'
}

test_marks_outlive_a_later_selection() {
    record_lossy_traffic
    rdmadump -r all.pcapng -w windows.pcapng --trigger nak --before 300 --after 300
    rdmadump -r windows.pcapng -w by_qp.pcapng --qp 0x8001
    rdmadump -r windows.pcapng -w by_filter.pcapng 'udp[14:2] & 0x7eff == 1'
    expect_equal "$(grep -ao 'on purpose before' by_qp.pcapng | wc -l)" 5
    expect_equal "$(grep -ao 'on purpose before' by_filter.pcapng | wc -l)" 5
}

test_the_mark_waits_for_a_packet_with_a_bth() {
    local sample=$SAMPLES/write_loss.pcap first_nak first_bth
    read -r first_nak _ < <(frames_matching "$sample" "$nak")
    read -r first_bth _ < <(frames_matching "$sample" infiniband.bth)
    rdmadump -r "$sample" -w out.pcapng --trigger nak --before $((first_nak - 3)) --max-triggers 1 --after 0
    expect_equal "$(fields out.pcapng 'frame.comment contains "on purpose"' frame.number frame.comment)" \
        "$((first_bth - 2))"$'\trdmadump: packets left out on purpose before this one: 2'
}

test_windows_that_overlap_are_merged() {
    record_lossy_traffic
    rdmadump -r all.pcapng -w out.pcapng --trigger nak --before 600 --after 600 --stats stats.json
    expect_json stats.json '.triggers == 5 and .windows == 1 and .written + .omitted == 5500'
    expect_equal "$(capinfos -Tro out.pcapng | cut -f2) $(packets_in out.pcapng)" "True $(jq .written stats.json)"
}

test_windows_in_time() {
    # A frame takes 8.848 us, so 11 fit into 100 us and 22 into 0.2 ms.
    SIMNIC_PACKETS=1500 SIMNIC_NAK_EVERY=1000 record -w out.pcapng --trigger nak --before 100us --after 0.2ms
    expect_equal "$(frames_matching out.pcapng "$nak") of $(packets_in out.pcapng)" '12 of 34'
}

test_max_triggers_ends_the_capture() {
    SIMNIC_PACKETS=10000 SIMNIC_NAK_EVERY=1000 \
        rdmadump -B 4096 -w out.pcapng --trigger rnr,retransmission --before 0 --after 2 --max-triggers 2 --stats stats.json
    expect_json stats.json '.triggers == 2 and .written == 6'
}

test_timeout_in_a_file() {
    local sample=$SAMPLES/retry_exceeded.pcap expected
    expected=$(fields "$sample" rdma.analysis.timeout frame.time_epoch)
    [[ -n $expected ]] || fail 'the sample has no timeout'
    rdmadump -r "$sample" -w out.pcapng --trigger timeout --before 0 --after 0
    expect_equal "$(fields out.pcapng frame frame.time_epoch)" "$expected"
}

test_pause_fires_through_a_selection() {
    local sample=$SAMPLES/congested_then_paused.pcap selection
    for selection in --qp=64 --host=192.0.2.51; do
        rdmadump -r "$sample" -w out.pcapng --trigger pause "$selection" --stats stats.json
        expect_json stats.json '.triggers == 30'
        expect_equal "$(count_matching out.pcapng macc)" "$(count_matching "$sample" macc)"
    done
}

test_sigusr1_writes_the_past_of_a_silent_link() {
    SIMNIC_PACKETS=1000 start -w out.pcapng --trigger signal --before 50
    wait_until all_offered
    kill -USR1 "$capture"
    wait_until has_packets out.pcapng 50
    stop
    expect_equal "$(frames_matching out.pcapng 'frame.comment == "rdmadump trigger: SIGUSR1"')" 50
}

test_a_rising_counter() {
    SIMNIC_GBPS=0.05 SIMNIC_RISING_COUNTERS=local_ack_timeout_err \
        rdmadump -B 4096 -w out.pcapng --trigger counter:local_ack_timeout_err --after 0 --max-triggers 1
    expect_contains "$(fields out.pcapng frame.comment frame.comment)" 'local_ack_timeout_err on mlx5_0:1 rose by'
}

test_a_rising_counter_of_the_driver() {
    driver_counts rx_prio3_pause 7
    LD_PRELOAD=$driver SIMNIC_PACKETS=100 start -w out.pcapng --trigger counter:rx_prio3_pause --after 0 --max-triggers 1
    wait_until all_offered
    driver_counts rx_prio3_pause 9
    wait "$capture"
    expect_equal "$(frames_matching out.pcapng 'frame.comment contains "rx_prio3_pause on mlx5_0:1 rose by 2"')" 100
}

test_pcap_warns_that_it_loses_the_marks() {
    rdmadump -qr "$SAMPLES/write_loss.pcap" -w windows.pcapng --trigger nak --before 5 --after 5
    expect_contains "$(rdmadump -qr windows.pcapng -w out.pcap --format pcap 2>&1)" 'now look like loss'
    expect_equal "$(rdmadump -qr "$SAMPLES/write_loss.pcap" -w out.pcap --format pcap 2>&1)" ''
}

test_says_when_the_past_did_not_fit() {
    mkcapture generate --packets 3000 --snap 0 in.pcap >/dev/null
    mergecap -aw both.pcapng in.pcap "$SAMPLES/write_loss.pcap"
    rdmadump -r both.pcapng -w out.pcapng -s 0 -B 1024 --trigger nak --before 2000 2>log
    expect_contains "$(<log)" 'raise -B'
}

run_tests "$@"
