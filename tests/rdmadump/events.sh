#!/usr/bin/env bash
# --events and --metrics.
# shellcheck source=tests/rdmadump/common.sh
source "$(dirname "$0")/common.sh"

nak='infiniband.aeth.syndrome.opcode == 3'

expect_events() { # jq-condition on all of them
    jq -s . events >events.json
    expect_json events.json "$1"
}

# Each names a file that has a NAK of that time.
expect_events_in_their_files() {
    local time file
    while read -r time file; do
        expect_contains "$(fields "$file" "$nak" frame.time_epoch | tr -d .)" "$time"
    done < <(sed -E 's/.*"file":"([^"]*)".*"time_ns":([0-9]+).*/\2 \1/' events)
}

test_each_fault_is_told_while_the_capture_runs() {
    SIMNIC_PACKETS=7500 SIMNIC_NAK_EVERY=1000 SIMNIC_CONNECTIONS=1 \
        start -w out.pcapng -C 0.02 --trigger fault --before 100 --after 10 --events events
    wait_until has_lines events 7
    expect_equal "$(matching -c 'warning network_loss: A request from 192.0.2.1 QP 0x100 .* See out.pcapng' log)" 7
    expect_events 'length == 7 and (map(.file) | unique | length) > 2 and all(.kind == "network_loss" and .count == 1
        and .severity == "warning" and .a.address == "192.0.2.1" and .a.qpn == 256 and .b.qpn == 32768
        and (.time | sub("\\.[0-9]+"; "") | fromdate) == (.time_ns / 1e9 | floor))'
    stop
    expect_events_in_their_files
}

test_a_plain_capture_names_its_files_too() {
    SIMNIC_PACKETS=3500 SIMNIC_NAK_EVERY=1000 record -w out.pcapng -C 0.05 --events events
    expect_events 'length == 3 and (map(.file) | unique | length) == 3'
    expect_events_in_their_files
    expect_exact_accounts out.pcapng*
}

test_a_fault_outside_the_windows_names_no_file() {
    SIMNIC_PACKETS=1500 SIMNIC_NAK_EVERY=1000 record -w out.pcapng --trigger rnr --events events
    expect_events 'length == 1 and .[0].file == null'
}

test_triggers_are_logged_without_events_too() {
    SIMNIC_PACKETS=1500 SIMNIC_NAK_EVERY=1000 start -w out.pcapng --trigger fault
    wait_until grep -q 'warning network_loss' log
    kill -USR1 "$capture"
    wait_until grep -q 'SIGUSR1. See out.pcapng' log
    stop
}

