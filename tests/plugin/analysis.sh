#!/usr/bin/env bash
# What the plugin says of a capture: flags, links, measures, preferences and tables.
# shellcheck source=common.sh
. "$(dirname "$0")/common.sh"

test_nak_says_where_its_psn_was_seen() {
    local capture=$SAMPLES/nak_with_every_psn_present.pcap
    local sentence='was seen in frame 5 and was therefore lost or discarded after the capture point'
    expect_equal "$(flags_by_frame "$capture")" "$(lines '9 nak_seq' '9 lost_after_capture')"
    expect_equal "$(fields "$capture" 'frame.number == 9' rdma.analysis.nak_for_frame)" 5
    expect_contains "$(fields "$capture" 'frame.number == 9' rdma.analysis.explanation)" "$sentence"
    local summary
    summary=$(tshark -n -r "$capture" -Y 'frame.number == 9')
    expect_contains "$summary" '[Sequence NAK] [Lost after the capture point] RC Acknowledge'
    expect_contains "$summary" "$sentence"
}

test_storage_commands_in_mid_stream() {
    local name
    for name in nvme nfs4 smb iser; do
        mkcapture storage $name --packets 400 --snap 0 storage.pcap
        expect_equal "$(fields storage.pcap 'rdma.command.latency > 0.1' frame.number rdma.command.{protocol,operation,reply_in,reply_to,latency,cause} -- -2)" \
            "$(lines "81 ${name%4} read 83  0.800003000 server" "83 ${name%4} read  81 0.800003000 server")"
        expect_equal "$(fields storage.pcap rdma.command.failed frame.number)" "$(lines 127 135)"
        expect_equal "$(fields storage.pcap rdma.command.slow frame.number)" 83
    done
    expect_contains "$(tshark -n -r storage.pcap -Y 'frame.number == 127')" '[iSER write reply: check condition (0x2)]'
    expect_equal "$(fields storage.pcap rdma.command.slow frame.number -- -o rdma.slow_command:50 | wc -l)" 100
    expect_contains "$(tshark -qn -r storage.pcap -z rdma,srt | tr -s ' ')" 'iSER read 50 0.000083 0.800003'
    expect_contains "$(tshark -qn -r storage.pcap -z rdma,commands | tr -s ' ')" 'iSER write 192.0.2.1 192.0.2.2 50 2 0 '
    expect_contains "$(tshark -qn -r storage.pcap -z rdma,stat)" 'application on 192.0.2.2'
}

test_a_mirror_of_a_job_names_its_straggler() {
    slowmodel write 16 . --hosts 4 >/dev/null
    expect_contains "$(tshark -qn -r mirror.pcap -z rdma,findings)" '192.0.2.3 (rank 2) is late'
    expect_equal "$(tshark -qn -r mirror.pcap -z rdma,hosts | awk '/^192/ { print $1, $2; exit }')" '192.0.2.3 2'
}

