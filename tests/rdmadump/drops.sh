#!/usr/bin/env bash
# Every packet that is offered is written or counted, whatever goes wrong.
# shellcheck source=tests/rdmadump/common.sh
source "$(dirname "$0")/common.sh"

test_a_reader_that_sleeps() {
    mkfifo pipe
    { sleep 1 && wait_until all_offered && cat; } <pipe >out.pcapng &
    local reader=$!
    SIMNIC_PACKETS=100000 SIMNIC_GBPS=5 record -w pipe -B 1024
    wait $reader
    expect_exact_accounts out.pcapng
    expect_json all.json '.stats.drops.buffer > 0 and .file.isb_ifrecv == 100000 and .file.statistics_blocks == 1'
    expect_contains "$(<log)" 'The output fell behind'
}

test_a_full_ring_with_a_counter_that_wraps() {
    SIMNIC_GBPS=0.1 SIMNIC_MAX_WR=1024 SIMNIC_COUNTER_START=4294967290 start -w out.pcapng -s 54
    freeze
    # The end of a packet block that an epb_dropcount has made 104 bytes long.
    wait_until grep -qaP '\x00{8}\x68\x00{3}\x06\x00{3}' out.pcapng
    stop
    expect_exact_accounts out.pcapng
    expect_json all.json '.stats.drops.adapter_ring > 6 and .file.epb_dropcount > 0'
}

test_oversize_frames_are_counted_where_they_were_lost() {
    SIMNIC_PACKETS=1050 SIMNIC_OVERSIZE_EVERY=100 record -w out.pcapng -s 0
    expect_exact_accounts out.pcapng
    expect_json stats.json '.drops == {adapter_ring: 0, oversize: 10, buffer: 0, output: 0}'
    expect_equal "$(frames_matching out.pcapng 'frame.drop_count == 1' | cut -d' ' -f1-3)" '100 199 298'
}

test_drops_outlive_the_packets_that_a_filter_rejects() {
    SIMNIC_PACKETS=1000 SIMNIC_OVERSIZE_EVERY=100 record -w out.pcapng -s 0 src host 192.0.2.2
    accounts out.pcapng >file.json
    expect_json file.json '.packets < 100 and .epb_dropcount >= 5 and .isb_ifdrop == 10'
    expect_json stats.json '.filtered + .written == .received'
}

test_pcap_warns_that_it_cannot_hold_the_drops() {
    SIMNIC_PACKETS=250 SIMNIC_OVERSIZE_EVERY=100 record -w out.pcap --format pcap -s 0
    expect_contains "$(<log)" 'a pcap file cannot tell its readers of the drops'
}

test_unknown_is_not_zero() {
    SIMNIC_PACKETS=100 SIMNIC_MISSING_COUNTERS=out_of_buffer record -w out.pcapng
    expect_json stats.json '.dropped == null and .drops.adapter_ring == null'
    expect_contains "$(<log)" 'packets dropped: unknown'
    accounts out.pcapng >file.json
    expect_json file.json '.statistics_blocks == 1 and .isb_ifdrop == null'
}

test_unknown_stays_unknown_in_a_set_of_files() {
    SIMNIC_PACKETS=1500 record -w counted -C 1 -s 0
    SIMNIC_PACKETS=1500 SIMNIC_MISSING_COUNTERS=out_of_buffer record -w unknown -C 1 -s 0
    rdmascope --json counted counted1 >report.json
    expect_json report.json '.capture.reported_drops == 0'
    rdmascope --json counted counted1 unknown >report.json
    expect_json report.json '.capture.reported_drops == null'
    cat counted counted1 unknown | rdmadump -r - -w joined.pcapng --stats stats.json
    expect_json stats.json '.dropped == null'
    rdmascope --json joined.pcapng >report.json
    expect_json report.json '.capture.reported_drops == null'
}

test_replay_does_not_turn_some_drops_into_all() {
    SIMNIC_PACKETS=1050 SIMNIC_OVERSIZE_EVERY=100 SIMNIC_MISSING_COUNTERS=out_of_buffer record -w in.pcapng -s 0
    rdmadump -r in.pcapng -w out.pcapng --stats stats.json 2>log
    expect_json stats.json '.dropped == null'
    expect_contains "$(<log)" 'packets dropped: at least 10 (by the original capture at least 10)'
    accounts out.pcapng >file.json
    expect_json file.json '.isb_ifdrop == null and .epb_dropcount == 10'
}

test_a_count_outlives_the_splitting_of_its_file() {
    local every
    for every in 2500 100; do
        SIMNIC_PACKETS=2450 SIMNIC_OVERSIZE_EVERY=$every record -w in.pcapng -s 0
        rdmadump -r in.pcapng -w part -C 1 -s 0
        rdmascope --json part part1 part2 >report.json
        expect_json report.json ".capture.reported_drops == $((2450 / every))"
        accounts part part1 part2 >files.json
        expect_json files.json ".isb_ifdrop == $((2450 / every))"
    done
}

