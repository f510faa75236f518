#!/usr/bin/env bash
# The real Wireshark window on the software adapter. Screenshots stay in build/screenshots.
# shellcheck source=desktop.sh
. "$(dirname "$0")/desktop.sh"

capture_live() { # option...
    start_desktop
    LD_LIBRARY_PATH=$BUILD/simnic start_wireshark 'Capturing from RDMA mlx5_0' -k -i rdma-mlx5_0-1 "$@"
}

copy_received() { copy_text 400 108; }
copy_dropped() { copy_text 900 108; }

stop_and_quit() {
    click 54 41
    wait_until eval '! has_focus Capturing'
    is_back || { screenshot failure && fail "the capture ended with a message"; }
    quit_wireshark
}

# A table shows the frames that Wireshark had when it was opened, or at the last Apply.
copy_fresh_table() { click -52 -55 && sleep 0.3 && copy_table; }

test_live_capture_with_the_tables_and_the_expert_dialog() {
    SIMNIC_REPLAY=$SAMPLES/write_loss.pcap capture_live
    expect_copied '^265$' copy_received
    expect_copied '^0$' copy_dropped
    screenshot live

    open_statistics 'RDMA Connections'
    expect_copied '192.0.2.1 +0x00002d +192.0.2.2 +0x000043 +41 +3 .* 244 .*rdma.stream == 0' copy_fresh_table
    screenshot connections
    close_dialog

    open_statistics 'RDMA Findings'
    expect_copied 'warning: network_loss \(likely\)' copy_table
    screenshot findings
    close_dialog

    xdotool key alt+a Up Return
    wait_until has_focus 'Expert Information'
    expect_copied '^(Sequence NAK|Lost after the capture point)$' copy_cell 300 42
    screenshot expert
    close_dialog
    stop_and_quit
}

test_trigger_now() {
    SIMNIC_GBPS=0.01 SIMNIC_CONNECTIONS=1 capture_live -oextcap.rdma_mlx5_0_1.{trigger:signal,before:100,after:100}
    expect_copied '^[1-9][0-9,]{3,}$' copy_received
    open_statistics 'RDMA Findings'
    expect_copied 'no RDMA in this capture' copy_table
    local dialog
    dialog=$(xdotool getactivewindow)

    activate "$main_window"
    click -144 108
    activate "$dialog"
    # The recorder's summary comes only when it stops.
    expect_copied 'Not judged: this is a flight recording' copy_fresh_table
    screenshot trigger
    close_dialog
    stop_and_quit
}

test_warning_when_wireshark_cannot_keep_up() {
    SIMNIC_GBPS=10 SIMNIC_PACKETS=200000 SIMNIC_DELAY_MS=1000 capture_live -o extcap.rdma_mlx5_0_1.buffersize:1024
    wait_until is_away
    expect_copied 'cannot keep up.*trigger mode' copy_text 200 20
    screenshot warning
    close_dialog
    expect_copied '[1-9][0-9]*,[0-9]{3}' copy_dropped
    stop_and_quit
}

test_conversation_filter_and_graphs() {
    start_desktop
    start_wireshark sender_stall.pcap -r "$SAMPLES/sender_stall.pcap" -Y 'rdma.stream == 2 && rdma.len > 0'
    expect_copied RRoCE copy_cell 300 200
    # Ours is the last entry of the eighth submenu from the bottom.
    xdotool key Menu key --repeat 8 --delay 100 Up key --delay 200 Right Up Return
    expect_copied '^rdma.stream == 2$' copy_text 400 76
    screenshot conversation

    xdotool key alt+s i
    wait_until has_focus 'I/O Graphs'
    sleep 1
    screenshot graphs
    close_dialog
    quit_wireshark
}

copy_filter() { copy_text 400 76; }
copy_graphs() { click -335 -24; }

# Ticks or unticks it. A busy dialog can miss keys, so this succeeds only if it finds nothing left to do.
set_graph() { # row name on|off
    local state=off
    if copies "\"$2" copy_graphs; then state=on; fi
    [[ $state != "$3" ]] || return 0
    click 70 -112
    xdotool key ctrl+Home
    (($1 == 0)) || xdotool key --repeat "$1" --delay 100 Down
    xdotool key space sleep 0.3
    return 1
}