test_flags_are_the_commands_frame_by_frame() {
    local capture
    for capture in "$SAMPLES"/*.pcap; do
        echo "$capture"
        flags_by_frame "$capture" >plugin.txt
        rdmascope --json "$capture" | jq -r '.totals | to_entries[] | select(.value > 0) | "\(.value) \(.key)"' |
            sort >totals.txt
        cut -d' ' -f2 plugin.txt | sort | uniq -c | awk '{ print $1, $2 }' | sort | diff totals.txt -
    done
}

# ICMP, sFlow and iWARP reach the plugin by other ways than RoCE does.
test_the_verdict_on_every_story_is_the_commands() {
    local story
    for story in $(rcmodel story); do
        rcmodel story "$story" 2 --pcap story.pcap >/dev/null
        expect_contains "$(tshark -n -q -r story.pcap -z rdma,findings | tr -s ' \n' ' ')" \
            "$(rdmascope --json story.pcap | jq -r '.verdict[0] | "1 \(.severity): \(.kind) (\(.confidence))"')"
    done
}

test_one_pass_and_two_passes_agree() {
    local capture measures=(expected_psn relative_psn acks_frame ack_rtt original_frame nak_for_frame
        packets_in_flight messages_in_flight new_bytes explanation)
    for capture in "$SAMPLES"/{write_loss_at_receiver,read_resp_loss,rping_cm}.pcap; do
        fields "$capture" rdma frame.number "${measures[@]/#/rdma.analysis.}" >one.txt
        fields "$capture" rdma frame.number "${measures[@]/#/rdma.analysis.}" -- -2 >two.txt
        (($(wc -l <one.txt) > 100)) || fail "too few frames in $capture"
        diff one.txt two.txt
    done
}

test_links_and_measures() {
    local capture=$SAMPLES/nak_with_every_psn_present.pcap
    expect_equal "$(fields "$capture" 'frame.number in {2, 4}' rdma.analysis.acks_frame)" "$(lines 1 3)"
    expect_equal "$(fields "$capture" 'frame.number == 4' rdma.analysis.ack_rtt)" \
        "$(fields "$capture" 'frame.number == 4' frame.time_delta)"
    expect_equal "$(fields "$capture" rdma.analysis.acked_in frame.number rdma.analysis.acked_in -- -2)" \
        "$(lines '1 2' '3 4')"
    expect_equal "$(fields "$capture" 'frame.number in {5..8}' rdma.len \
        rdma.analysis.{relative_psn,packets_in_flight,messages_in_flight})" \
        "$(lines '4096 1 1 1' '4096 2 2 1' '1632 3 3 1' '140 4 4 2')"
    expect_equal "$(frames_matching "$capture" 'rdma.stream == 0 && rdma.qp == 0x244 && rdma.qp == 0x17c' -2)" \
        '1 2 3 4 5 6 7 8 9'
}

test_rnr_timer_and_original_frame() {
    local capture=$SAMPLES/rnr_timer_zero.pcap
    expect_equal "$(fields "$capture" rdma.analysis.nak_rnr rdma.analysis.rnr_delay | uniq)" 0.655360000
    expect_equal "$(fields "$capture" rdma.analysis.retransmission frame.number rdma.analysis.original_frame)" \
        "$(lines '3 1' '7 5' '11 9')"
}

test_expert_summaries_group_under_rdma() {
    tshark -n -q -r "$SAMPLES/write_loss.pcap" -z expert | awk '$3 == "RDMA" { $1 = $1; print }' | sort >summary.txt
    diff summary.txt <(lines '3 Sequence RDMA Lost after the capture point' '3 Sequence RDMA Sequence NAK' \
        '41 Sequence RDMA Retransmission' | sort)
}

test_packets_left_out_on_purpose_are_no_loss() {
    mkcapture generate --packets 400 --connections 1 --hosts 2 whole.pcap >/dev/null
    editcap whole.pcap cut.pcapng 101-300
    editcap -a '101:rdmadump: packets left out on purpose before this one: 200' cut.pcapng marked.pcapng
    expect_contains "$(flags_by_frame cut.pcapng)" psn_gap
    expect_equal "$(flags_by_frame marked.pcapng)" ''
    expect_equal "$(flags_by_frame marked.pcapng -2)" ''
}

test_a_flight_recording_shows_only_the_real_loss() {
    rdmadump -q -r "$SAMPLES/write_loss.pcap" -w windows.pcapng --trigger nak --before 20 --after 3
    expect_equal "$(flags_by_frame windows.pcapng | cut -d' ' -f2 | sort -u)" \
        "$(lines lost_after_capture nak_seq retransmission)"
    expect_lacks "$(tshark -q -r windows.pcapng -z rdma,findings)" capture_loss
}

test_preferences() {
    scene read-of-unknown-mtu read.pcap
    expect_equal "$(flags_by_frame read.pcap)" ''
    expect_equal "$(flags_by_frame read.pcap -o rdma.path_mtu:4096)" '2 psn_gap'

    scene corrupted corrupted.pcap
    expect_equal "$(flags_by_frame corrupted.pcap)" '3 bad_icrc'
    expect_equal "$(flags_by_frame corrupted.pcap -o rdma.check_icrc:false)" ''

    local findings=(tshark -q -r "$SAMPLES/sender_stall.pcap" -z 'rdma,findings')
    expect_contains "$("${findings[@]}")" sender_stall
    expect_lacks "$("${findings[@]}" -o rdma.stall_threshold:60000)" sender_stall
}

test_connection_table_and_its_filters() {
    local capture=$SAMPLES/sender_stall.pcap
    tshark -q -r "$capture" -z rdma,stat | grep 'rdma.stream ==' >table.txt
    expect_equal "$(awk '{ print $2, $3, $4, $5 }' table.txt | sort)" \
        "$(printf '192.0.2.1 %#08x 192.0.2.2 %#08x\n' 21 39 22 44 23 43 24 48)"
    local row
    read -ra row <table.txt
    expect_equal "$(count_matching "$capture" "${row[*]: -3}" -2)" "${row[11]}" 'packets of the first row'
    expect_equal "$(tshark -q -r "$capture" -z 'rdma,stat,rdma.qp == 44' | awk '/rdma.stream/ { print $3 }')" 0x000016
    expect_status 1 tshark -q -r "$capture" -z 'rdma,stat,no such field'
}

test_findings_table() {
    local table
    table=$(tshark -q -r "$SAMPLES/mtu_blackhole.pcap" -z rdma,findings)
    expect_contains "$table" mtu_black_hole
    (($(count_matching "$SAMPLES/mtu_blackhole.pcap" "$(sed -n 's/.* Filter: //p' <<<"$table" | head -1)") > 0)) ||
        fail "the evidence filter matches nothing"
    expect_contains "$(tshark -q -r "$SAMPLES/healthy.pcap" -z rdma,findings)" 'No trouble found'
    tshark -r "$SAMPLES/healthy.pcap" -Y tcp -w tcp.pcapng
    expect_contains "$(tshark -q -r tcp.pcapng -z rdma,findings)" 'no RDMA in this capture'
}

test_response_time_table() {
    local capture=$SAMPLES/write_loss.pcap
    expect_equal "$(tshark -q -r "$capture" -z rdma,srt | awk '$2 == "Stream" { print $4 }')" \
        "$(count_matching "$capture" rdma.analysis.ack_rtt)"
}

test_a_read_filter_and_session_resets_do_no_harm() {
    expect_equal "$(count_matching "$SAMPLES/write_loss.pcap" rdma -2 -R rdma.analysis.nak_seq)" 3
    expect_equal "$(count_matching "$SAMPLES/write_loss.pcap" rdma -M 50)" 244
}

test_findings_outlive_a_session_reset() {
    local sample=$SAMPLES/write_loss.pcap table
    table=$(tshark -n -q -r "$sample" -M 20 -z rdma,findings | tr -s ' \n' ' ')
    expect_contains "$table" 'were lost 3 times'
    expect_contains "$table" 'The recovery took 72.9 ms'
    expect_contains "$table" 'no frames are cited'
    expect_lacks "$table" frame.number
}

# The source is pcap. With pcapng, as from an extcap, tshark dissects only the first file.
test_findings_cover_every_file_of_a_ring_buffer() {
    local table
    table=$(tshark -n -q -i - -w ring.pcapng -b packets:50 -z rdma,findings < <(cat "$SAMPLES/write_loss.pcap") 2>log |
        tr -s ' \n' ' ')
    expect_equal "$(find . -name 'ring_*' | wc -l)" 6
    expect_contains "$table" 'were lost 3 times'
}

test_live_capture_on_the_software_adapter() {
    LD_LIBRARY_PATH=$BUILD/simnic SIMNIC_REPLAY=$SAMPLES/write_loss.pcap \
        tshark -n -l -i rdma-mlx5_0-1 -c 265 -a duration:120 >live.txt
    expect_equal "$(grep -c 'Sequence NAK' live.txt)" 3
    expect_equal "$(grep -c '\[Retransmission\]' live.txt)" 41
    expect_lacks "$(grep RRoCE live.txt)" Malformed
}

test_field_reference_is_current() {
    field_reference | diff "$ROOT/docs/fields.md" - || fail "run: cmake --build build --target field-reference"
    diff <(tshark -G fields | awk -F'\t' '$1 == "F" && $5 == "rdma" { print $3 }' | sort -u) <({
        flag_names | sed 's/^/rdma.analysis./'
        grep -oP '^\| `\Krdma\.[a-z_.]++(?!<)' "$ROOT/docs/fields.md"
        grep '^The kinds:' "$ROOT/docs/fields.md" | grep -oP '`\K\w+' | sed 's/^/rdma.finding./'
    } | sort)
}

run_tests "$@"
