#!/usr/bin/env bash
# Output files, replay and selection.
# shellcheck source=tests/rdmadump/common.sh
source "$(dirname "$0")/common.sh"

sample=$SAMPLES/write_loss.pcap

# Each packet's time, lengths and bytes.
digest() { # file [filter]
    tshark -n -r "$1" -Y "${2:-frame}" -o frame.generate_md5_hash:true -T fields \
        -e frame.time_epoch -e frame.len -e frame.md5_hash
}

test_replay_changes_nothing() {
    rdmadump -r "$sample" -s 0 -w out.pcapng
    gzip <out.pcapng | rdmadump -r - -s 0 -w - --format pcap >out.pcap
    expect_equal "$(capinfos -Trt out.pcapng out.pcap | cut -f2 | xargs)" 'pcapng nsecpcap'
    expect_equal "$(digest out.pcap)" "$(digest "$sample")"
}

test_headers_are_enough_for_the_analysis() {
    local file
    for file in "$SAMPLES"/*.pcap; do
        rdmadump -qr "$file" -w out.pcapng
        expect_equal "$(rdmascope --json out.pcapng | jq -c .totals)" "$(rdmascope --json "$file" | jq -c .totals)" "$file"
    done
}

test_replay_keeps_drop_counts() {
    SIMNIC_PACKETS=1050 SIMNIC_OVERSIZE_EVERY=100 record -w first.pcapng -s 0
    rdmadump -r first.pcapng -w second.pcapng
    expect_equal "$(accounts second.pcapng)" "$(accounts first.pcapng)"
}

test_count_and_duration() {
    rdmadump -B 1024 -w live.pcapng -c 77 --stats - >stats.json
    expect_json stats.json '.received == 77 and .written == 77'
    rdmadump -r "$sample" -w replayed.pcapng -c 5 udp
    expect_equal "$(packets_in live.pcapng) $(packets_in replayed.pcapng)" '77 5'
    SIMNIC_PACKETS=0 rdmadump -B 1024 -w live.pcapng --duration 0.2 --stats stats.json
    expect_json stats.json '.seconds >= 0.2'
}

test_capture_filter() {
    rdmadump -r "$sample" -s 0 -w out.pcapng udp port 4791 and src 192.0.2.2
    expect_equal "$(digest out.pcapng)" "$(digest "$sample" 'udp.port == 4791 && ip.src == 192.0.2.2')"
    expect_contains "$(refusal 1 -w out.pcapng udp prot 4791)" "bad capture filter 'udp prot 4791'"
}

test_a_filter_looks_behind_vlan_tags_unless_it_names_them() {
    mkcapture generate --packets 100 plain.pcap >/dev/null
    mkcapture rewrite vlan plain.pcap vlan.pcap
    mkcapture rewrite qinq plain.pcap qinq.pcap
    local filter shares
    while IFS='|' read -r filter shares; do
        expect_equal "$(for file in plain vlan qinq; do
            rdmadump -qr $file.pcap -w out.pcapng --stats - "$filter" | jq '.written / .received'
        done | xargs)" "$shares" "$filter"
    done <<'END'
tcp or udp port 4791|1 1 1
not udp port 4791|0 0 0
vlan and udp|0 1 0
not vlan|1 0 0
ether[12:2] = 0x800|1 0 0
END
}

test_qp_keeps_both_directions_from_the_first_packet() {
    SIMNIC_PACKETS=2000 record -w all.pcapng
    local expected qpn
    expected=$(digest all.pcapng 'infiniband.bth.destqp in {0x103, 0x8003}')
    for qpn in 0x103 32771; do
        rdmadump -r all.pcapng -w out.pcapng --qp $qpn
        expect_equal "$(digest out.pcapng)" "$expected"
    done
    SIMNIC_PACKETS=2000 record -w live.pcapng --qp 0x103
    expect_json stats.json ".written == $(wc -l <<<"$expected") and .written + .filtered == 2000"
}

test_qp_keeps_the_handshake_of_its_connection() {
    local sample=$SAMPLES/rping_cm.pcap qpn
    for qpn in 0x1d 0x21; do
        rdmadump -r "$sample" -w out.pcapng --qp $qpn
        expect_equal "$(frames_matching out.pcapng infiniband.mad) of $(packets_in out.pcapng)" '1 2 3 124 125 of 125'
    done
    rdmadump -r "$sample" -w out.pcapng --qp 0x22 --stats stats.json
    expect_json stats.json '.written == 0 and .filtered == 125'
}

test_replay_keeps_the_speed_of_the_link() {
    SIMNIC_PACKETS=10 record -w in.pcapng
    rdmadump -r in.pcapng -w out.pcapng
    expect_contains "$(capinfos out.pcapng)" 'Speed = 100000000000'
}

test_host() {
    SIMNIC_DEVICES=2 SIMNIC_PACKETS=1000 record -i mlx5_0,mlx5_1 -w out.pcapng --host 192.0.2.4
    expect_equal "$(fields out.pcapng frame ip.addr | sort -u | xargs)" '192.0.2.3,192.0.2.4 192.0.2.4,192.0.2.3'
    expect_json stats.json '.written == 1000 and .filtered == 1000'
}

test_values_take_units_subnets_and_any_letter_case() {
    mkcapture generate --packets 3000 --connections 8 --hosts 8 eight.pcap >/dev/null
    rdmadump -qr eight.pcap -w out.pcap --format PCAP -c 1.5K -B 0.1g --duration 1H
    expect_equal "$(capinfos -TrtcM out.pcap | cut -f2- | xargs)" 'nsecpcap 1500'
    rdmadump -qr eight.pcap -w subnet.pcapng -s 0 --host 192.0.2.4/31
    expect_equal "$(digest subnet.pcapng)" "$(digest eight.pcap 'ip.addr == 192.0.2.4/31')"
    (($(digest subnet.pcapng | wc -l) > 100)) || fail 'the subnet has no traffic'
    rdmadump -qr "$sample" -w recording.pcapng --trigger NAK --before 1MS --after 1k
}

test_files_by_size_are_each_complete() {
    SIMNIC_PACKETS=5050 SIMNIC_OVERSIZE_EVERY=100 record -w part -C 1 -s 0
    local file
    for file in part*; do
        accounts "$file" >file.json
        expect_json file.json ".packets == $(packets_in "$file") and .statistics_blocks == 1 and .isb_ifdrop == .epb_dropcount"
        (($(stat -c %s "$file") < 1005000)) || fail "$file is too large"
    done
    expect_equal "$(echo part*)" 'part part1 part2 part3 part4 part5'
    accounts part* >files.json
    expect_json files.json '.packets == 5000 and .isb_ifdrop == 50'
}

test_a_ring_of_files_keeps_the_latest() {
    mkcapture generate --packets 10000 in.pcap >/dev/null
    rdmadump -r in.pcap -w ring -C 0.1 -W 3 --stats stats.json 2>log
    expect_contains "$(<log)" "overwritten the oldest $(jq '.files - 3' stats.json) files"
    expect_equal "$(echo ring*)" 'ring0 ring1 ring2'
    expect_json stats.json '.files > 6'
    expect_equal "$(capinfos -TrSe ring* | cut -f2 | sort | tail -n 1)" "$(capinfos -TrSe in.pcap | cut -f2)"
}

test_files_by_time_turn_on_a_silent_link_too() {
    SIMNIC_PACKETS=10 rdmadump -B 1024 -w '%s.pcapng' -G 1 -W 2
    expect_equal "$(for file in *.pcapng; do packets_in "$file"; done | xargs)" '10 0'
}

test_files_rotate_on_time_while_packets_wait_for_a_trigger() {
    # The packets may wait for an hour, and the capture would last as long.
    SIMNIC_PACKETS=1000 timeout 60 rdmadump -B 16384 -w '%s.pcapng' -G 1 -W 2 --trigger fault --before 3600s
    expect_equal "$(for file in *.pcapng; do packets_in "$file"; done | xargs)" '0 0'
}

test_packets_that_wait_for_a_trigger_are_no_backlog() {
    SIMNIC_PACKETS=15000 rdmadump -B 16384 -w out.pcapng --trigger fault --before 3600s --duration 0.5 2>log
    expect_lacks "$(<log)" 'what is in the buffer'
}

test_folders_named_by_the_time_are_made() {
    rdmadump -r "$sample" -w '%Y/%s/part' -G 1
    expect_equal "$(rdmascope --json ./*/*/part | jq -c '[(.capture.files | length), .capture.packets]')" "[2,$(packets_in "$sample")]"
    expect_contains "$(refusal 1 -r "$sample" -w absent/%s -G 1)" 'cannot create absent/'
}

