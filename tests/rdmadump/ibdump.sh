#!/usr/bin/env bash
# InfiniBand on ConnectX-4 and later, through a stand-in for ibdump.
# shellcheck source=tests/rdmadump/common.sh
source "$(dirname "$0")/common.sh"

export SIMNIC_PROFILE=mlx5-ib

# Only this test's mount namespace sees it.
install_ibdump() { # setting...
    mount -t tmpfs -o mode=755 tmpfs /usr/local/sbin
    cp "$ROOT/tests/simnic/ibdump" /usr/local/sbin/
    printf 'export %q\n' "BUILD=$BUILD" "TMPDIR=$SCRATCH" "$@" >ibdump.settings
}

is_detached() { grep -qs detached ibdump.log; }

test_ibdump_is_the_source_with_triggers_and_events() {
    went_inside -rm && return
    install_ibdump SIMNIC_PACKETS=2500 SIMNIC_NAK_EVERY=1000 SIMNIC_CONNECTIONS=1
    expect_contains "$(rdmadump -D)" 'can capture. It goes through ibdump'
    expect_contains "$(rdmadump --doctor -B 1024 -w -)" 'It was not tried'
    [[ ! -e ibdump.log ]] || fail 'ibdump ran without a capture'
    host_has_qps 0x100 ib_srp
    preload=$netlink start -i mlx5_0 -w out.pcapng --trigger fault --before 9 --after 0 --events events
    wait_until has_lines events 2
    stop
    expect_equal "$(grep -v '^pid\|^cap' ibdump.log | xargs)" 'arguments -d mlx5_0 -i 1 -w - attached detached'
    expect_json events '.a.address == "lid:1" and .a.owner.module == "ib_srp"'
    expect_json stats.json '.written == 20 and .dropped == null and .error == null'
    expect_equal "$(rdmadump -qr out.pcapng | matching -c 'lid:2 > lid:1: .*nak_seq')" 2
}

test_ibdump_is_stopped_however_we_end() {
    went_inside -rm && return
    install_ibdump SIMNIC_GBPS=0.05
    rdmadump -qB 1024 -c 10 -w out.pcapng
    is_detached || fail 'after -c'
    rm ibdump.log
    rdmadump -qB 1024 | head -n 1 >/dev/null
    is_detached || fail 'after its reader left'
    rm ibdump.log
    expect_contains "$(refusal 1 -w nowhere/out.pcapng)" 'cannot create'
    is_detached || fail 'after a failure'
    # On a silent link no write would tell it. The whole process group is killed.
    rm ibdump.log
    install_ibdump SIMNIC_PACKETS=0
    TMPDIR=$SCRATCH setsid rdmadump -B 1024 -w out.pcapng 2>log &
    wait_until grep -qs 'listening on' log
    kill -KILL -- "-$!"
    wait_until is_detached
}

test_an_ibdump_that_fails_or_ends_says_why() {
    went_inside -rm && return
    install_ibdump 'FAILURE=command interface bad param'
    expect_status 1 rdmadump -B 1024 -w out.pcapng 2>log
    expect_contains "$(<log)" 'mlx5_0:1: ibdump has ended with status 1: -E- command interface bad param'
    install_ibdump SIMNIC_PACKETS=100
    rm ibdump.log
    start -w out.pcapng
    wait_until has_packets out.pcapng 100
    kill "$(awk '$1 == "pid" { print $2 }' ibdump.log)"
    expect_status 1 wait "$capture"
    expect_json stats.json '.written == 100 and (.error | test("ibdump has ended"))'
}

test_ibdump_is_never_taken_from_the_path() {
    went_inside -rm && return
    mkdir bin
    printf '#!/bin/sh\ntouch wrong\n' >bin/ibdump
    chmod +x bin/ibdump
    install_ibdump SIMNIC_PACKETS=10
    PATH=$PWD/bin:$PATH rdmadump -qB 1024 -c 10 -w out.pcapng
    # It has the rights of whoever started rdmadump. The real one needs all of root's.
    expect_contains "$(<ibdump.log)" "capabilities $(awk '/^CapEff/ { print $2 }' /proc/$$/status)"
    rm /usr/local/sbin/ibdump
    expect_contains "$(PATH=$PWD/bin:$PATH refusal 1 -w out.pcapng)" 'install ibdump'
    [[ ! -e wrong ]] || fail 'it ran the one on the PATH'
}

test_ibdump_is_an_interface_in_wireshark() {
    ((EUID == 0)) || skip 'it needs root, to mount for another user'
    went_inside -m && return
    mkdir -m 777 work
    cp -rP "$BUILD/simnic" work/
    install -D "$BUILD/bin/rdmadump" work/bin/rdmadump
    chmod 755 .
    cd work
    BUILD=$PWD SCRATCH=$PWD install_ibdump SIMNIC_PACKETS=1500 SIMNIC_NAK_EVERY=1000
    unset SIMNIC_REPORT
    export LD_LIBRARY_PATH=$PWD/simnic
    expect_contains "$(tshark -D)" 'through ibdump'
    tshark -i rdma-mlx5_0-1 -c 1500 -T fields -e rdma.analysis.nak_seq >flags
    expect_equal "$(matching -c . flags)" 1 NAKs
    wait_until is_detached
}

run_tests "$@"
