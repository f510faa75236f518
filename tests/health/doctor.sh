#!/usr/bin/env bash
# rdmadump --doctor: each obstacle is made, and must be named with its command.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../netdev/namespace.sh
. "$ROOT/tests/netdev/namespace.sh"
# shellcheck source=checklist.sh
. "$ROOT/tests/health/checklist.sh"

export LD_LIBRARY_PATH=$BUILD/simnic SIMNIC_PACKETS=0
through=()

# Writing to a pipe, it leaves out the trial of the disk.
doctor() { # exit-status argument...
    expect_status "$1" "${through[@]}" rdmadump --doctor -B 16384 -w - "${@:2}" >report
}

# Puts a text in the place of one of the kernel's files, in our own mount namespace.
pretend() { # file text
    echo "$2" >"${1##*/}"
    [[ $1 -ef ${1##*/} ]] || mount --bind "${1##*/}" "$1"
}

test_doctor_passes_a_sound_port() {
    doctor 0
    for subject in 'link layer' link MTU bond NUMA timestamps payloads memory; do expect_check ok "$subject"; done
    expect_check ok 'trial flow' '32,768 buffers, which last 2.90 ms'
    expect_check note 'drop counter' 'upper bound'
}

test_doctor_names_what_is_wrong_with_a_port() {
    SIMNIC_LINK_DOWN=1 SIMNIC_MTU=1500 SIMNIC_DEVICES=mlx5_bond_0 doctor 0
    expect_check WARNING link 'sudo ip link set simnic0 up'
    expect_check note MTU 'sudo ip link set simnic0 mtu 9000'
    expect_check WARNING bond 'rdmadump --self-test -i mlx5_bond_0:1'
    expect_contains "$(tail -n 1 report)" "A capture can run, but"

    doctor 1 --cpu 1023
    expect_check FAILED CPUs '--cpu 1023'
    expect_check WARNING NUMA 'rdmadump --cpu'

    SIMNIC_PROFILE=mlx4-ib doctor 0
    expect_check WARNING 'drop counter'
    SIMNIC_PROFILE=bnxt_re doctor 0
    expect_check note timestamps 'From the host'
    expect_check note payloads 'cross PCIe'
}

test_doctor_fails_where_no_capture_can_run() {
    SIMNIC_PROFILE=mlx5-ib doctor 1
    expect_check FAILED 'link layer' 'install ibdump in'
    SIMNIC_PROFILE=no-sniffer doctor 1
    expect_check FAILED 'link layer' 'mirror port'
    SIMNIC_FAIL=create_flow:EOPNOTSUPP doctor 1
    expect_check FAILED 'trial flow' 'newer firmware'
    SIMNIC_FAIL=get_device_list:ENOSYS doctor 1
    expect_check FAILED 'RDMA devices' 'modprobe ib_uverbs'
    doctor 1 -i mlx5_9
    expect_check FAILED 'trial capture' 'No such device'
    doctor 1 udp prot
    expect_check FAILED filter 'syntax error'
    doctor 1 --trigger counter:absent
    expect_check FAILED options "a counter 'absent'"
    doctor 1 -i mlx5_0,mlx5_0:1
    expect_check FAILED options 'named twice'
    doctor 1 -B 100000000000
    expect_check FAILED memory 'rdmadump -B'
}

test_doctor_without_an_interface_needs_only_one_port() {
    export SIMNIC_DEVICES=2 SIMNIC_FAIL=create_flow:EOPNOTSUPP:1
    doctor 0
    expect_check FAILED 'trial flow'
    expect_check ok 'trial flow'
    doctor 1 -i mlx5_0 -i mlx5_1
}

test_doctor_names_missing_privileges() {
    export SIMNIC_PRIVILEGES=1
    through=(setpriv --bounding-set -net_raw)
    doctor 1
    expect_check FAILED capabilities "sudo setcap cap_net_raw,cap_ipc_lock=ep"
    expect_check FAILED 'trial flow' 'Operation not permitted'
    expect_contains "$("${through[@]}" rdmadump -D 2>&1)" 'capturing needs CAP_NET_RAW'
    expect_lacks "$(rdmadump -D 2>&1)" CAP_NET_RAW

    through=(prlimit --memlock=$((4 << 20)) setpriv --bounding-set -ipc_lock)
    doctor 0
    expect_check WARNING 'locked memory' 'sudo prlimit --pid $$ --memlock=unlimited'
    expect_check WARNING 'trial flow' 'of 32768 buffers'

    through=(unshare --map-root-user)
    doctor 0
    expect_check note capabilities 'user namespace'
}

test_doctor_names_what_the_host_lacks() {
    local setting=/sys/kernel/mm/transparent_hugepage/enabled
    local reserved=/sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages
    [[ -e $setting && -e $reserved ]] || skip "the kernel has no huge pages"
    through=(taskset -c "$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)")
    pretend "$setting" 'always madvise [never]'
    pretend "$reserved" 0
    doctor 0
    expect_check WARNING 'huge pages' "echo madvise | sudo tee $setting"
    expect_check WARNING CPUs 'May use 1 CPU.'
    pretend "$reserved" 100
    doctor 0
    expect_check ok 'huge pages' '210 MB are reserved'
}

test_the_memory_limit_of_a_container_counts() {
    local reserved=/sys/kernel/mm/hugepages/hugepages-2048kB/free_hugepages
    [[ ! -e $reserved ]] || pretend "$reserved" 0
    # Both versions of control groups: this host has one or the other.
    mkdir -p groups/memory
    mount --bind groups /sys/fs/cgroup
    echo 100000000 | tee groups/memory.max >groups/memory/memory.limit_in_bytes
    printf '%s\n' 'file 30000000' {anon,total_rss}' 60000000' | tee groups/memory.stat >groups/memory/memory.stat
    doctor 0
    expect_check ok memory 'of the 40.0 MB available'
    expect_status 1 rdmadump -w out.pcapng 2>log
    expect_contains "$(<log)" 'would take 537 MB of the 40.0 MB'
}

test_doctor_tries_a_network_interface() {
    make_veth_pair
    doctor 0 -i near
    expect_check ok 'trial capture'
    expect_check ok MTU 9000
    SIMNIC_NETDEV=near doctor 0 -i near
    expect_check WARNING 'link layer' 'rdmadump -i mlx5_0:1'
    SIMNIC_NETDEV=near SIMNIC_DEVICES=rxe0 doctor 0 -i rxe0
    expect_check ok 'link layer' 'crosses near'
    expect_check ok 'trial capture'
}

test_doctor_measures_the_output_and_leaves_it_alone() {
    mkdir disk
    mount -t tmpfs -o size=64m none disk
    echo precious >disk/out.pcapng
    # Eight links of whole packets make 100 GB/s, which no disk takes.
    SIMNIC_DEVICES=8 doctor 0 -w disk/out.pcapng -s 1082 -i "$(seq -s , -f mlx5_%g 0 7)"
    expect_check WARNING 'write speed' 'makes 101 GB/s'
    expect_check ok 'free space' '67.1 MB'
    expect_equal "$(ls -A disk) $(cat disk/out.pcapng)" "out.pcapng precious" "the folder's contents"

    umount disk
    mount -t tmpfs -o size=1m none disk
    doctor 0 -w disk/out.pcapng
    expect_check WARNING 'free space'
    umount disk

    doctor 1 -w "it's; absent/out.pcapng"
    expect_check FAILED folder
    eval "$(sed -n 's/^ *\$ \(mkdir .*\)/\1/p' report)"
    [[ -d "it's; absent" ]] || fail "the command did not make the folder"
}

run_tests "$@"