test_a_second_capture_leaves_the_file_of_the_first_alone() {
    seq 100000 >out.pcapng
    SIMNIC_PACKETS=1000 start -w out.pcapng
    wait_until has_packets out.pcapng 1000
    expect_contains "$(refusal 1 -r "$sample" -w out.pcapng)" 'another capture is writing out.pcapng'
    stop
    expect_equal "$(packets_in out.pcapng)" 1000
}

test_stats_go_to_a_pipe_by_its_name() {
    expect_equal "$(rdmadump -qr "$sample" -c 5 -w out.pcapng --stats /proc/self/fd/1 | jq .written)" 5
}

test_rotation_warns_where_it_would_lose_files_or_fill_the_disk() {
    warnings() { rdmadump -qr "$sample" "$@" 2>&1; }
    expect_contains "$(warnings -w plain -G 60)" 'will overwrite the last'
    expect_contains "$(warnings -w %H -G 60)" 'will overwrite the last'
    expect_contains "$(warnings -w %H%M -G 60 -C 1 -W 5)" 'does not limit the files'
    expect_equal "$(warnings -w %H%M -G 60 -W 5)$(warnings -w plain -G 60 -W 1)" ''
}

test_no_file_is_made_beside_a_pipe_or_a_link() {
    mkdir nodes
    mkfifo nodes/pipe
    ln -s /proc/self/fd/1 nodes/stdout
    local node rotation
    for node in pipe stdout; do
        for rotation in '-C 0.01' '-C 0.01 -W 3' '-G 1'; do
            # shellcheck disable=SC2086 # two or four words
            expect_status 2 rdmadump -r "$sample" -w nodes/$node $rotation >out 2>log
            expect_contains "$(<log)" 'need a file name'
        done
    done
    expect_equal "$(echo nodes/*)" 'nodes/pipe nodes/stdout'
}

