#!/usr/bin/env bash
# Setting a capture up on each kind of adapter, and what it then records.
# shellcheck source=tests/rdmadump/common.sh
source "$(dirname "$0")/common.sh"

test_keeps_headers_with_true_lengths_and_hardware_times() {
    local began=$EPOCHSECONDS
    SIMNIC_PACKETS=1000 SIMNIC_GBPS=100 record -i mlx5_0 -w out.pcapng
    expect_json stats.json '.received == 1000 and .written == 1000 and .dropped == 0 and .error == null'
    expect_json stats.json '.port_discards == null'
    fields out.pcapng infiniband.bth frame.cap_len frame.len frame.time_delta frame.time_epoch _ws.col.Info >table
    expect_equal "$(cut -f1,2 table | sort -u | xargs)" '54 1082 62 62' 'captured and true lengths'
    expect_lacks "$(<table)" Malformed
    # A frame takes 88.48 ns. Times from the polling thread would come in bunches.
    expect_equal "$(awk 'NR > 1 && $3 > 70e-9 && $3 < 110e-9' table | wc -l)" 999 'gaps at the pace of the link'
    local first
    first=$(head -n 1 table | cut -f4)
    ((began <= ${first%.*} && ${first%.*} <= EPOCHSECONDS)) || fail "the first packet's time is $first"
}

test_snap_length() {
    SIMNIC_PACKETS=10 record -w some.pcapng -s 100
    expect_equal "$(fields some.pcapng frame frame.cap_len | sort -u)" 100
    SIMNIC_PACKETS=10 SIMNIC_FRAME=4154 record -w all.pcapng -s 0
    expect_equal "$(fields all.pcapng '!rdma.analysis.bad_icrc' frame.cap_len | uniq -c | xargs)" '10 4154'
}

test_management_packets_stay_whole() {
    local sample=$SAMPLES/rping_cm.pcap
    editcap -S -0.00001 "$sample" quick.pcap
    SIMNIC_REPLAY=quick.pcap record -w out.pcapng
    local whole='infiniband.bth.destqp == 1 && frame.len == frame.cap_len' expected
    expected=$(frames_matching "$sample" "$whole")
    [[ -n $expected ]] || fail 'the sample has no management packet'
    expect_equal "$(frames_matching out.pcapng "$whole")" "$expected"
}

test_lists_ports_and_says_why_one_cannot_capture() {
    expect_equal "$(rdmadump -D)" 'mlx5_0:1 (simnic0, 100 Gb/s, up): can capture'
    expect_contains "$(SIMNIC_PROFILE=no-sniffer rdmadump -D)" 'cannot capture. irdma has no sniffer flow'
    expect_contains "$(SIMNIC_PROFILE=efa rdmadump -D)" 'cannot capture. efa has no sniffer flow'
    expect_contains "$(SIMNIC_DEVICES=my_siw rdmadump -D)" 'siw has no sniffer flow, but its RDMA traffic crosses simnic0'
    expect_contains "$(SIMNIC_FAIL=get_device_list:ENOSYS rdmadump -D)" 'load ib_uverbs'
}

test_lesser_adapters_get_a_lesser_queue() {
    local case
    while IFS='|' read -ra case; do
        (
            export "${case[0]?}" SIMNIC_PACKETS=500
            record -w out.pcapng
        )
        expect_json stats.json '.written == 500'
        expect_contains "$(capinfos out.pcapng)" "${case[1]}"
    done <<'END'
SIMNIC_PROFILE=bnxt_re|16384 buffers, software timestamps
SIMNIC_CLOCK=real-time|32768 buffers, software timestamps
SIMNIC_FAIL=query_rt_values:EOPNOTSUPP|set by the least delay
SIMNIC_FAIL=create_cq_ex:EOPNOTSUPP|software timestamps
SIMNIC_FAIL=reg_mr:ENOMEM:2|8192 buffers, hardware timestamps
SIMNIC_MAX_WR=5000|4096 buffers, hardware timestamps
SIMNIC_NO_NULL_MR=1|32768 buffers, hardware timestamps
END
}

test_connectx3_infiniband_is_written_as_erf() {
    SIMNIC_PROFILE=mlx4-ib SIMNIC_PACKETS=200 record -i mlx4_0 -w out.pcapng
    expect_equal "$(count_matching out.pcapng 'erf && infiniband.lrh && infiniband.bth && !_ws.malformed')" 200
}

