#!/usr/bin/env bash
# rdmadump as an ordinary user, however it was given the right to capture.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../netdev/namespace.sh
. "$ROOT/tests/netdev/namespace.sh"

nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)

# A copy to give privileges to, on a file system that honours them and that only this test can see.
install_copy() {
    need_real_root
    make_veth_pair
    chmod 755 .
    mount -t tmpfs -o mode=1777 none "$SCRATCH"
    trap 'cd / && umount --lazy "$SCRATCH"; clean_up' EXIT
    cd "$SCRATCH"
    cp "$BUILD/bin/rdmadump" "$BUILD/simnic/libibverbs.so.1" .
    mkdir -m 770 private
    cp "$SAMPLES/healthy.pcap" private/secret.pcap
}

# The distinct values of a line of /proc/PID/status, over all threads.
of_threads() { # name
    awk -v name="$1:" '$1 == name { for (i = 2; i <= NF; i++) print $i }' "/proc/$capture"/task/*/status | sort -u
}

expect_capture_without_privileges() {
    start_capture "${nobody[@]}" ./rdmadump -B 4096 -i near -w out.pcapng --stats stats.json
    expect_equal "$(of_threads CapPrm) $(of_threads CapEff)" "0000000000000000 0000000000000000" capabilities
    expect_equal "$(of_threads Uid) $(of_threads Gid) $(of_threads NoNewPrivs)" "65534 65534 1" "the threads' owner"
    inject --count 100 far "$SAMPLES/healthy.pcap"
    stop_capture
    expect_json stats.json '.written == 100 and .dropped == 0'
    expect_equal "$(stat -c %u:%g out.pcapng)" 65534:65534 "the file's owner"
}

expect_denied() { # rdmadump-argument...
    expect_status 1 "${nobody[@]}" ./rdmadump -B 4096 "$@" >log 2>&1
    expect_contains "$(cat log)" "Permission denied"
    expect_equal "$(ls -A private)" secret.pcap "the private folder"
}

expect_no_rights_to_files() {
    expect_denied -i near --duration 0.1 -w private/out.pcapng
    expect_denied -i near --duration 0.1 -w /dev/null --stats private/stats.json
    expect_denied -r private/secret.pcap -w stolen.pcapng
    expect_denied --doctor -i near -w private/out.pcapng
}

test_the_doctors_setcap_command_makes_a_capture_work() {
    install_copy
    expect_status 1 "${nobody[@]}" ./rdmadump -i near -w out.pcapng 2>log
    expect_contains "$(cat log)" "setcap cap_net_raw,cap_ipc_lock=ep"
    expect_status 1 "${nobody[@]}" ./rdmadump --doctor -i near -w - >report
    eval "$(sed -n 's/^ *\$ sudo \(setcap .*\)/\1/p' report)"
    expect_capture_without_privileges
}

test_capabilities_that_are_only_permitted_will_do() {
    install_copy
    setcap cap_net_raw,cap_ipc_lock=p rdmadump
    expect_capture_without_privileges
}

test_surplus_file_capabilities_open_no_file() {
    install_copy
    setcap cap_net_raw,cap_dac_override,cap_dac_read_search=ep rdmadump
    expect_capture_without_privileges
    expect_no_rights_to_files
}

test_set_user_id_root_opens_no_file() {
    install_copy
    chmod ug+s rdmadump
    expect_capture_without_privileges
    expect_no_rights_to_files
}

test_a_privileged_copy_ignores_the_environment_of_libibverbs() {
    install_copy
    VERBS_LOG_LEVEL=4 VERBS_LOG_FILE=plain.log "${nobody[@]}" ./rdmadump -D >/dev/null
    [[ -e plain.log ]] || skip "this libibverbs keeps no log"
    setcap cap_net_raw=ep rdmadump
    VERBS_LOG_LEVEL=4 VERBS_LOG_FILE=privileged.log "${nobody[@]}" ./rdmadump -D >/dev/null
    [[ ! -e privileged.log ]] || fail "libibverbs opened a file that the environment named"
}

# The loader ignores LD_LIBRARY_PATH for a file with capabilities, so the software adapter gets ambient ones.
test_a_sniffer_needs_its_two_capabilities_only_to_start() {
    install_copy
    local both=+net_raw,+ipc_lock
    start_capture env LD_LIBRARY_PATH=. SIMNIC_PRIVILEGES=1 SIMNIC_PACKETS=1000 SIMNIC_REPORT=adapter.json \
        prlimit --memlock=65536 "${nobody[@]}" --inh-caps=$both --ambient-caps=$both \
        ./rdmadump -B 4096 -i mlx5_0 -w out.pcapng --stats stats.json
    expect_equal "$(of_threads CapPrm) $(of_threads CapAmb)" "0000000000000000 0000000000000000" capabilities
    wait_until test -s adapter.json
    stop_capture
    expect_lacks "$(cat log)" "the ring has only"
    expect_json stats.json '.written == 1000'
}

test_root_keeps_only_its_right_to_files() {
    install_copy
    install -d -m 700 -o 65534 home
    start_capture ./rdmadump -B 4096 -i near -w home/out.pcapng
    # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH are bits 1 and 2.
    (((0x$(of_threads CapPrm) & ~6) == 0)) || fail "root still has $(of_threads CapPrm)"
    stop_capture
    [[ -s home/out.pcapng ]] || fail "no file was written"
}

run_tests "$@"