test_a_link_outlasts_a_failure_to_write_through_it() {
    ln -s /proc/self/fd/1 stdout
    expect_contains "$(prlimit --fsize=0 rdmadump -r "$sample" -w stdout 2>&1 >out || true)" 'File too large'
    [[ -L stdout ]] || fail 'the link was removed'
}

test_closed_standard_streams_do_not_spoil_the_file() {
    rdmadump -r "$sample" -w expected.pcapng
    rdmadump -r "$sample" -w out.pcapng -G 3600 <&- 2>&-
    cmp out.pcapng expected.pcapng
    expect_contains "$(rdmadump -r "$sample" -w - 2>&1 >&- || true)" 'cannot write standard output'
}

test_memory_first_ends_when_the_buffer_is_full() {
    SIMNIC_PACKETS=10000 rdmadump -B 2048 -s 0 --memory-first -w out.pcapng --stats stats.json
    expect_json stats.json ".dropped == 0 and .written == $(packets_in out.pcapng) and .written > 1800 and .written < 2000"
}

test_a_large_file_with_padding_reads_in_other_programs() {
    mkcapture generate --packets 12000 --snap 0 in.pcap >/dev/null
    rdmadump -r in.pcap -s 0 -w out.pcapng
    editcap -F nsecpcap out.pcapng by_wireshark.pcap
    cmp <(tail -c +25 by_wireshark.pcap) <(tail -c +25 in.pcap)
    expect_contains "$(tcpdump --count -r - <out.pcapng)" "$(packets_in in.pcap) packets"
}

test_no_file_is_harmed_by_a_job_that_cannot_run() {
    cp "$sample" in.pcap
    ln in.pcap link.pcap
    echo 'not a capture' >notes
    expect_contains "$(refusal 1 -r in.pcap -w link.pcap)" 'is the file being read'
    expect_contains "$(rdmadump -r in.pcap -w - 2>&1 >>link.pcap || true)" 'is the file being read'
    expect_contains "$(refusal 1 -r in.pcap -w out --stats link.pcap)" '--stats names a capture file'
    expect_contains "$(refusal 1 -r notes -w in.pcap)" 'notes: '
    expect_contains "$(refusal 1 -r absent -w in.pcap)" 'absent: No such file'
    expect_contains "$(refusal 1 -i mlx5_9 -w in.pcap)" 'no such RDMA port'
    expect_contains "$(refusal 1 -w in.pcap --stats absent/stats.json)" 'cannot write absent/stats.json'
    expect_contains "$(refusal 1 -w in.pcap --trigger counter:absent)" "has a counter 'absent'"
    expect_contains "$(refusal 1 -w in.pcap -B 100000000000)" '-B, which counts in KiB, would take 102 TB'
    expect_contains "$(refusal 1 -w absent/out)" 'cannot create absent/out'
    cmp in.pcap "$sample"
}