test_from_a_finding_to_its_packet_its_conversation_and_its_graph() {
    local interval_box flow_graph_entry
    case $(wireshark_series) in
        4.0) interval_box=400 flow_graph_entry=20 ;;
        4.4) interval_box=440 flow_graph_entry=20 ;;
        *) interval_box=594 flow_graph_entry=21 ;;
    esac
    start_desktop
    start_wireshark write_loss.pcap -r "$SAMPLES/write_loss.pcap"
    expect_copied ARP copy_cell 40 182

    click 600 137
    xdotool sleep 0.5 key Down Return
    expect_copied '^frame.number in \{21, 38, 99, 113, 184, 197\}$' copy_filter
    # The first of them is selected. Its details end with the protocol RDMA.
    click 300 520
    xdotool key End shift+Right
    expect_copied 'RDMA Analysis.*PSN: 1048585' xdotool key ctrl+alt+shift+a
    expect_contains "$(<clipboard.txt)" 'Suspect: the path between the capture point and 192.0.2.2'
    screenshot finding

    open_statistics Conversations 3
    click 400 65
    screenshot conversations
    # Apply as Filter > Selected > both ways.
    xdotool click 3 sleep 0.5 key --delay 200 Down Right Right Return
    close_dialog
    expect_copied '^ip.addr==192.0.2.1 && rdma.qp==45 && ip.addr==192.0.2.2 && rdma.qp==67$' copy_filter

    open_statistics 'I/O Graphs' 6
    expect_copied 'Goodput.*Filtered packets' copy_graphs
    wait_until set_graph 0 Goodput off
    wait_until set_graph 1 Resent off
    wait_until set_graph 3 'Sequence: sent' on
    wait_until set_graph 4 'Sequence: resent' on
    wait_until set_graph 5 'Sequence: answered' on
    # Interval: 1 ms.
    click $interval_box -54
    xdotool sleep 0.5 key --repeat 9 Up key Return
    expect_copied '^4\.25[0-9],' copy_graphs
    screenshot sequence
    # Columns: time, CNPs, sent, resent, answered. The sender went back three times.
    expect_equal "$(awk -F, 'NR > 1 { if ($3 > sent) sent = $3; if ($5 > answered) answered = $5
        if ($4 > 0) { rounds += $1 - last > 0.05; last = $1 } } END { print sent, answered, rounds }' clipboard.txt)" '159 159 3'
    close_dialog

    open_statistics 'Flow ·' $flow_graph_entry
    click 740 -54
    xdotool sleep 0.5 key r Return sleep 1
    # One of the first arrows, which are frames 12 and on.
    click 700 130
    screenshot ladder
    close_dialog
    expect_copied '^Frame 1[2-9]:' eval 'click 300 520 && xdotool key ctrl+alt+shift+a'
    quit_wireshark
}

test_follow_and_endpoints() {
    start_desktop
    start_wireshark write_loss.pcap -r "$SAMPLES/write_loss.pcap" -g 21
    expect_copied '^Frame 21:' eval 'click 300 520 && xdotool key ctrl+alt+shift+a'
    # Wireshark 4.0's menu has no room for a plugin.
    if [[ $(wireshark_series) != 4.0 ]]; then
        xdotool mousemove 1390 5 key --delay 200 alt+a Up Up Up Right Return
        wait_until has_focus 'Follow RDMA Stream'
        sleep 1
        screenshot follow
        close_dialog
        expect_copied '^rdma.stream (==|eq) 0$' copy_filter
    fi

    open_statistics Endpoints 4
    click 270 65
    screenshot endpoints
    # Apply as Filter > Selected.
    xdotool click 3 sleep 0.5 key --delay 200 Down Right Return
    close_dialog
    expect_copied '^ip.addr==192.0.2.1 && rdma.qp==45$' copy_filter
    quit_wireshark
}

run_tests "$@"
