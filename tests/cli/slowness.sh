#!/usr/bin/env bash
# Why it is slow: the time split, storage commands, and rdmascope job and summary.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

# Seeds of the job model. With four hosts, the straggler is the first, the third, the second; the fourth hangs.
LATE_RING=15 NCCL_LATE_START=16 NCCL_LATE_DATA=21 HUNG_RING=22 HEALTHY_RING=28

job_captures() { # seed [hosts]
    mkdir -p "job$1"
    slowmodel write "$1" "job$1" --hosts "${2:-4}" >/dev/null
}

first_finding() { rdmascope "$@" --json | jq -r '.verdict[0] | "\(.kind) \(.severity) \(.blames.hosts // [] | join(","))"'; }

test_the_parts_of_the_time_add_up_in_every_sample() {
    local file
    for file in "$SAMPLES"/*.pcap*; do
        rdmascope --json "$file" >report.json
        # shellcheck disable=SC2016
        expect_json report.json 'all(.connections[]; [.time_ns[]] as $parts | ($parts | add) == .duration_ns and ($parts | min) >= 0
            and .time_ns[.limited_by] == ($parts | max) and (.waiting_for != null) == (.limited_by == "application"))'
    done
    expect_contains "$(rdmascope "$SAMPLES/outage_full_queue.pcap" | unwrapped)" '192.0.2.1 spends its time sending packets again'
}

test_storage_in_each_protocol() {
    local name
    for name in nvme nfs3 nfs4 smb iser; do
        mkcapture storage $name --packets 400 --snap 0 storage.pcap
        rdmascope --json storage.pcap >report.json
        expect_equal "$(jq -c '[.storage[] | [.protocol, .client, .server, .operation, .commands, .errors]]' report.json)" \
            "[[\"${name%[34]}\",\"192.0.2.1\",\"192.0.2.2\",\"read\",50,0],[\"${name%[34]}\",\"192.0.2.1\",\"192.0.2.2\",\"write\",50,2]]"
        expect_json report.json '[.slow_commands[] | [.frame, .reply_frame, .operation, .latency_ns, .cause]] == [[81, 83, "read", 800003000, "server"]]'
        expect_json report.json '[.verdict[].kind] == ["command_error", "slow_server"] and .notes == []'
    done
    expect_contains "$(rdmascope storage.pcap | unwrapped)" '2 check condition (0x2)'
    expect_equal "$(rdmascope --json --slow-command 1s storage.pcap | jq -c .slow_commands)" '[]'
    expect_equal "$(rdmascope --json --since 0.5s storage.pcap | jq '[.storage[].commands] | add')" 80
    expect_refusal '--slow-command: give a time' --slow-command fast storage.pcap
}

test_a_capture_without_the_commands_says_how_to_get_them() {
    mkcapture storage nvme --packets 400 --snap 58 cut.pcap
    expect_contains "$(rdmascope cut.pcap | unwrapped)" 'capture with rdmadump -s commands'
    # NFS calls can be paired by their first bytes, but not named.
    mkcapture storage nfs4 --packets 400 --snap 128 cut.pcap
    rdmascope --json cut.pcap >report.json
    expect_json report.json '[.storage[] | [.operation, .commands]] == [["unknown", 100]] and (.notes[0] | test("-s commands"))'
    expect_lacks "$(rdmascope "$HEALTHY")" '-s commands'
}

test_a_straggler_from_a_mirror_from_captures_and_from_summaries() {
    local host
    job_captures $LATE_RING
    cd job$LATE_RING
    for host in 0 1 2 3; do rdmascope summary - -o host$host.summary <host$host.pcap; done
    expect_equal "$(first_finding mirror.pcap)" 'straggler warning 192.0.2.1'
    expect_equal "$(first_finding job host?.pcap)" 'straggler warning 192.0.2.1'
    expect_equal "$(first_finding job host[01].summary host[23].pcap)" 'straggler warning 192.0.2.1'
    rdmascope job --json host?.summary >report.json
    expect_json report.json '(.connections | length) == 4 and [.hosts[].address][0] == "192.0.2.1" and (.hosts | length) == 4'
    expect_json report.json '.hosts[0].waited_for_ns > 10 * ([.hosts[1:][].waited_for_ns] | max)'
    # The other hosts are idle too, but only because they wait.
    rdmascope job host?.summary | unwrapped >report.txt
    expect_contains "$(<report.txt)" 'waiting for another host of the job'
    ! grep -E 'Look at the application on 192.0.2.[234]' report.txt || fail 'an innocent host is pointed at'
    (($(wc -c <host0.summary) < 10000)) || fail 'a summary is not small'
    expect_status 1 rdmascope job --fail-on warning host?.summary >/dev/null
    expect_contains "$(rdmascope host0.summary | unwrapped)" 'This report comes from a summary of'
}

test_one_hosts_capture_blames_nobody_and_says_what_to_do() {
    job_captures $LATE_RING
    rdmascope --json job$LATE_RING/host1.pcap >report.json
    expect_json report.json '.findings == [] and (.notes[0] | test("rdmascope job")) and all(.hosts[]; .waited_for_ns == null)'
    # The straggler's own capture is missing.
    rdmascope job --json job$LATE_RING/host[123].pcap >report.json
    expect_json report.json '.findings == [] and (.notes[0] | test("Only 3 hosts"))'
}

test_a_hang_is_an_error_and_a_healthy_job_is_healthy() {
    job_captures $HUNG_RING
    job_captures $HEALTHY_RING
    expect_equal "$(first_finding job job$HUNG_RING/host?.pcap)" 'straggler error 192.0.2.4'
    expect_equal "$(rdmascope job --json job$HEALTHY_RING/host?.pcap | jq -r .outcome)" healthy
}

test_a_hang_shows_by_the_time_at_which_the_capture_stopped() {
    job_captures $HUNG_RING
    # The filter leaves out the last frame, which is not RDMA. A live capture then notes a later end, as is added here.
    rdmadump -qr job$HUNG_RING/mirror.pcap -w only_rdma.pcapng udp
    expect_equal "$(first_finding only_rdma.pcapng)" 'null null '
    local stop
    stop=$(($(rdmascope --json only_rdma.pcapng | jq '.capture.start_time_ns / 1e9 | floor') + 5))000000000
    {
        little_endian 0 4 && little_endian $((stop >> 32)) 4 && little_endian "$stop" 4
        little_endian 3 2 && little_endian 8 2 && little_endian $((stop >> 32)) 4 && little_endian "$stop" 4
    } | pcapng_block 5 >>only_rdma.pcapng
    expect_equal "$(first_finding only_rdma.pcapng)" 'straggler error 192.0.2.4'
}

test_nccl_names_ranks_and_tells_a_late_sender_from_a_late_receiver() {
    job_captures $NCCL_LATE_START
    job_captures $NCCL_LATE_DATA
    expect_contains "$(rdmascope job job$NCCL_LATE_START/host?.pcap | unwrapped)" '192.0.2.3 (rank 2) is late'
    expect_contains "$(rdmascope job job$NCCL_LATE_START/host?.pcap | unwrapped)" 'It is a receiver that is not ready'
    expect_contains "$(rdmascope job job$NCCL_LATE_DATA/host?.pcap | unwrapped)" 'It is a late sender'
    rdmascope --json job$NCCL_LATE_DATA/mirror.pcap >report.json
    expect_json report.json '[.hosts | sort_by(.address)[].ranks] == [[0], [1], [2], [3]]'
}

test_a_loss_is_placed_between_two_points() {
    cp "$LOSSY" sender.pcap
    editcap -t 3600 "$LOSSY_AT_RECEIVER" receiver.pcap
    local order
    for order in 'sender.pcap receiver.pcap' 'receiver.pcap sender.pcap'; do
        xargs rdmascope job --json <<<"$order" >report.json
        expect_json report.json '(.connections | length) == 1 and .totals.nak_seq == 3 and [.verdict[].kind] == ["network_loss"]'
        expect_json report.json '.verdict[0] | .blames.hosts == []
            and (.summary | contains("3 packets from 192.0.2.1 to 192.0.2.2 passed sender.pcap and never reached receiver.pcap"))'
    done
}

test_several_hosts_files_without_job_get_a_hint() {
    expect_contains "$(rdmascope "$LOSSY" "$LOSSY_AT_RECEIVER" 2>&1 | unwrapped)" 'run rdmascope job FILE'
    # These clocks differ by more than the captures' length.
    expect_contains "$(rdmascope "$SAMPLES"/job/host?.pcap 2>&1 | unwrapped)" 'run rdmascope job FILE'
    editcap -c 100 "$LOSSY" part.pcap
    editcap -c 100 "$SAMPLES/job/host0.pcap" rotated.pcap
    expect_lacks "$(rdmascope rotated_*.pcap 2>&1 | unwrapped)" 'run rdmascope job FILE'
    expect_lacks "$(rdmascope part_*.pcap 2>&1)" 'rdmascope job'
}

test_job_and_summary_refuse_mistakes() {
    cp "$HEALTHY" first.pcap
    expect_refusal 'first.pcap is a capture, and is not overwritten' summary "$LOSSY" -o first.pcap
    cmp first.pcap "$HEALTHY"
    rdmadump -qr "$HEALTHY" -w no_packets.pcapng --trigger nak
    expect_refusal 'no_packets.pcapng is a capture, and is not overwritten' summary "$LOSSY" -o no_packets.pcapng
    expect_refusal 'job does not take all of these' --qp 5 job first.pcap
    expect_refusal 'missing.pcap' job first.pcap missing.pcap
    rdmascope summary first.pcap -o first.summary
    rdmascope summary "$LOSSY" -o first.summary
    expect_equal "$(first_finding first.summary)" "$(first_finding "$LOSSY")"
}

run_tests "$@"