test_a_file_that_was_cut_short_is_replayed_with_a_warning() {
    head -c -10 "$sample" >in.pcap
    rdmadump -qr in.pcap -w out.pcapng 2>log
    expect_contains "$(<log)" 'rdmadump: in.pcap: '
    expect_equal "$(packets_in out.pcapng)" $(($(packets_in "$sample") - 1))
}

test_wrong_usage() {
    local options message
    while IFS='|' read -r options message; do
        read -ra options <<<"$options"
        expect_contains "$(refusal 2 "${options[@]}")" "$message"
    done <<'END'
-i mlx5_0 -C 10|need a file to write
-w -q|--write lacks its value before -q
-w out --stats --memory-first|--stats lacks its value
-D --doctor|exclude each other
--doctor -W 3|-W needs -C or -G
-w out -c many|-c takes a number
-w out -s -1|-s takes a number
-w out --qp 0x1000000|24-bit
-w out --host example|--host takes an IP address
-w out --format erf|pcapng or pcap
-w out -W 3|-W needs -C or -G
-w - -C 1|need a file name
-w out -B 512X|-B takes a
-w out -r a -r b|-r takes one file
-w out --cpu 0,1|one CPU for each interface
-w out -r in -i mlx5_0|exclude each other
-w out --before 5|need --trigger
-w out --trigger nack|There are: fault, nak, rnr
-w out --trigger nak --after 5weeks|neither a number of packets nor a time
-w out --trigger nak -s 40|need the transport headers
-w out --trigger nak --format pcap|needs pcapng
-w out --frobnicate|--frobnicate
END
    expect_contains "$(refusal 2 -w out -r '')" '--read has an empty value'
    expect_contains "$(refusal 2 -w out --qp ' ')" '--qp has an empty value'
    [[ ! -e out ]] || fail 'a file was made'
}

test_help_fits_a_terminal_and_the_manual_names_every_option() {
    expect_equal "$(rdmadump --help | awk 'length > 80')" ''
    local option
    for option in $(rdmadump --help | grep -oP '^ {2,10}\K-[-\w]+'); do
        [[ $option == -h ]] || grep -qE -- "[\` ]${option}[\` ,]" "$ROOT/docs/capturing.md" || fail "no $option in the manual"
    done
}

test_status_line_on_a_terminal() {
    SIMNIC_PACKETS=1234 script -qfc 'rdmadump -B 1024 -w out.pcapng' screen </dev/null >/dev/null &
    wait_until grep -qs 'dropped 0  received 1,234' screen
    kill $!
}

test_commands_are_kept_and_user_data_is_not() {
    local name
    for name in nvme nfs3 nfs4 smb iser; do
        mkcapture storage $name --packets 400 --snap 0 whole.pcap
        SIMNIC_REPLAY=whole.pcap record -s Commands -w live.pcapng
        rdmadump -qr whole.pcap -s commands -w cut.pcapng
        expect_equal "$(rdmascope --json cut.pcapng | jq -c .storage,.slow_commands)" "$(rdmascope --json whole.pcap | jq -c .storage,.slow_commands)"
        expect_equal "$(fields live.pcapng frame frame.cap_len)" "$(fields cut.pcapng frame frame.cap_len)"
        expect_equal "$(fields cut.pcapng 'frame contains dd:dd:dd:dd' frame.number)" '' "user data of $name"
    done
    rdmadump -qr whole.pcap -w headers.pcapng
    expect_equal "$(rdmascope --json headers.pcapng | jq -c .storage)" '[]' 'commands by default'
    slowmodel write 16 . --hosts 4 >/dev/null
    rdmadump -qr mirror.pcap -s commands -w cut.pcapng
    expect_equal "$(rdmascope --json cut.pcapng | jq -c '[.hosts[].ranks[]] | sort')" '[0,1,2,3]'
    expect_equal "$(fields cut.pcapng 'infiniband && frame.len > 1000' frame.cap_len | sort -u)" 70
}

test_a_slow_or_failed_command_is_a_fault() {
    mkcapture storage nvme --packets 400 --snap 0 whole.pcap
    rdmadump -qr whole.pcap -s commands --trigger fault --before 0 --after 0 -w recording.pcapng
    expect_equal "$(fields recording.pcapng frame.comment frame.comment | grep -oE 'slow_server|command_error' | xargs)" \
        'slow_server command_error command_error'
    expect_equal "$(rdmascope --json recording.pcapng | jq -c .storage)" "$(rdmascope --json whole.pcap | jq -c .storage)"
}

run_tests "$@"
