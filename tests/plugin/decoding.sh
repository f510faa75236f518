#!/usr/bin/env bash
# The plugin finds RDMA wherever it is, and leaves Wireshark's own decoding sound.
# shellcheck source=common.sh
. "$(dirname "$0")/common.sh"

loss=$SAMPLES/write_loss_at_receiver.pcap
noise='_ws.malformed || _ws.short || _ws.expert'

only_rdma() { tshark -r "$1" -Y 'udp.dstport == 4791' -F pcap -w "$2"; }

expect_same_flags() { # expected-file capture [tshark-option...]
    [[ -s $1 ]] || fail "no flags to compare"
    flags_by_frame "${@:2}" | diff "$1" - || fail "other flags in ${*:2}"
}

test_every_link_layer_and_tunnel_gives_the_same_flags() {
    only_rdma "$loss" plain.pcap
    flags_by_frame plain.pcap >expected.txt
    local form
    for form in vlan qinq fcs sll sll2 raw-ip erspan2 erspan3 gre gre-ip vxlan ipv6 rocev1 erf big-endian \
        arista vn-tag spectrum erspan3-ip vxlan-8472 vxlan-gpe; do
        mkcapture rewrite "$form" plain.pcap "$form.pcap"
        expect_same_flags expected.txt "$form.pcap"
    done
}

# Wireshark's own tools cannot write this link type, so the number is put in by hand.
test_link_type_247() {
    only_rdma "$loss" plain.pcap
    flags_by_frame plain.pcap >expected.txt
    mkcapture rewrite infiniband plain.pcap native.pcap
    mkcapture rewrite infiniband-grh big-endian plain.pcap routed.pcap
    expect_same_flags expected.txt native.pcap
    expect_same_flags expected.txt routed.pcap -2
    expect_equal "$(fields native.pcap 'frame.number == 9' frame.time_epoch)" \
        "$(fields plain.pcap 'frame.number == 9' frame.time_epoch)"

    put_byte() { printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none; }
    cp native.pcap user0.pcap
    put_byte user0.pcap 20 '\x93'
    editcap user0.pcap native.pcapng
    put_byte native.pcapng $(($(od -An -tu4 -j4 -N4 native.pcapng) + 8)) '\xf7'
    expect_same_flags expected.txt native.pcapng

    head -c 5000 native.pcap >cut.pcap
    local status=14
    [[ $(wireshark_series) != 4.[024] ]] || status=2
    expect_contains "$(expect_status $status tshark -r cut.pcap 2>&1)" 'cut short'
}

test_decode_as_and_the_port_preference() {
    flags_by_frame "$loss" >expected.txt
    mkcapture rewrite port-14791 "$loss" moved.pcap
    expect_equal "$(count_matching moved.pcap rdma)" 0
    expect_same_flags expected.txt moved.pcap -d udp.port==14791,infiniband
    expect_same_flags expected.txt moved.pcap -o infiniband.rroce.port:14791
    }

test_port_4791_is_analysed_when_another_dissector_has_taken_it() {
    flags_by_frame "$loss" >expected.txt
    expect_equal "$(count_matching "$loss" infiniband -d udp.port==4791,data)" 0
    expect_same_flags expected.txt "$loss" -d udp.port==4791,data
    expect_same_flags expected.txt "$loss" -d udp.port==4791,dns
}


test_any_source_port() {
    scene low-source-ports ports.pcap
    expect_equal "$(count_matching ports.pcap "rdma.stream == 0 && infiniband && !($noise)" -2)" 8
}

test_a_packet_quoted_by_icmp_is_not_analysed() {
    # An ICMP "port unreachable" that quotes a RoCE ACK, and then the ACK itself.
    local ack='45 00 00 30 00 00 40 00 40 11 00 00 c0 00 02 01 c0 00 02 02 c0 00 12 b7 00 1c 00 00
        11 00 ff ff 00 00 00 22 00 00 00 01 00 00 00 01 00 00 00 00'
    local icmp='45 00 00 4c 00 00 40 00 40 01 00 00 c0 00 02 02 c0 00 02 01 03 03 00 00 00 00 00 00'
    printf '0000 %s\n' "$icmp ${ack//$'\n'/}" "${ack//$'\n'/}" | tr -s ' ' | text2pcap -q -l 101 - quoted.pcapng 2>/dev/null
    expect_equal "$(fields quoted.pcapng infiniband frame.number)" "$(lines 1 2)"
    expect_equal "$(frames_matching quoted.pcapng rdma)" 2
}

