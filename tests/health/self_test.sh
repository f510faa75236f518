#!/usr/bin/env bash
# rdmadump --self-test: each check passes on the sound software adapter, and fails on one with that fault.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=checklist.sh
. "$ROOT/tests/health/checklist.sh"

# A small ring overflows in a short run.
export LD_LIBRARY_PATH=$BUILD/simnic SIMNIC_MAX_WR=2048 SIMNIC_GBPS=0.2
own_address=02:00:00:00:00:01

self_test() { # exit-status
    expect_status "$1" rdmadump --self-test --duration 1.5 >report
}

record_traffic() { # file [filter...]
    SIMNIC_MAX_WR=32768 rdmadump -q -B 32768 -i mlx5_0 -s 128 -c 3000 --format pcap -w "$@"
}

test_self_test_passes_a_sound_adapter() {
    SIMNIC_NAK_EVERY=5000 SIMNIC_DRIFT_PPM=50 self_test 0
    for subject in directions lengths timestamps 'drop counter'; do expect_check ok "$subject"; done
    expect_check note adapter 'firmware 16.35.2000'
    for private in 192.0.2 "$own_address"; do expect_lacks "$(cat report)" "$private"; done
}

on_mlx5() { LD_LIBRARY_PATH='' LD_PRELOAD=$BUILD/mlx5/libmlx5model.so "$@"; } # command...

test_self_test_compares_the_two_paths_and_tries_several_queues() {
    # Its status also hangs on how busy this machine is.
    SIMNIC_HOSTS=8 on_mlx5 rdmadump --self-test --duration 1.5 >report || true
    expect_check note sniffer 'direct path yes'
    expect_check ok paths 'They agree'
    expect_check ok queues 'The firmware spreads these packets'
    expect_check ok lengths
}

test_self_test_finds_firmware_that_does_not_spread() {
    export SIMNIC_HOSTS=8 SIMNIC_SNIFFER_RSS=0
    on_mlx5 rdmadump --self-test --duration 1 >report || true
    expect_check note queues 'does not spread sniffed packets'
    on_mlx5 rdmadump --self-test --duration 1 --mirror >report || true
    expect_check ok queues 'The firmware spreads these packets'
}

# The error comes after the short trial of the verbs has ended.
test_self_test_finds_a_fault_of_the_direct_path_alone() {
    SIMNIC_ERROR_EVERY=25000 on_mlx5 expect_status 1 rdmadump --self-test --duration 3.5 >report
    expect_check FAILED paths 'Only the direct path ends in an error'
    expect_check note event 'local protection error'
}

test_self_test_tells_what_a_lesser_adapter_lacks() {
    SIMNIC_PROFILE=bnxt_re self_test 0
    expect_check note timestamps 'gives none'
    SIMNIC_PROFILE=mlx4-ib self_test 0
    expect_check ok directions 'Both directions of a connection'
    expect_check note 'drop counter' 'has no counter'
}

test_self_test_finds_a_missing_direction() {
    record_traffic sent.pcap ether src "$own_address"
    SIMNIC_REPLAY=sent.pcap self_test 1
    expect_check FAILED directions 'What the port receives is not seen'
    SIMNIC_GBPS=2 record_traffic received.pcap ether dst "$own_address"
    SIMNIC_REPLAY=received.pcap self_test 1
    expect_check FAILED directions 'What the port sends is not seen'
}

test_self_test_finds_lengths_that_end_with_the_headers() {
    record_traffic cut.pcap
    editcap -L -s 100 cut.pcap short.pcap
    SIMNIC_REPLAY=short.pcap self_test 1
    expect_check FAILED lengths 'has 1082 by its headers'
}

test_self_test_finds_a_clock_that_is_off() {
    SIMNIC_CLOCK_SKEW_MS=5 self_test 1
    expect_check FAILED timestamps
    SIMNIC_CLOCK_SKEW_MS=-5 self_test 1
    expect_check FAILED timestamps
    expect_check ok 'drop counter'
}

test_self_test_finds_a_counter_that_ignores_drops() {
    SIMNIC_COUNTER_STUCK=1 self_test 1
    expect_check FAILED 'drop counter' '0 drops counted'
}

test_self_test_decides_nothing_on_an_idle_link() {
    SIMNIC_PACKETS=0 self_test 1
    for subject in directions lengths timestamps 'drop counter'; do expect_check unknown "$subject"; done
    expect_contains "$(tail -n 1 report)" Undecided
}

test_self_test_ends_with_a_fatal_event_or_without_a_sniffer() {
    SIMNIC_FATAL_AT=100 self_test 1
    expect_check FAILED event
    SIMNIC_PROFILE=mlx5-ib self_test 1 2>log
    expect_contains "$(cat log)" "there is no sniffer to test"
    SIMNIC_DEVICES=2 self_test 1 2>log
    expect_contains "$(cat log)" "needs one RDMA port"
}

run_tests "$@"
