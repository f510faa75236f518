#!/usr/bin/env bash
# The netdev source, through rdmadump, on a veth pair.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=namespace.sh
. "$ROOT/tests/netdev/namespace.sh"

sample=$SAMPLES/write_loss.pcap

record() { # rdmadump-argument...
    start_capture rdmadump -B 32768 -w out.pcapng --stats stats.json "$@"
}

# Link header, length on the wire and every byte of each frame.
contents() {
    tcpdump -r - -entxx <"$1" 2>/dev/null | md5sum
}

# tcpdump as root changes its user, which a user namespace does not allow.
tcpdump() {
    if ((IN_OWN_NAMESPACES == 0)); then command tcpdump "$@"; else unshare --user tcpdump "$@"; fi
}

frame_count() {
    capinfos -TrcM "$1" | cut -f 2
}

test_frames_arrive_unchanged_in_both_directions() {
    make_veth_pair
    mkcapture generate --packets 300 --mtu 4096 --snap 0 plain.pcap >/dev/null
    mkcapture rewrite vlan plain.pcap vlan.pcap
    mkcapture rewrite qinq plain.pcap qinq.pcap
    record -i near -s 0
    inject far plain.pcap
    inject far vlan.pcap
    inject far qinq.pcap
    inject near vlan.pcap
    stop_capture
    mergecap -a -F nsecpcap -w sent.pcap plain.pcap vlan.pcap qinq.pcap vlan.pcap
    expect_json stats.json ".written == $(frame_count sent.pcap) and .dropped == 0"
    expect_equal "$(contents out.pcapng)" "$(contents sent.pcap)" "the frames"
}

test_headers_only_gives_the_analysis_of_the_original() {
    make_veth_pair
    local before=$EPOCHREALTIME
    record -i near
    inject far "$sample"
    stop_capture
    rdmascope --json out.pcapng >report.json
    expect_json report.json '.totals.nak_seq == 3 and .totals.retransmission == 41 and .capture.reported_drops == 0'
    expect_equal "$(capinfos -TrdM out.pcapng | cut -f 2)" "$(capinfos -TrdM "$sample" | cut -f 2)" "bytes on the wire"
    (($(stat -c %s out.pcapng) < $(stat -c %s "$sample") / 4)) || fail "payloads were kept"
    capinfos -TraeS out.pcapng | awk -v from="$before" -v to="$EPOCHREALTIME" '{ exit !(from <= $2 && $3 <= to) }' ||
        fail "the timestamps are not those of the capture"
}

test_snap_length_counts_the_vlan_tag() {
    make_veth_pair
    mkcapture generate --packets 50 --snap 0 plain.pcap >/dev/null
    mkcapture rewrite vlan plain.pcap vlan.pcap
    record -i near -s 100 vlan and udp port 4791
    inject far plain.pcap
    inject far vlan.pcap
    stop_capture
    editcap -s 100 vlan.pcap expected.pcap
    expect_equal "$(contents out.pcapng)" "$(contents expected.pcap)" "the frames"
}

# 30,000 whole frames of 4 KiB are twice what the kernel's ring holds.
overflow_the_ring() { # interface
    make_veth_pair
    mkcapture generate --packets 1000 --mtu 4096 --snap 0 load.pcap >/dev/null
    record -i "$1" -s 0 -B 131072
    kill -STOP "$capture"
    inject --count 30000 far load.pcap
    kill -CONT "$capture"
    stop_capture
}

test_written_plus_dropped_is_what_was_sent() {
    overflow_the_ring near
    expect_json stats.json '.drops.adapter_ring > 0 and .written + .dropped == 30000 and (.dropped_is_upper_bound | not)'
    rdmascope --json out.pcapng >report.json
    expect_json report.json '.capture.packets + .capture.reported_drops == 30000'
}

# "any" sees each frame leave one end and reach the other.
test_libpcap_counts_its_drops_too() {
    overflow_the_ring any
    expect_json stats.json '.drops.adapter_ring > 0 and .written + .dropped == 60000'
    rdmascope --json out.pcapng >report.json
    expect_json report.json '.capture.rdma_packets == .capture.packets and .capture.packets > 0'
}

test_loopback_frames_are_seen_once() {
    ip link set lo up
    record -i lo -s 0
    inject lo "$sample"
    stop_capture
    expect_equal "$(contents out.pcapng)" "$(contents "$sample")" "the frames"
}

test_promiscuous_only_while_it_captures() {
    make_veth_pair
    record -i near
    expect_contains "$(ip -d link show near)" "promiscuity 1"
    stop_capture
    record -i near -p
    expect_contains "$(ip -d link show near)" "promiscuity 0"
    stop_capture
}

test_the_drivers_counters_come_from_the_kernel() {
    make_veth_pair
    record -i near --trigger counter:peer_ifindex
    stop_capture
    expect_status 1 rdmadump -B 1024 -i near -w out.pcapng --trigger counter:peer 2>log
    expect_contains "$(cat log)" "has a counter 'peer'"
}

test_a_link_flap_is_told_and_survived() {
    make_veth_pair
    record -i near
    inject --count 100 far "$sample"
    ip link set near down
    wait_until grep -q 'near: the link is down' log
    ip link set near up
    wait_until grep -q 'near: the link is up again' log
    wait_until is_up far
    inject --count 100 far "$sample"
    stop_capture
    expect_json stats.json '.written == 200 and .dropped == 0'
}

test_a_removed_interface_ends_the_capture_with_a_whole_file() {
    make_veth_pair
    record -i near
    inject --count 100 far "$sample"
    ip link delete near
    expect_status 1 wait "$capture"
    expect_contains "$(cat log)" "near: the interface has been removed."
    expect_equal "$(frame_count out.pcapng)" 100 frames
}

test_only_a_device_whose_traffic_crosses_its_netdev_falls_back() {
    make_veth_pair
    export LD_LIBRARY_PATH=$BUILD/simnic SIMNIC_PROFILE=no-sniffer SIMNIC_NETDEV=near
    SIMNIC_DEVICES=rxe0 record -i rxe0
    inject --count 100 far "$sample"
    stop_capture
    expect_contains "$(cat log)" "rxe has no sniffer flow, but its RDMA traffic crosses near"
    expect_json stats.json '.written == 100'

    expect_status 1 rdmadump -i irdma0 -w refused.pcapng 2>log
    expect_contains "$(cat log)" "RDMA bypasses the network interface"
    [[ ! -e refused.pcapng ]] || fail "a file was made"
}

test_mirror_leaves_a_port_alone_that_another_interface_uses() {
    make_veth_pair
    mount -t sysfs sysfs /sys || skip "sysfs cannot be mounted"
    ip link add name switch type bridge || skip "the kernel has no bridges"
    local mirror=(env "LD_PRELOAD=$BUILD/mlx5/libmlx5model.so" SIMNIC_NETDEV=near rdmadump -B 1024 -i mlx5_0 --mirror -c 10)
    "${mirror[@]}" -w out.pcapng
    ip link set near master switch
    expect_status 1 "${mirror[@]}" -w refused.pcapng 2>log
    expect_contains "$(cat log)" "near is used by switch"
}

run_tests "$@"