test_roce_inside_a_payload_is_only_payload() {
    scene nested nested.pcap
    expect_equal "$(fields nested.pcap rdma infiniband.bth.psn rdma.stream rdma.analysis.nak_seq -- -2)" \
        "$(lines '0,7 0' '0 0')"
}

test_headers_only_reads_like_the_whole_packet() {
    local snap
    only_rdma "$SAMPLES/write_loss.pcap" whole.pcap
    tshark -n -r whole.pcap >whole.txt
    for snap in 70 128; do
        editcap -s $snap whole.pcap cut.pcap
        tshark -n -r cut.pcap | diff whole.txt -
        expect_equal "$(count_matching cut.pcap '_ws.malformed || _ws.short')" 0
    done
    # An ACK without its ICRC is whole enough; a WRITE without its RETH is not.
    editcap -s 58 whole.pcap cut.pcap
    expect_equal "$(fields cut.pcap '_ws.malformed || _ws.short' infiniband.bth.opcode | sort -u)" 6
}

test_healthy_traffic_draws_no_expert_item() {
    scene awkward-sends sends.pcap
    mkcapture rewrite ipv6 sends.pcap ipv6.pcap
    local capture
    for capture in sends.pcap ipv6.pcap; do
        (($(count_matching $capture "$noise" --disable-protocol rdma) > 0)) || fail "$capture provokes nothing"
        expect_equal "$(count_matching $capture "rdma && !($noise)" -2)" 7 "quiet frames in $capture"
    done
    expect_equal "$(frames_matching "$SAMPLES/healthy.pcap" "udp && ($noise)")" ''
}

test_other_udp_over_ipv6_keeps_its_checksum_warning() {
    scene placement roce.pcap
    mkcapture rewrite ipv6 roce.pcap first.pcap
    echo "0000 60 00 00 00 00 09 11 40 $(printf '01 %.0s' {1..32})c0 00 c0 01 00 09 00 00 ff" |
        text2pcap -q -e 0x86dd - second.pcap 2>/dev/null
    mergecap -a -w both.pcapng first.pcap second.pcap
    expect_equal "$(frames_matching both.pcapng udp.checksum.zero)" 5
}

test_xrc() {
    scene xrc xrc.pcap
    expect_equal "$(flags_by_frame xrc.pcap | grep -v retransmission)" \
        "$(lines '5 psn_gap' '6 nak_seq' '6 lost_before_capture' '8 nak_rnr')"
    expect_equal "$(frames_matching xrc.pcap rdma.xrc_srq)" '1 3 5 7'
    expect_equal "$(fields xrc.pcap 'frame.number == 1' infiniband.reth.{r_key,dmalen})" '0x00001234 64'
    expect_equal "$(fields xrc.pcap infiniband.aeth.syndrome infiniband.aeth.msn)" "$(lines 1 2 2 2)"
    expect_equal "$(fields xrc.pcap rdma.analysis.rnr_delay rdma.analysis.rnr_delay)" 0.000010000
    expect_contains "$(tshark -r xrc.pcap -c 1)" 'XRC RDMA Write Only QP=0x000022'
}

test_flush_and_atomic_write() {
    scene placement placement.pcap
    expect_equal "$(fields placement.pcap infiniband.reth.r_key frame.number infiniband.reth.r_key)" \
        "$(lines '1 0x00001234' '3 0x00001234')"
    expect_equal "$(frames_matching placement.pcap "$noise")" ''
}

test_congestion_signals() {
    local capture=$SAMPLES/congested_then_paused.pcap
    expect_equal "$(tshark -r "$capture" -Y rdma.analysis.cnp | grep -c ' CNP QP=0x')" 10
    expect_equal "$(count_matching "$capture" 'rdma.analysis.pause && macc')" 30
}