test_a_storm_is_summarised_and_counted_in_full() {
    SIMNIC_PACKETS=30000 SIMNIC_NAK_EVERY=101 SIMNIC_GBPS=0.2 record --events events --metrics m.prom
    local naks
    naks=$(jq .naks adapter.json)
    ((naks > 250)) || fail "only $naks NAKs"
    expect_events "(map(.count) | add) == $naks and length < 30 and all(.file == null)
        and any(.summary | test(\"such faults in .* or more connections\"))"
    expect_equal "$(metric m.prom rdma_faults_total network_loss)" "$naks"
    expect_json stats.json '.received == 30000 and .omitted == 30000 and .written == 0 and .files == 0'
}

test_events_agree_with_the_verdict_on_every_sample() {
    local sample
    for sample in "$SAMPLES"/*.pcap; do
        rdmadump -qr "$sample" --events - >events
        rdmascope --json "$sample" >report.json
        expect_equal "$(jq -s 'length > 0' events)" "$(jq 'any(.verdict[]; .severity != "info")' report.json)" "$sample"
        expect_events "[.[] | select(.a) | [.a.address, .b.address] | sort] -
            $(jq -c '[.connections[] | [.a.address, .b.address] | sort]' report.json) == []"
    done
    rdmadump -qr "$SAMPLES/remote_access_err.pcap" --events - >events
    expect_events 'map([.kind, .severity, .a.address]) == [["remote_error", "error", "192.0.2.1"]]'
}

test_a_long_file_loses_no_event() {
    mkcapture generate --packets 300000 --loss 0.02 quick.pcap >/dev/null
    editcap -S -0.05 quick.pcap long.pcap
    rdmadump -qr long.pcap --events events --metrics m.prom
    expect_events "(map(.count) | add) == $(metric m.prom rdma_faults_total | jq -s add) and length > 200"
}

test_metrics_agree_with_the_report() {
    local sample
    for sample in write_loss nvme_slow_and_full; do
        rdmadump -qr "$SAMPLES/$sample.pcap" --metrics m.prom
        rdmascope --json "$SAMPLES/$sample.pcap" >report.json
        expect_json report.json ".capture.rdma_packets == $(metric m.prom rdma_packets_total)
            and ([.connections[] | .a.bytes + .b.bytes] | add) == $(metric m.prom rdma_payload_bytes_total)
            and .totals.retransmission == $(metric m.prom rdma_flagged_packets_total '"retransmission"')
            and ([.connections[].ack_latency_ns.samples] | add) == $(metric m.prom rdma_ack_latency_seconds_count)
            and (([.connections[].time_lost_ns] | add) / 1e9 - $(metric m.prom rdma_time_lost_seconds_total) | fabs) < 1e-6"
    done
    expect_json report.json ".storage[] | select(.operation == \"write\") |
        .latency_ns.samples == $(metric m.prom rdma_command_latency_seconds_count '"write"')
        and .errors == $(metric m.prom rdma_command_errors_total '"write"')"
    # Four reads took 0.6 s.
    expect_equal "$(($(metric m.prom rdma_command_latency_seconds_bucket '"read",le="1.073741824"') -
        $(metric m.prom rdma_command_latency_seconds_bucket '"read",le="0.536870912"')))" 4
}

has_metric() { (($(metric m.prom "$1") >= $2)); } # name least

test_counters_never_fall_while_connections_come_and_go() {
    umask 077
    SIMNIC_GBPS=0.2 SIMNIC_LIFETIME=1 SIMNIC_QP_NUMBERS=64 SIMNIC_NAK_EVERY=5000 start --metrics m.prom
    expect_equal "$(stat -c %a m.prom)" 644
    local packets
    for packets in 1 50000 100000; do
        wait_until has_metric rdma_packets_total "$packets"
        cp m.prom "at$packets"
    done
    stop
    expect_equal "$(awk '/^rdma.*(_total|_bucket|_sum|_count){/ { if ($2 < last[$1]) print; last[$1] = $2 }' \
        at1 at50000 at100000 m.prom)" '' 'series that fell'
    expect_equal "$(cut -d' ' -f1 at1)" "$(cut -d' ' -f1 m.prom)" 'the series'
    # Closed connections count too: every 65th frame is an ACK.
    expect_json stats.json ".received / 65 * 0.8 < $(metric m.prom rdma_ack_latency_seconds_count)"
    expect_equal "$(metric at1 rdma_capture_running) $(metric m.prom rdma_capture_running)" '1 0'
}

test_metrics_have_the_drops_or_say_unknown() {
    SIMNIC_GBPS=5 SIMNIC_PACKETS=600000 start --metrics m.prom
    freeze
    wait_until all_offered
    stop
    expect_json adapter.json ".out_of_buffer > 0 and .out_of_buffer == $(metric m.prom rdma_capture_dropped_packets_total adapter_ring)"
    SIMNIC_PROFILE=mlx4-ib SIMNIC_PACKETS=10 record --metrics m.prom
    expect_equal "$(metric m.prom rdma_capture_drops_known)/$(metric m.prom rdma_capture_dropped_packets_total adapter_ring)" 0/
}

test_several_ports_and_a_selection_are_watched_too() {
    SIMNIC_DEVICES=2 SIMNIC_PACKETS=2500 SIMNIC_NAK_EVERY=1000 record -i mlx5_0,mlx5_1 -w out.pcapng --events events --metrics m.prom
    expect_events 'map(.a.address) | sort == ["192.0.2.1", "192.0.2.1", "192.0.2.3", "192.0.2.3"]'
    expect_equal "$(metric m.prom rdma_packets_total) $(packets_in out.pcapng)" '5000 5000'
    rdmadump -qr out.pcapng --host 192.0.2.3 --events - >events
    expect_events 'map(.a.address) == ["192.0.2.3", "192.0.2.3"]'
}

test_link_changes_are_events_and_stand_in_the_file() {
    SIMNIC_PACKETS=2000 SIMNIC_FLAP_AT=1000 start -w out.pcapng --events events --metrics m.prom
    wait_until has_lines events 2
    stop
    expect_events 'map(.kind) == ["link_down", "link_up"]'
    expect_equal "$(metric m.prom rdma_link_downs_total) $(metric m.prom rdma_link_up)" '1 1'
    rdmascope --json out.pcapng >report.json
    expect_json report.json '.capture.ports[0].link_changes | map(.up) == [false, true]'
    expect_contains "$(rdmascope out.pcapng)" 'The link of mlx5_0:1 was down from'
    expect_contains "$(tshark -qr out.pcapng -z rdma,findings)" 'The link of mlx5_0:1 was down from'
}

test_events_are_appended_and_follow_logrotate() {
    echo '{}' >events
    SIMNIC_GBPS=0.05 SIMNIC_NAK_EVERY=2000 start --events events
    wait_until has_lines events 2
    mv events events.1
    wait_until has_lines events 1
    stop
    expect_equal "$(head -n 1 events.1)" '{}'
}

test_a_reader_of_events_may_leave() {
    SIMNIC_GBPS=0.05 SIMNIC_NAK_EVERY=2000 rdmadump -qB 1024 --events - | head -n 1 >events
    expect_events 'length == 1'
}

test_watching_opens_no_listening_socket() {
    SIMNIC_PACKETS=0 start --events events --metrics m.prom
    expect_equal "$(ss -Hlptux | matching "pid=$capture,")" ''
    stop
}

test_mistakes_with_events_and_metrics() {
    echo precious >out.pcapng
    expect_contains "$(refusal 2 -w - --events -)" 'cannot share standard output'
    expect_contains "$(refusal 2 --metrics -)" 'needs a file'
    expect_contains "$(refusal 2 --metrics m -s 60)" 'need the transport headers'
    expect_contains "$(refusal 1 -w out.pcapng --metrics ./out.pcapng)" 'names a capture file'
    expect_contains "$(refusal 1 -w out.pcapng --metrics same --events same)" 'a file of their own'
    expect_contains "$(refusal 1 -w out.pcapng --metrics /dev/null)" 'not a pipe or a device'
    expect_contains "$(refusal 1 -w out.pcapng --events nowhere/events)" 'No such file'
    expect_contains "$(refusal 1 -r "$SAMPLES/write_loss.pcap" --events /dev/full)" 'some events could not be written'
    expect_equal "$(<out.pcapng)" precious
}

run_tests "$@"
