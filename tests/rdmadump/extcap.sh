#!/usr/bin/env bash
# rdmadump as an extcap: under real tshark, and with the pipes that the GUI gives it.
# shellcheck source=tests/rdmadump/common.sh
source "$(dirname "$0")/common.sh"

interface=rdma-mlx5_0-1

# Each line is: nak_seq, retransmission, malformed.
tally() {
    tshark -n "$@" -T fields -e rdma.analysis.nak_seq -e rdma.analysis.retransmission -e _ws.col.Info 2>log |
        awk -F'\t' '{ naks += $1 != ""; resent += $2 != ""; bad += /Malformed/ } END { print naks, resent, bad, NR }'
}

# Starts a capture as the GUI does. What it sends to the toolbar collects in the file `toolbar`.
start_as_gui() { # option...
    mkfifo pipe to_extcap from_extcap
    cat from_extcap >toolbar &
    rdmadump --capture --extcap-interface $interface --fifo pipe --extcap-control-in to_extcap \
        --extcap-control-out from_extcap --an-option-of-the-future "$@" 2>log &
    capture=$!
    exec {controls}<>to_extcap
    printf 'T\0\0\2\0\0' >&"$controls" # Initialized.
}

toolbar_shows() { grep -qaP "$1" toolbar; }

test_tshark_lists_the_interfaces() {
    local listed
    listed=$(tshark -D)
    expect_contains "$listed" "$interface (RDMA mlx5_0:1 (simnic0, 100 Gbps, up))"
    expect_contains "$listed" 'rdma-replay ('
    expect_contains "$(tshark -i $interface -L)" EN10MB
    expect_contains "$(SIMNIC_PROFILE=mlx4-ib rdmadump --extcap-dlts --extcap-interface rdma-mlx4_0-1)" '{number=197}'
}

test_tshark_analyses_a_live_capture() {
    local sample=$SAMPLES/write_loss.pcap count
    count=$(packets_in "$sample")
    # Without the seconds of silence before the transfer.
    editcap -r "$sample" quick.pcap "3-$count"
    expect_equal "$(SIMNIC_REPLAY=$PWD/quick.pcap tally -i $interface -c $((count - 2)))" "3 41 0 $((count - 2))"
    expect_lacks "$(<log)" rdmadump
}

test_tshark_replays_a_file_through_a_filter() {
    expect_equal "$(tally -i rdma-replay -o "extcap.rdma_replay.file:$SAMPLES/write_loss.pcap" -f 'udp port 4791')" '3 41 0 244'
}

test_tshark_in_trigger_mode() {
    local option=extcap.${interface//-/_}
    expect_equal "$(SIMNIC_PACKETS=10000 SIMNIC_NAK_EVERY=1000 tally -i $interface -o "$option.trigger:nak" \
        -o "$option.before:200" -o "$option.after:49" -o "$option.maxtriggers:2")" '2 8 0 500'
}

# A live tshark reads no further than the last packet, so the summary is only in the file that it writes.
test_the_summary_passes_through_tshark() {
    local option=extcap.rdma_replay
    tshark -n -q -z rdma,findings -i rdma-replay -o "$option.file:$SAMPLES/retry_exceeded.pcap" -o "$option.trigger:fault" \
        -o "$option.before:0" -o "$option.after:0" -w saved.pcapng >table.txt 2>log
    expect_contains "$(<table.txt)" 'There may be more'
    expect_contains "$(tshark -n -q -z rdma,findings -r saved.pcapng)" 'error: no_response (proven)'
}

test_tshark_shows_why_a_capture_cannot_start() {
    SIMNIC_FAIL=create_flow:EPERM tshark -i $interface 2>log || true
    expect_contains "$(<log)" 'cannot create the sniffer flow'
    expect_lacks "$(<log)" 'no device named'
    tshark -i rdma-replay 2>log || true
    expect_contains "$(<log)" 'rdma-replay needs a capture file'
}

test_filters_are_checked_for_the_dialog() {
    expect_equal "$(rdmadump --extcap-interface $interface --extcap-capture-filter 'udp port 4791')" ''
    expect_contains "$(rdmadump --extcap-interface $interface --extcap-capture-filter 'udp prot')" 'syntax error'
}

test_every_option_of_the_dialog_has_a_group_and_a_tooltip() {
    rdmadump --extcap-config --extcap-interface $interface | grep '^arg ' >options
    expect_contains "$(<options)" '{call=--trigger}'
    expect_equal "$(matching -vE '\{tooltip=[^}]+\}\{group=[^}]+\}$' options)" ''
}

test_toolbar_counts_and_triggers() {
    SIMNIC_PACKETS=1234 start_as_gui --trigger signal --before 20
    cat pipe >out.pcapng &
    local reader=$!
    wait_until toolbar_shows '\x00\x011,234'
    wait_until toolbar_shows '\x01\x010'
    printf 'T\0\0\2\2\1' >&"$controls" # Trigger now.
    wait_until has_packets out.pcapng 20
    stop
    wait $reader
    accounts out.pcapng >file.json
    expect_json file.json '.statistics_blocks == 1 and .isb_ifdrop == 0'
    expect_equal "$(<log)" '' 'standard error, which Wireshark shows as a failure'
}

test_toolbar_names_trigger_mode_when_wireshark_cannot_keep_up() {
    start_as_gui --buffer-size 1024
    exec {unread}<pipe
    wait_until toolbar_shows 'Wireshark cannot keep up.*trigger mode'
    exec {unread}<&-
    wait "$capture"
}

run_tests "$@"