test_upper_layers_decode_as_without_the_plugin() {
    scene upper-layers upper.pcap
    local capture protocols=
    for capture in upper.pcap "$ROOT"/tests/plugin/data/{nfs,nvme}.pcap; do
        diff <(tshark -n -r "$capture" --disable-protocol rdma) <(tshark -n -r "$capture")
        protocols+=$(fields "$capture" rdma frame.protocols)$'\n'
    done
    local layer
    for layer in ethertype:ip:icmp smb_direct rpcordma:rpc:nfs nvme-rdma; do
        expect_contains "$protocols" ":$layer"
    done
}

test_damaged_captures_cause_no_crash_and_no_dissector_bug() {
    local name form snap seed
    for name in xrc placement awkward-sends; do scene $name $name.part; done
    editcap -F pcap -r "$SAMPLES/rping_cm.pcap" cm.part 1-25
    mergecap -a -F pcap -w roce.pcap ./*.part
    for form in ipv6 rocev1 erf vxlan; do mkcapture rewrite $form roce.pcap $form.form; done
    mkcapture hostile random-headers --packets 100 random.form >/dev/null
    mergecap -a -w forms.pcapng roce.pcap ./*.form "$SAMPLES/congested_then_paused.pcap"
    for snap in 15 34 42 43 53 54 57 66 70 81 110; do editcap -s $snap forms.pcapng "s$snap.damaged"; done
    for snap in 54 58 70; do editcap -L -s $snap forms.pcapng "l$snap.damaged"; done
    for seed in {1..6}; do editcap -E "0.0$seed" --seed "$seed" forms.pcapng "e$seed.damaged"; done
    mergecap -a -w damaged.pcapng ./*.damaged

    tshark -n -2 -P -V -O rdma -r damaged.pcapng -z rdma,stat -z rdma,findings -z rdma,srt >output.txt 2>&1 ||
        fail "tshark failed: $(tail -5 output.txt)"
    (($(grep -c 'RDMA Analysis' output.txt) > 3000)) || fail "too few frames reached the plugin"
    expect_equal "$(matching -i -m3 'Dissector bug' output.txt)" '' "dissector bugs"
}

test_plugin_needs_only_what_wireshark_loads() {
    local plugin=("$BUILD"/wireshark/plugins/*/epan/rdmascope.so)
    libraries() { ldd "$1" | awk '{ print $1 }' | sort; }
    expect_equal "$(comm -23 <(libraries "${plugin[0]}") <(libraries "$(type -ap tshark | sed -n 2p)"))" ''
    expect_equal "$(nm -D --defined-only "${plugin[0]}" | matching -v ' plugin_')" '' 'other exported symbols'
}

test_profile_loads() {
    local profile=$SCRATCH/home/.config/wireshark/profiles/RDMA
    mkdir -p "$profile"
    cp "$ROOT"/dissector/plugin/profile/* "$profile"
    local capture=$SAMPLES/nak_with_every_psn_present.pcap
    tshark -C RDMA -n -r "$capture" -Y 'frame.number == 4' >row.txt 2>errors.txt
    grep -qE 'RRoCE 62 0 0x000244 [0-9]+ 0\.00000[0-9]+ RC Acknowledge' row.txt || fail "columns: $(cat row.txt)"
    expect_equal "$(fields "$capture" 'frame.number >= 7' frame.coloring_rule.name -- -C RDMA --color 2>>errors.txt)" \
        "$(lines RDMA RDMA 'RDMA NAK, gap or timeout')"
    expect_equal "$(cat errors.txt)" ''

    # Every filter of the buttons and graphs compiles, and every graphed field exists.
    local filter
    filter=$({ cut -s -d'"' -f6 "$profile"/{dfilter_buttons,io_graphs} && cut -s -d'"' -f14 "$profile/io_graphs"; } |
        grep . | paste -sd '\t' | sed 's/\t/ || /g')
    expect_equal "$(count_matching "$capture" "$filter")" 9
}

run_tests "$@"
