#!/usr/bin/env bash
# Hosts that differ from the usual one.
# shellcheck source=tests/rdmadump/common.sh
source "$(dirname "$0")/common.sh"

promiscuity() { ip -d -j link show eth0 | jq '.[0].promiscuity'; }

test_a_containers_eth0_is_not_the_ports() {
    went_inside -rn && return
    ip link add eth0 mtu 1400 type veth peer name other
    export SIMNIC_HOST=container SIMNIC_NETDEV=eth0 SIMNIC_FRAME=4154 SIMNIC_PACKETS=2500 SIMNIC_NAK_EVERY=1000
    local preload=$netlink
    expect_equal "$(LD_PRELOAD=$netlink rdmadump -D)" 'mlx5_0:1 (100 Gb/s, up): can capture'
    start -w out.pcapng -s 0
    expect_equal "$(promiscuity)" 0
    wait_until all_offered
    stop
    expect_json stats.json '.written == 2500 and .dropped == 0'
    rdmascope --json out.pcapng >report.json
    expect_json report.json '.capture.adapter_counters["mlx5_0:1"].packet_seq_err == 2'
    expect_contains "$(LD_PRELOAD=$netlink refusal 1 -w out.pcapng --mirror)" 'another network namespace'
    # On the host, the same name is the port's.
    SIMNIC_HOST=usual start -w out.pcapng
    expect_equal "$(promiscuity)" 1
    stop
}

test_buffers_hold_the_longest_roce_packet_whatever_the_mtu() {
    SIMNIC_MTU=1500 SIMNIC_FRAME=4154 SIMNIC_PACKETS=100 record -w out.pcapng -s 0
    expect_json stats.json '.written == 100 and .drops.oversize == 0'
}

test_large_pages_still_give_hardware_timestamps() {
    local began=$EPOCHSECONDS first
    # A frame takes 8.848 us. Times from the polling thread would come in bunches.
    SIMNIC_HOST=64k-pages SIMNIC_DRIFT_PPM=-80 SIMNIC_PACKETS=20000 record -w out.pcapng
    fields out.pcapng frame frame.time_delta frame.time_epoch >table
    expect_equal "$(awk 'NR > 1 && $1 > 8.82e-6 && $1 < 8.88e-6' table | wc -l)" 19999 'gaps at the pace of the link'
    first=$(head -n 1 table | cut -f2)
    ((began <= ${first%.*} && ${first%.*} <= EPOCHSECONDS)) || fail "the first packet's time is $first"
    expect_contains "$(SIMNIC_HOST=64k-pages rdmadump --doctor -B 1024 -w -)" 'Its clock cannot be read'
    SIMNIC_CLOCK=real-time SIMNIC_PACKETS=1 record -w out.pcapng
    expect_contains "$(<log)" 'Times come from the host'
}

test_a_switchdev_adapter_is_listed_once_and_points_to_its_functions() {
    export SIMNIC_HOST=switchdev
    local name
    rdmadump -D >list
    expect_equal "$(cut -d. -f1 list)" 'mlx5_0:4 (simnic0, 100 Gb/s, up): cannot capture'
    expect_equal "$(rdmadump --extcap-interfaces | matching -c mlx5_0)" 1
    for name in mlx5_0 mlx5_0:2; do
        expect_contains "$(refusal 1 -i "$name" -w out.pcapng)" 'the virtual function that has the traffic: mlx5_2, mlx5_3, mlx5_4.'
    done
    # The counters are the device's.
    expect_lacks "$(expect_status 1 rdmadump --doctor -B 1024 -w - --trigger counter:out_of_buffer)" 'has a counter'
}

overflow_the_ring() {
    SIMNIC_GBPS=5 SIMNIC_PACKETS=600000 start -w out.pcapng --trigger counter:out_of_buffer
    freeze
    wait_until all_offered
    stop
    expect_json stats.json '.drops.adapter_ring > 0'
    rdmascope --json out.pcapng >report.json
}

test_our_own_drops_are_not_the_ports_errors() {
    preload=$netlink overflow_the_ring
    expect_json stats.json '.triggers == 0 and .dropped_is_upper_bound == false'
    expect_json report.json '.capture | .adapter_counters["mlx5_0:1"].out_of_buffer == 0 and .counters_include_own_drops == false'
    # Another program's still fire.
    SIMNIC_GBPS=0.05 SIMNIC_RISING_COUNTERS=out_of_buffer LD_PRELOAD=$netlink \
        rdmadump -qB 4096 -w out.pcapng --trigger counter:out_of_buffer --after 0 --max-triggers 1 --stats stats.json
    expect_json stats.json '.triggers == 1 and .dropped == 0'
}

test_without_a_counter_of_our_own_the_row_is_labelled() {
    overflow_the_ring
    expect_contains "$(<log)" "also counts this capture's own drops"
    expect_json report.json '.capture.counters_include_own_drops'
    expect_contains "$(rdmascope out.pcapng)" "out_of_buffer (with this capture's own drops)"
}

test_a_bond_has_its_members_counters() {
    mkdir members
    echo rx_discards_phy 5 rx_prio3_pause 1 | tee members/member0 >members/member1
    SIMNIC_HOST=bond SIMNIC_NETDEV=bond0 SIMNIC_ETHTOOL=members SIMNIC_PACKETS=10 preload=$driver:$netlink start -w out.pcapng
    expect_contains "$(<log)" '(bond0, '
    echo rx_discards_phy 7 rx_prio3_pause 11 | tee new0 >new1
    mv new0 members/member0
    mv new1 members/member1
    stop
    expect_json stats.json '.port_discards == 4'
    rdmascope --json out.pcapng >report.json
    expect_json report.json '.capture.adapter_counters["mlx5_0:1"].rx_prio3_pause == 20'
}

test_a_driver_without_flows_gets_its_own_advice() {
    export SIMNIC_HOST=no-flows
    local message
    message=$(SIMNIC_PROFILE=mlx4-ib refusal 1 -w out.pcapng)
    expect_contains "$message" log_num_mgm_entry_size=-1
    expect_lacks "$message" firmware
    expect_contains "$(SIMNIC_PROFILE=bnxt_re refusal 1 -w out.pcapng)" 'rdma-core 60'
}

test_no_locked_memory_is_not_blamed_on_net_raw() {
    local message
    unshare -r true || skip 'no user namespace'
    message=$(SIMNIC_PRIVILEGES=1 expect_status 1 prlimit --memlock=0 unshare -r setpriv --bounding-set -ipc_lock \
        rdmadump -B 1024 -w out.pcapng 2>&1)
    expect_contains "$message" 'ulimit -l'
    expect_lacks "$message" CAP_NET_RAW
}

run_tests "$@"
