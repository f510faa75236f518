#!/usr/bin/env bash
# --queues and --mirror, on the real mlx5 provider. The rings hold all that a test offers.
# shellcheck source=tests/rdmadump/on_mlx5.sh
source "$(dirname "$0")/on_mlx5.sh"
export SIMNIC_HOSTS=16 SIMNIC_CONNECTIONS=16 SIMNIC_PACKETS=20000 SIMNIC_NAK_EVERY=3000 SIMNIC_DELAY_MS=50

# What a report concludes that does not hang on the packets' times.
counts() { # file...
    rdmascope --json "$@" | jq -S '{outcome, totals, kinds: [.findings[].kind] | sort,
        connections: [.connections[] | [.a, .b] | map({address, qpn, packets})] | sort}'
}

in_order_of_time() { expect_equal "$(capinfos -Tro "$1" | cut -f2)" True "order of $1"; }

test_queues_share_the_packets_and_the_file_has_all_in_order() {
    record -w one.pcapng
    local way
    for way in '4' '3 --no-direct' '4 --mirror'; do
        # shellcheck disable=SC2086 # several words
        record -w many.pcapng --queues $way
        expect_exact_accounts many.pcapng
        expect_json all.json '.stats.interfaces[0].queues == .adapter.queues and .stats.written == 20000'
        expect_json all.json '[.adapter.queues[] | select(. > 0)] | length > 1'
        in_order_of_time many.pcapng
        diff <(counts one.pcapng) <(counts many.pcapng)
    done
}

test_an_engine_for_each_queue_gives_the_verdict_of_one() {
    record -w one.pcapng
    record -w many.pcapng --queues 4 --trigger fault --before 20 --after 9
    expect_json stats.json '.triggers == 6 and .written == 180 and .omitted == 19820'
    in_order_of_time many.pcapng
    diff <(counts one.pcapng) <(counts many.pcapng)
    # The summary's frame numbers lead to the right packets of the merged file.
    rdmascope --json many.pcapng >report.json
    local frame
    for frame in $(frames_matching many.pcapng rdma.analysis.nak_seq); do
        expect_json report.json "[.findings[].frames[]] | index($frame) != null"
    done
    expect_equal "$(count_matching many.pcapng 'frame.comment contains "network_loss" && rdma.analysis.nak_seq')" 6
}

test_queues_work_with_a_selection_and_a_count() {
    record -w one.pcapng --qp 0x105
    record -w many.pcapng --qp 0x105 --queues 4
    diff <(counts one.pcapng) <(counts many.pcapng)
    rdmadump -q -B 16384 -w some.pcapng --queues 4 -c 777 --stats stats.json
    expect_json stats.json ".written == 777 and .received == 777 and .written == $(packets_in some.pcapng)"
}

test_firmware_that_does_not_spread_loses_nothing() {
    SIMNIC_SNIFFER_RSS=0 record -w out.pcapng --queues 2
    expect_json stats.json '.interfaces[0].queues == [20000, 0] and .written == 20000'
    expect_contains "$(<log)" 'All packets came through one queue'
    SIMNIC_SNIFFER_RSS=0 record -w out.pcapng --queues 2 --mirror
    expect_json stats.json '.interfaces[0].queues | min > 0'
    expect_lacks "$(<log)" 'one queue'
}

test_drops_of_several_queues_are_counted_exactly() {
    SIMNIC_STALL_AT=1000 SIMNIC_STALL_FRAMES=700 SIMNIC_OVERSIZE_EVERY=1900 record -w out.pcapng --queues 4 -s 0 -B 131072
    expect_exact_accounts out.pcapng
    expect_json all.json '.stats.drops.adapter_ring == 700 and .stats.drops.oversize == 10'
}

test_queues_share_the_memory_that_can_be_locked_equally() {
    ((EUID == 0)) || skip 'it needs root'
    # One queue alone would get 8,192 buffers of 576 bytes.
    SIMNIC_PRIVILEGES=1 SIMNIC_PACKETS=1000 LD_PRELOAD=$preload prlimit --memlock=$((8 << 20)) \
        setpriv --bounding-set -ipc_lock "$BUILD/bin/rdmadump" -B 4096 -s 512 --queues 4 -c 1000 -w out.pcapng 2>log
    expect_contains "$(<log)" 'the ring has only 2048 of 32768 buffers'
    expect_equal "$(packets_in out.pcapng)" 1000
}

test_a_mirror_needs_no_sniffer() {
    record -w out.pcapng --mirror
    expect_json stats.json '.written == 20000'
    grep -qa 'Flow rule for a mirror' out.pcapng || fail 'the file does not say how it was captured'
}

test_queues_and_mirror_are_refused_where_they_cannot_work() {
    expect_contains "$(SIMNIC_NETDEV=lo refusal 1 -w out.pcapng --mirror)" 'lo has an IP address'
    expect_contains "$(refusal 1 -w out.pcapng -i lo --queues 2)" 'not a network interface'
    expect_contains "$(refusal 2 -w out.pcapng -r in.pcapng --queues 2)" 'are for live captures'
    expect_contains "$(refusal 2 -w out.pcapng --queues 0)" 'from 1 to 256'
    expect_contains "$(preload='' LD_LIBRARY_PATH=$BUILD/simnic refusal 1 -w out.pcapng --queues 2)" 'has no RSS'
}

test_several_queues_are_watched_with_and_without_a_file() {
    local output
    for output in -n -wout.pcapng; do
        rm -f events
        SIMNIC_HOSTS=16 SIMNIC_CONNECTIONS=16 SIMNIC_PACKETS=5500 SIMNIC_NAK_EVERY=1001 \
            record --queues 4 --events events --metrics m.prom "$output"
        expect_equal "$(jq -s 'map(.count) | add' events) $(metric m.prom rdma_packets_total)" '5 5500'
    done
    expect_equal "$(packets_in out.pcapng)" 5500
}

run_tests "$@"
