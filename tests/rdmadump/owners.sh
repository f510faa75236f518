#!/usr/bin/env bash
# The owners of the host's QPs, and what else the host says of itself.
# shellcheck source=tests/rdmadump/common.sh
source "$(dirname "$0")/common.sh"

export SIMNIC_CONNECTIONS=5
preload=$netlink

start_owner() { # name
    cp "$(command -v sleep)" "$1"
    "./$1" 600 &
    owner=$!
    wait_until grep -qsF "${1%%$'\n'*}" "/proc/$owner/comm"
}

owners_in() { rdmascope --json "$1" | jq -c '[.connections | sort_by(.a.qpn)[] | .a.owner | .command // .module]'; }

test_owners_show_in_events_reports_and_the_plugin() {
    start_owner trainer
    # The last is the number of the other host's QP.
    host_has_qps 0x100 "$owner" 0x101 nvme_rdma 0x102 "$owner" 0x103 "$owner" 0x8000 ib_core
    SIMNIC_PACKETS=5500 SIMNIC_NAK_EVERY=1001 record -w out.pcapng --events events
    jq -s . events >events.json
    expect_json events.json "map(select(.a.qpn == 256))[0] | .a.owner == {pid: $owner, command: \"trainer\",
        command_line: \"trainer 600\", module: null} + (.a.owner | {container, pod}) and .b.owner == null"
    expect_contains "$(<log)" "192.0.2.1 QP 0x101 belongs to kernel module nvme_rdma."
    expect_equal "$(owners_in out.pcapng)" '["trainer","nvme_rdma","trainer","trainer",null]'
    rdmascope --json out.pcapng >report.json
    expect_json report.json 'all(.connections[]; .b.owner == null) and
        (.capture.ports[0].addresses | map([.gid_index, .address])) == [[0, "fe80::200:ff:fe00:1"], [1, "192.0.2.1"]]'
    rdmascope --html page.html out.pcapng >/dev/null
    local text
    for text in "$(rdmascope out.pcapng)" "$(<page.html)" "$(tshark -qr out.pcapng -z rdma,findings)"; do
        expect_contains "$text" "192.0.2.1 QP 0x100: trainer 600 (pid $owner"
        expect_contains "$text" 'has 192.0.2.1 as GID 1'
    done
    expect_contains "$(tshark -qr out.pcapng -z rdma,stat)" 'A: kernel module nvme_rdma'
    expect_equal "$(frames_matching out.pcapng "rdma.owner.pid == $owner && rdma.owner.command == trainer" -2)" \
        "$(frames_matching out.pcapng 'rdma.qp in {0x100, 0x102, 0x103}' -2)"
    expect_equal "$(fields out.pcapng 'infiniband.bth.destqp == 0x101' rdma.owner.module | sort -u)" nvme_rdma
    rdmadump -qr out.pcapng -w copy.pcapng --qp 0x101
    expect_equal "$(owners_in copy.pcapng)" '["nvme_rdma"]'
}

test_each_rotated_file_and_a_killed_one_has_the_owners() {
    host_has_qps 0x100 ib_iser
    SIMNIC_CONNECTIONS=1 SIMNIC_PACKETS=2000 TMPDIR=$SCRATCH start -w cap -C 0.1
    wait_until eval 'rdmascope --json cap1 2>/dev/null | jq -e ".capture.packets > 500" >/dev/null'
    kill -KILL "$capture"
    expect_status 137 wait "$capture"
    expect_equal "$(owners_in cap) $(owners_in cap1)" '["ib_iser"] ["ib_iser"]'
}

test_a_qp_that_changes_hands_has_each_owner_in_its_time() {
    host_has_qps 0x100 first
    SIMNIC_CONNECTIONS=1 SIMNIC_GBPS=0.002 start -w out.pcapng
    wait_until grown_past 20000
    host_has_qps 0x100 second
    wait_until grep -qa second out.pcapng
    wait_until grown_past $(($(stat -c %s out.pcapng) + 20000))
    stop
    # Between two lists, nothing tells whose it was.
    local owners
    owners=$(tshark -2 -nr out.pcapng -Y 'ip.src == 192.0.2.1' -T fields -e rdma.owner.module | uniq | paste -sd,)
    [[ $owners == ?(first,),second ]] || fail "the owners were: $owners"
}

test_a_process_that_has_ended_is_still_named() {
    start_owner doomed
    host_has_qps 0x100 "$owner"
    SIMNIC_CONNECTIONS=1 SIMNIC_DELAY_MS=300 SIMNIC_PACKETS=1500 SIMNIC_NAK_EVERY=1000 start -w out.pcapng --trigger fault --events events
    kill "$owner"
    host_has_qps
    wait_until has_lines events 1
    stop
    expect_json events '.a.owner.command == "doomed"'
    expect_equal "$(owners_in out.pcapng)" '["doomed"]'
}

test_a_qp_made_just_before_the_end_is_named() {
    SIMNIC_CONNECTIONS=1 SIMNIC_PACKETS=100 start -w out.pcapng
    wait_until all_offered
    host_has_qps 0x100 rpcrdma
    stop
    expect_equal "$(owners_in out.pcapng)" '["rpcrdma"]'
}

test_names_from_the_system_stay_text() {
    local name=$'<b>"\e[2J\xff\n%s' text
    start_owner "$name"
    host_has_qps 0x100 "$owner"
    SIMNIC_CONNECTIONS=1 SIMNIC_PACKETS=1500 SIMNIC_NAK_EVERY=1000 record -w out.pcapng --events events
    expect_json events '.a.owner.command == "<b>\"\u001b[2J\ufffd\n%s"'
    expect_equal "$(wc -l <events)" 1
    rdmascope --html page.html out.pcapng >/dev/null
    expect_lacks "$(<page.html)" '<b>"'
    for text in "$(<log)" "$(rdmascope out.pcapng)" "$(tshark -qr out.pcapng -z rdma,stat -z rdma,findings)" \
        "$(tshark -r out.pcapng -c 70 -O rdma)"; do
        expect_contains "$text" 'x1b[2J'
        expect_lacks "$text" $'\e'
    done
}

test_counters_are_saved_over_time() {
    SIMNIC_GBPS=0.02 SIMNIC_RISING_COUNTERS=np_cnp_sent start -w out.pcapng
    wait_until eval 'rdmascope --json out.pcapng 2>/dev/null | jq -e ".capture.ports[0].counters.np_cnp_sent[1]" >/dev/null'
    stop
    rdmascope --json out.pcapng >report.json
    expect_json report.json '.capture | (.ports[0].counters | keys) == ["np_cnp_sent"] and
        (.ports[0].counters.np_cnp_sent | map(.rose_by) | add) <= .adapter_counters["mlx5_0:1"].np_cnp_sent'
    expect_contains "$(rdmascope out.pcapng)" 'np_cnp_sent of mlx5_0:1 rose by'
}

run_tests "$@"
