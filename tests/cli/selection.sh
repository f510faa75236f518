#!/usr/bin/env bash
# Asking for a part of a capture: by QP, host, stream, time or error line.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

test_selection_by_qp_and_host() {
    mkcapture generate --packets 2000 --connections 8 --hosts 8 eight.pcap >/dev/null
    selected() { rdmascope --json "$@" eight.pcap | jq -c '[.connections[].a.qpn] | sort'; }
    expect_equal "$(selected --qp 258)" '[258]'
    expect_equal "$(selected --qp 0x103)" '[258]'
    expect_equal "$(selected --qp 0x000100,260)" '[256,260]'
    local by_address
    by_address=$(rdmascope --json eight.pcap |
        jq -c '[.connections[] | select(.a.address == "192.0.2.3" or .b.address == "192.0.2.3") | .a.qpn] | sort')
    expect_equal "$(selected --host 192.0.2.3)" "$by_address"
    expect_equal "$(selected --host 0000:0000:0000:0000:0000:ffff:c000:0203)" "$by_address"
    expect_contains "$(rdmascope --qp 7 eight.pcap)" 'Not judged: no connection in this capture matches'
}

test_subnets_streams_and_log_lines() {
    mkcapture generate --packets 2000 --connections 8 --hosts 8 eight.pcap >/dev/null
    rdmascope --json eight.pcap >all.json
    streams() { rdmascope --json "$@" eight.pcap | jq -c '[.connections[].stream] | sort'; }
    streams_with() { jq -c "[.connections[] | select(any(.a, .b; $1)) | .stream] | sort" all.json; }
    expect_equal "$(streams --stream 2,5)" '[2,5]'
    expect_equal "$(streams --host 192.0.2.4/31)" "$(streams_with '.address | test("[.][45]$")')"
    expect_equal "$(streams --log 'UCX ERROR RC QP 0x102 wqe[0]: SEND s-e [rqpn 0x103 dlid=0]')" "$(streams_with '.qpn == 258')"
    expect_equal "$(streams --log 'Got completion from peer 10.9.9.9<5000> with status=12 remoteGids::ffff:192.0.2.3')" \
        "$(streams_with '.address == "192.0.2.3"')"
    # The address of NCCL's socket is not in the capture, so the report lists those that are.
    rdmascope --log 'Got completion from peer 10.9.9.9<5000> with error 12' eight.pcap | unwrapped >report
    expect_contains "$(<report)" 'Not judged'
    expect_contains "$(<report)" 192.0.2.3
    expect_refusal 'QP number' --log 'something failed' eight.pcap
}

test_since_and_until() {
    naks() { rdmascope --json "$@" "$LOSSY" | jq -c '[.totals.nak_seq, .outcome]'; }
    local times middle
    mapfile -t times < <(tshark -r "$LOSSY" -Y 'infiniband.aeth.syndrome == 0x60' -T fields -e frame.time_epoch)
    expect_equal "${#times[@]}" 3
    middle=${times[1]}
    expect_equal "$(naks --since "$middle") $(naks --until "$middle")" '[2,"problems"] [2,"problems"]'
    expect_equal "$(naks --since "$(date -ud "@$middle" '+%F %T.%N UTC')")" '[2,"problems"]'
    expect_equal "$(TZ=XYZ-5 naks --since "$(TZ=XYZ-5 date -d "@$middle" +%T.%N)")" '[2,"problems"]'
    expect_equal "$(naks --since 1H)" '[0,"not_judged"]'
    expect_refusal --since --since yesterday "$LOSSY"
}

test_a_period_keeps_what_the_handshake_before_it_said() {
    local sample=$SAMPLES/rping_cm.pcap last_of_setup
    last_of_setup=$(tshark -r "$sample" -Y infiniband.cm.rtu.localcommid -T fields -e frame.time_relative | tail -n 1)
    rdmascope --json --since "${last_of_setup}1" "$sample" >late.json
    expect_json late.json '.outcome == "healthy" and any(.connections[]; .transport == "RC" and .pairing == "cm")'
}

test_csv_has_a_row_for_each_connection() {
    mkcapture generate --packets 2000 --connections 30 --loss 0.01 many.pcap >/dev/null
    rdmascope --csv many.pcap >table.csv
    expect_equal "$(awk -F, '{ print NF }' table.csv | sort -u | wc -l)" 1 'counts of columns'
    expect_equal "$(awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
        { print $at["stream"], $at["a_address"], $at["nak_seq"] }' table.csv)" \
        "$(rdmascope --json many.pcap | jq -r '.connections[] | "\(.stream) \(.a.address) \(.naks)"')"
}

run_tests "$@"
