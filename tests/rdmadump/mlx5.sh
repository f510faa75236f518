#!/usr/bin/env bash
# rdmadump on the real libibverbs and mlx5 provider: the direct path, and the verbs beside it.
# shellcheck source=tests/rdmadump/on_mlx5.sh
source "$(dirname "$0")/on_mlx5.sh"

path_of() { grep -aoP 'promiscuous, \K\w+(?= path)' "$1"; } # file

# All but the times.
contents() { tshark -n -r "$1" -T fields -e frame.len -e frame.drop_count -e frame.md5_hash -o frame.generate_md5_hash:TRUE; }

test_both_paths_give_the_same_packets() {
    local snap
    # A small ring, so that its counters and the owner bit go round many times.
    export SIMNIC_MAX_WR=256 SIMNIC_BACKPRESSURE=1 SIMNIC_PACKETS=3000 SIMNIC_NAK_EVERY=700 SIMNIC_OVERSIZE_EVERY=450
    for snap in 128 0; do
        record -w direct.pcapng -s $snap
        record -w verbs.pcapng -s $snap --no-direct
        MLX5_CQE_SIZE=128 record -w wide.pcapng -s $snap
        expect_equal "$(path_of direct.pcapng) $(path_of verbs.pcapng) $(path_of wide.pcapng)" 'direct verbs direct'
        contents verbs.pcapng >verbs.txt
        expect_equal "$(wc -l <verbs.txt)" $((snap == 0 ? 2994 : 3000))
        contents direct.pcapng | diff - verbs.txt
        contents wide.pcapng | diff - verbs.txt
    done
}

test_the_direct_path_gives_way_to_signed_work_requests() {
    MLX5_QP_SIGNATURE=1 SIMNIC_PACKETS=500 record -w out.pcapng
    expect_equal "$(path_of out.pcapng) $(packets_in out.pcapng)" 'verbs 500'
}

test_the_direct_path_on_lesser_firmware() {
    local lack
    for lack in SIMNIC_NO_NULL_MR=1 SIMNIC_CLOCK=real-time SIMNIC_MAX_WR=3000; do
        (
            export "${lack?}"
            SIMNIC_PACKETS=1000 record -w out.pcapng
            expect_equal "$(path_of out.pcapng) $(count_matching out.pcapng 'frame.len == 1082')" 'direct 992' "$lack"
            (($(date +%s) - $(capinfos -TrSa out.pcapng | grep -oP '\t\K\d+') < 60)) || fail "$lack: wrong times"
        )
    done
}

# More packets than the 24 bits of the CQ's doorbell record can count.
test_the_doorbell_counters_wrap() {
    SIMNIC_BACKPRESSURE=1 SIMNIC_GBPS=800 SIMNIC_PACKETS=17000000 record -w out.pcapng --trigger fault -B 262144
    expect_json stats.json '.received == 17000000 and .error == null'
    # After drops, the analysis may not be sure that a repeated PSN is no fault.
    expect_json stats.json '.triggers == 0 or .drops.buffer > 0'
}

test_an_idle_direct_path_sleeps_and_is_woken_by_each_packet() {
    # A packet every 20 ms, which is longer than the polling thread waits before it asks for an event.
    SIMNIC_GBPS=0.00044 SIMNIC_PACKETS=25 record -w out.pcapng
    expect_json stats.json '.written == 25'
    expect_json adapter.json '.completion_events >= 6 and .completion_events <= 26'
}

test_a_full_ring_is_counted_exactly() {
    SIMNIC_GBPS=0.1 SIMNIC_PACKETS=6000 SIMNIC_STALL_AT=1000 SIMNIC_STALL_FRAMES=700 record -w out.pcapng
    expect_exact_accounts out.pcapng
    expect_json all.json '.stats.drops.adapter_ring == 700 and .stats.written == 5300'
}

test_an_error_that_the_queue_outlives_is_counted_and_told_once() {
    SIMNIC_PACKETS=1050 SIMNIC_ERROR_EVERY=100 SIMNIC_ERROR_SYNDROME=17 record -w out.pcapng
    expect_equal "$(grep -c 'local access error' log)" 1
    expect_exact_accounts out.pcapng
    expect_json all.json '.stats.drops.completion_errors == 10 and .file.epb_dropcount == 10'
}

test_an_error_completion_names_its_cause() {
    local path
    for path in '' --no-direct; do
        SIMNIC_ERROR_EVERY=300 start -w out.pcapng $path
        expect_status 1 wait "$capture"
        expect_contains "$(<log)" 'could not receive a packet: local protection error'
        expect_contains "$(<log)" 'oversize 0, buffer 0, completion errors 1)'
        expect_lacks "$(<log)" MTU
        expect_json stats.json '.written == 299 and .drops.completion_errors == 1 and .drops.oversize == 0'
        expect_exact_accounts out.pcapng
    done
}

# Most packets are written from the buffer, a bundle at a time. Rotation, -c and a pipe must not notice.
test_packets_written_in_place_are_all_there_and_in_order() {
    export SIMNIC_BACKPRESSURE=1 SIMNIC_GBPS=100 SIMNIC_PACKETS=150000 SIMNIC_NAK_EVERY=40000
    record -w plain.pcap --format pcap -B 65536
    record -w whole.pcapng -B 65536
    record -w part -C 5 -B 65536
    record -w - -B 65536 > >(cat >piped.pcapng)
    wait_until has_packets piped.pcapng 150000
    expect_equal "$(stat -c %s part part1 | awk '{ print int($1 / 10000) }' | xargs)" '500 500'
    cat part part1 part2 >parts.pcapng
    packets() { editcap -F pcap "$1" - | tcpdump -tnxr - 2>/dev/null | md5sum; }
    local file expected
    expected=$(packets plain.pcap)
    for file in whole.pcapng parts.pcapng piped.pcapng; do expect_equal "$(packets $file)" "$expected" $file; done
    rdmadump -q -w some.pcapng -c 100000 -B 65536
    expect_equal "$(packets_in some.pcapng)" 100000
}

# The trigger must not depend on timing. When the model's thread is held up between a NAK and the resend,
# the packets do show a timeout, and `fault` would fire for that too.
test_windows_are_exact_among_packets_left_out_in_bundles() {
    SIMNIC_BACKPRESSURE=1 SIMNIC_GBPS=100 SIMNIC_PACKETS=1050000 SIMNIC_NAK_EVERY=200000 \
        record -w out.pcapng --trigger nak --before 300 --after 99 -B 131072
    expect_json stats.json '.triggers == 5 and .windows == 5 and .written == 2000 and .omitted == 1048000'
    expect_equal "$(frames_matching out.pcapng 'frame.comment contains "trigger: nak_seq"')" '301 701 1101 1501 1901'
    rdmascope --json out.pcapng >report.json
    expect_json report.json '.totals.nak_seq == 5 and .totals.psn_gap == 0'
}

run_tests "$@"