test_a_counter_that_ignores_a_full_ring_is_not_believed() {
    SIMNIC_GBPS=0.1 SIMNIC_MAX_WR=1024 SIMNIC_COUNTER_STUCK=1 start -w out.pcapng
    freeze
    wait_until grown_past $(($(stat -c %s out.pcapng) + 400000))
    stop
    expect_json adapter.json '.out_of_buffer > 0'
    expect_json stats.json '.dropped == null'
}

test_a_shared_counter_is_an_upper_bound() {
    SIMNIC_PACKETS=3500 SIMNIC_RISING_COUNTERS=out_of_buffer record -w out.pcapng
    expect_json stats.json '.written == 3500 and .dropped == 3 and .dropped_is_upper_bound'
    expect_contains "$(<log)" 'packets dropped: at most 3'
}

test_a_full_disk() {
    if [[ -z ${INSIDE:-} ]]; then
        unshare -rm true || skip 'no mount namespace'
        INSIDE=1 unshare -rm bash "$ROOT/tests/rdmadump/drops.sh" "${FUNCNAME[0]}"
        return
    fi
    mkdir disk
    mount -t tmpfs -o size=300k none disk
    SIMNIC_PACKETS=10000 start -w disk/out.pcapng
    expect_status 1 wait "$capture"
    cp disk/out.pcapng .
    umount disk
    expect_contains "$(<log)" 'cannot write disk/out.pcapng: No space left on device'
    expect_exact_accounts out.pcapng
    expect_json stats.json ".written == $(packets_in out.pcapng) and .written > 3000 and .drops.output > 0"
}

test_a_file_size_limit_leaves_a_pcap_file_whole() {
    (
        ulimit -f 100
        SIMNIC_PACKETS=10000 expect_status 1 rdmadump -B 4096 -w out.pcap --format pcap --stats stats.json 2>log
    )
    expect_contains "$(<log)" 'File too large'
    expect_json stats.json ".written == $(packets_in out.pcap) and .written + .drops.output == .received"
}

# With --memory-first, all but the last packets are written straight from the buffer.
test_a_file_size_limit_inside_a_bundle() {
    (
        ulimit -f 3000
        SIMNIC_PACKETS=10000 start -w out.pcapng -s 500 --memory-first
        wait_until all_offered
        kill -TERM "$capture"
        expect_status 1 wait "$capture"
    )
    expect_contains "$(<log)" 'File too large'
    expect_exact_accounts out.pcapng
    expect_json stats.json ".written == $(packets_in out.pcapng) and .written > 5000 and .drops.output > 4000"
}

test_a_fatal_event_ends_the_capture() {
    local kind
    for kind in device qp cq; do
        SIMNIC_FATAL_AT=500 SIMNIC_FATAL=$kind SIMNIC_DELAY_MS=50 start -w out.pcapng
        expect_status 1 wait "$capture"
        expect_contains "$(<log)" 'so its capture ends here'
        expect_json stats.json ".written == $(packets_in out.pcapng) and (.error | startswith(\"mlx5_0:1: \"))"
        # A dead completion queue takes its last entries with it.
        [[ $kind == cq ]] || expect_exact_accounts out.pcapng
    done
}

test_a_link_flap_is_reported_and_outlasted() {
    SIMNIC_PACKETS=1000 SIMNIC_FLAP_AT=500 record -w out.pcapng
    expect_contains "$(<log)" 'the link went down'
    expect_contains "$(<log)" 'the link is up; the capture goes on'
    expect_equal "$(packets_in out.pcapng)" 1000
    grep -qa 'UTC: mlx5_0:1: the link went down' out.pcapng || fail 'the file does not tell of the flap'
}

test_kill_9_leaves_a_file_that_opens() {
    SIMNIC_PACKETS=1000 start -w out.pcapng
    wait_until has_packets out.pcapng 1000
    kill -KILL "$capture"
    expect_status 137 wait "$capture"
    expect_equal "$(packets_in out.pcapng)" 1000
}

test_a_reader_that_leaves_is_a_normal_end() {
    local packets
    for packets in 0 1000000000; do
        SIMNIC_PACKETS=$packets rdmadump -B 4096 -w - --stats stats.json 2>log | head -c 100 >/dev/null
        expect_json stats.json '.error == null'
    done
}

test_a_second_signal_gives_up_on_the_backlog() {
    mkfifo pipe
    { wait_until test -e go && cat; } <pipe >out.pcapng &
    local reader=$!
    SIMNIC_PACKETS=15000 start -w pipe -s 500
    wait_until all_offered
    kill -TERM "$capture"
    wait_until grep -q 'interrupt again' log
    kill -TERM "$capture"
    wait_until grep -q 'dropping' log
    touch go
    wait "$capture" $reader
    expect_exact_accounts out.pcapng
    expect_json stats.json '.drops.output > 0'
}

run_tests "$@"
