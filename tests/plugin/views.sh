#!/usr/bin/env bash
# Findings on frames, Conversations, Follow Stream, the Flow Graph and read filters, as tshark shows them.
# shellcheck source=common.sh
. "$(dirname "$0")/common.sh"

test_findings_stand_on_the_frames_that_the_command_cites() {
    local capture
    for capture in "$SAMPLES"/*.pcap; do
        echo "$capture"
        expect_equal "$(fields "$capture" rdma.finding frame.number rdma.finding -- -2 |
            awk '{ n = split($2, kinds, ","); for (i = 1; i <= n; i++) print $1, kinds[i] }' | sort -u)" \
            "$(rdmascope --json "$capture" | jq -r '.findings[] | "\(.frames[]) \(.kind)"' | sort -u)"
    done
}

test_a_finding_is_an_expert_item_of_its_severity() {
    expect_contains "$(tshark -2qnr "$SAMPLES/write_loss.pcap" -z expert | sed -n '/^Warns/,/^Notes/p')" 'Finding: network_loss'
    expect_contains "$(tshark -2qnr "$SAMPLES/remote_access_err.pcap" -z expert,error)" 'Finding: remote_error'
    expect_equal "$(frames_matching "$SAMPLES/write_loss.pcap" rdma.finding.network_loss -2)" '21 38 99 113 184 197'
    expect_equal "$(count_matching "$SAMPLES/healthy.pcap" rdma.finding -2)" 0
}

# Each link as the times of the frames at its two ends.
links_by_time() { # field [tshark-option...]
    fields "$SAMPLES/write_loss.pcap" rdma frame.number frame.time_epoch "$1" -- -2 "${@:2}" |
        awk '{ time[$1] = $2; link[$1] = $3 } END { for (n in link) if (link[n]) print time[n] ">" time[link[n]] }' | sort
}

test_a_read_filter_keeps_the_links_between_the_frames_that_are_left() {
    local filter link kept
    for filter in 'infiniband.bth.psn & 1' 'rdma.analysis.flags || infiniband.bth.psn == 1048585' 'frame.len > 100 || tcp'; do
        kept=$(fields "$SAMPLES/write_loss.pcap" "$filter" frame.time_epoch)
        for link in rdma.analysis.{acks_frame,acked_in,original_frame,nak_for_frame}; do
            echo "$filter: $link"
            expect_equal "$(links_by_time "$link" -R "$filter")" "$(links_by_time "$link" |
                awk -F'>' 'NR == FNR { kept[$1]; next } $1 in kept && $2 in kept' <(echo "$kept") -)"
        done
    done
    filter='rdma.analysis.nak_seq || tcp'
    expect_contains "$(tshark -2qnr "$SAMPLES/write_loss.pcap" -R "$filter" -z rdma,findings)" \
        "frame.number in {$(frames_matching "$SAMPLES/write_loss.pcap" rdma -2 -R "$filter" | sed 's/ /, /g')}"
}

test_the_protocol_hierarchy_counts_every_frame() {
    expect_equal "$(tshark -qnr "$SAMPLES/write_loss.pcap" -z io,phs | awk -F'[ :]+' '$2 == "rdma" { sum += $4 } END { print sum }')" 244
}

test_a_conversation_is_a_connection() {
    local capture=$SAMPLES/sender_stall.pcap
    expect_equal "$(tshark -2qnr "$capture" -z conv,rdma | grep -c '<->')" "$(rdmascope --json "$capture" | jq '.connections | length')"
    expect_contains "$(tshark -2qnr "$SAMPLES/write_loss.pcap" -z endpoints,rdma | tr -s ' ')" '192.0.2.1 244 '
    # Without an IP header, the row's filter has our own address fields.
    capture=$SAMPLES/native_infiniband_erf.pcap
    local a b
    read -r a _ b _ < <(tshark -2qnr "$capture" -z conv,rdma | grep '<->')
    expect_equal "$(count_matching "$capture" "rdma.addr == \"$a\" && rdma.addr == \"$b\"")" "$(count_matching "$capture" rdma)"
}

followed() { tshark -qnr "$1" -z "follow,rdma,raw,${2:-0}" | grep -E '^\s*[0-9a-f]+$' | tr -d '\t'; }

test_follow_gives_each_payload_once_and_in_order() {
    local capture
    # At the receiver, a lost packet comes after those that followed it.
    for capture in write_loss write_loss_at_receiver read_resp_loss; do
        fields "$SAMPLES/$capture.pcap" 'rdma.len > 0' infiniband.bth.psn data.data | sort -nu | cut -d' ' -f2 >expected.txt
        followed "$SAMPLES/$capture.pcap" >followed.txt
        test -s expected.txt
        cmp expected.txt followed.txt
    done
    expect_equal "$(followed "$SAMPLES/write_loss.pcap" 192.0.2.1:45,192.0.2.2:67 | wc -l)" 160

    editcap -s 100 "$SAMPLES/write_loss.pcap" cut.pcap
    expect_contains "$(tshark -qnr cut.pcap -z follow,rdma,ascii,0)" '[978 bytes missing in capture file]'
}

test_the_flow_graph_has_an_arrow_for_each_packet() {
    tshark -2qnr "$SAMPLES/write_loss.pcap" -z flow,rdma,network | tr -s ' ' >graph.txt
    expect_equal "$(grep -c 'To QP' graph.txt)" 244
    expect_contains "$(<graph.txt)" 'NAK 1048585 |[Sequence NAK] [Lost after the capture point] To QP 0x2d'
    expect_contains "$(<graph.txt)" '(45) ------------------> (67)'
}

run_tests "$@"