test_each_failure_is_one_line_with_its_remedy() {
    local case message
    echo precious >out.pcapng
    while IFS='|' read -ra case; do
        message=$(export "${case[0]?}" && refusal 1 -w out.pcapng)
        expect_equal "$(wc -l <<<"$message")" 1 "lines in: $message"
        expect_contains "$message" "${case[1]}"
        expect_contains "$message" "${case[2]}"
    done <<'END'
SIMNIC_FAIL=get_device_list:ENOSYS|no RDMA device|ib_uverbs
SIMNIC_FAIL=open_device:EACCES|Cannot open the device: Permission denied|/dev/infiniband
SIMNIC_FAIL=create_qp:EPERM|mlx5_0:1: cannot create the queue pair: Operation not permitted|setcap
SIMNIC_FAIL=create_qp:EINVAL|mlx5_0:1: cannot create the queue pair: Invalid argument|dmesg
SIMNIC_FAIL=create_cq:ENOMEM|mlx5_0:1: cannot create the completion queue|ulimit -l
SIMNIC_FAIL=reg_mr:ENOMEM|mlx5_0:1: cannot register the receive buffers|ulimit -l
SIMNIC_FAIL=create_flow:EPERM|mlx5_0:1: cannot create the sniffer flow|CAP_NET_RAW
SIMNIC_FAIL=create_flow:EOPNOTSUPP|mlx5_0:1: cannot create the sniffer flow|mirror port
SIMNIC_FAIL=create_flow:EINVAL|mlx5_0:1: cannot create the sniffer flow|port number
SIMNIC_FAIL=create_flow:ENOMEM|mlx5_0:1: cannot create the sniffer flow|dmesg
SIMNIC_FAIL=create_flow:EBUSY|mlx5_0:1: cannot create the sniffer flow|stop the other capture
SIMNIC_PROFILE=mlx5-ib|mlx5_0:1: cannot capture|ibdump
SIMNIC_PROFILE=no-sniffer|irdma0:1: cannot capture|mirror port
END
    expect_equal "$(<out.pcapng)" precious 'the earlier file'
}

test_soft_roce_falls_back_to_its_netdev() {
    went_inside -rn && return
    ip link set lo up
    SIMNIC_DEVICES=rxe0 SIMNIC_NETDEV=lo start -i rxe0 -w out.pcapng -c 1 udp port 4791
    echo hello >/dev/udp/127.0.0.1/4791
    wait "$capture"
    expect_contains "$(<log)" 'rxe has no sniffer flow, but its RDMA traffic crosses lo'
    expect_equal "$(packets_in out.pcapng)" 1
}

test_several_ports_are_merged_by_time() {
    SIMNIC_DEVICES=2 SIMNIC_PACKETS=1000 SIMNIC_GBPS=0.1 record -i mlx5_0 -i mlx5_1:1 -w out.pcapng
    expect_json stats.json '[.interfaces[] | .name, .received] == ["mlx5_0:1", 1000, "mlx5_1:1", 1000]'
    expect_equal "$(fields out.pcapng 'infiniband.bth.opcode != 17' frame.interface_name ip.src | sort -u | xargs)" \
        'mlx5_0:1 192.0.2.1 mlx5_1:1 192.0.2.3'
    expect_equal "$(capinfos -Tro out.pcapng | cut -f2)" True 'strict time order'
    expect_contains "$(refusal 1 -i mlx5_0,mlx5_0:1 -w out.pcapng)" 'named twice'
}

test_warns_of_a_bond_and_of_a_link_that_is_down() {
    SIMNIC_DEVICES=mlx5_bond_0 SIMNIC_LINK_DOWN=1 rdmadump -qB 1024 -w out.pcapng --duration 0.01 2>log
    expect_contains "$(<log)" 'this is a bond'
    expect_contains "$(<log)" 'the link is down'
}

test_host_name_and_adapter_counters_are_in_the_file() {
    SIMNIC_PACKETS=3500 SIMNIC_NAK_EVERY=1000 record -w '{host}.pcapng'
    expect_contains "$(capinfos -k "$(uname -n).pcapng")" "Host: $(uname -n)"
    local counts
    mapfile -t counts < <(grep -aoP 'packet_seq_err=\K\d+' "$(uname -n).pcapng")
    expect_equal "${#counts[@]}" 2 'lists of counters'
    expect_json adapter.json ".naks > 0 and .naks == ${counts[1]} - ${counts[0]}"
}

test_what_the_port_itself_discards_is_told_and_saved() {
    driver_counts rx_discards_phy 5 rx_oversize_pkts_phy 1 rx_prio3_pause 7 rx0_packets 10
    LD_PRELOAD=$driver SIMNIC_PACKETS=10 start -w out.pcapng
    driver_counts rx_discards_phy 5 rx_oversize_pkts_phy 41 rx_prio3_pause 9 rx0_packets 20
    stop
    expect_contains "$(<log)" 'discards packets (rx_oversize_pkts_phy), which no capture can see. They are longer than the MTU'
    expect_lacks "$(<log)" rx_discards_phy
    expect_json stats.json '.port_discards == 40 and .dropped == 0'
    rdmascope --json out.pcapng >report.json
    expect_json report.json '.capture.adapter_counters["mlx5_0:1"] |
        .rx_oversize_pkts_phy == 40 and .rx_prio3_pause == 2 and .rx0_packets == null and .out_of_buffer == 0'
}

test_an_idle_capture_sleeps() {
    SIMNIC_PACKETS=0 start -w out.pcapng
    ticks() { awk '{ print $14 + $15 }' "/proc/$capture/stat"; }
    local before
    before=$(ticks)
    sleep 1
    (($(ticks) - before < $(getconf CLK_TCK) / 5)) || fail 'it took a fifth of a core or more'
    stop
    expect_equal "$(packets_in out.pcapng)" 0
}

run_tests "$@"
