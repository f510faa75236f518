#!/usr/bin/env bash
# rdmadump --anonymize: nothing private is left, and the verdict stays.
# shellcheck source=common.sh
. "$(dirname "$0")/common.sh"

matches() { grep -ao "$@" | sort -u || true; }

# With the stand-ins of the map put back.
verdict_of() { # capture [map]
    rdmascope --json "$1" | jq -S --rawfile map "${2:-/dev/null}" '
        ([$map | split("\n")[] | select(. != "") | split("\t") | {(.[0]): .[1]}] | add // {}) as $original
        | walk(if type == "string" then $original[.] // . else . end)
        | {outcome, totals, storage, counts: (.capture | [.rdma_packets, .missed_packets, .reported_drops, (.warnings | length)]),
           connections: [.connections[] | del(.filter, (.a, .b).owner)],
           findings: [.findings[] | [.kind, .severity, .confidence, .frames, .time_lost_ns, (.blames.hosts | sort)]]}'
}

# Every IP address, GID and MAC address that Wireshark finds, at any depth, in hex. Some mean the same everywhere.
addresses_in() { # capture
    tshark -n -r "$1" -T pdml | grep -P 'name="(eth\.(src|dst)|sll\.src\.eth|ip(v6)?\.(src|dst)|arp\.\w+\.(hw_mac|proto_ipv4)|infiniband\.\S*(gid|gid_ipv4|guid|ip[46])|sflow_245\.agent(\.v6)?)"' |
        grep -oP ' value="\K[0-9a-f]{8,}' | grep -vE '^(0+|f+|0180c2.*|0{20}ffff0{8})$' | sort -u
}

expect_safe() { # capture [option...]
    echo "$1"
    rm -f map.txt
    rdmadump -q -r "$1" --anonymize-map map.txt -w safe.pcapng "${@:2}"
    verdict_of "$1" >before.json
    verdict_of safe.pcapng map.txt >after.json
    diff -U 5 before.json after.json || fail "another verdict for $1"
    addresses_in "$1" >addresses.txt || fail "no address in $1"
    expect_equal "$(od -An -v -tx1 safe.pcapng | tr -d '\n' | matches -Ff <(sed 's/../ &/g' addresses.txt))" '' "addresses left of $1"
}

test_every_sample_keeps_its_verdict_and_loses_its_addresses() {
    local capture
    for capture in "$SAMPLES"/*.pcap; do
        [[ $capture == *native_infiniband* ]] || expect_safe "$capture"
    done
}

test_tunnels_and_link_layers() {
    local form
    for form in vlan+fcs sll2 raw-ip ipv6 rocev1 infiniband-grh spectrum erspan3-ip arista vlan+vxlan+erspan2+sll mirrored; do
        # shellcheck disable=SC2086 # "a+b" is one form inside another.
        mkcapture rewrite ${form//+/ } "$SAMPLES/write_loss.pcap" "$form.pcap"
        expect_safe "$form.pcap"
        expect_equal "$(count_matching safe.pcapng 'ip.checksum.status == 0 || rdma.analysis.bad_icrc' -o ip.check_checksum:TRUE)" 0
    done
}

test_lids_are_replaced() {
    local capture=$SAMPLES/native_infiniband_erf.pcap
    echo 'a key that is the same in each run' >key
    rdmadump -q -r "$capture" --anonymize-key key --anonymize-map map.txt -w safe.pcapng
    diff <(verdict_of "$capture") <(verdict_of safe.pcapng map.txt)
    expect_equal "$(tshark -r safe.pcapng -T fields -e infiniband.lrh.slid | sort -u | sed 's/^/lid:/')" "$(cut -f1 map.txt | sort)"
}

test_the_cm_names_the_same_stand_ins() {
    rdmadump -q -r "$SAMPLES/rping_cm.pcap" --anonymize -w safe.pcapng
    local source destination
    read -r source destination < <(tshark -n -r safe.pcapng -Y infiniband.cm.req -T fields -e ip.src -e ip.dst)
    expect_equal "$(tshark -n -r safe.pcapng -Y infiniband.cm.req -T fields -E separator=' ' \
        -e infiniband.cm.req.prim_localgid_ipv4 -e infiniband.cm.req.prim_remotegid_ipv4 -e infiniband.cm.req.ip_cm.sip4 \
        -e infiniband.cm.req.ip_cm.dip4)" "$source $destination $source $destination"
}

test_notices_iwarp_and_damage() {
    local name
    for name in icmp icmp-v6 sflow iwarp corrupted; do
        private_scene $name $name.pcap
        expect_safe $name.pcap
        expect_json after.json '.findings | length > 0'
        expect_equal "$(count_matching safe.pcapng 'icmp.checksum.status == 0 || icmpv6.checksum.status == 0')" 0
    done
}

test_payloads_go_and_commands_stay() {
    local name
    private_scene everywhere private.pcap
    (($(grep -aoc PRIVATE private.pcap) > 0))
    rdmadump -q -r private.pcap --anonymize -w safe.pcapng
    expect_equal "$(matches -E 'PRIV|VATE' safe.pcapng)" ''
    for name in nvme nfs3 nfs4 smb iser; do
        mkcapture storage $name --packets 400 --snap 0 $name.pcap
        expect_safe $name.pcap
        expect_json after.json '.storage | length > 0'
    done
    rdmadump -q -r "$SAMPLES/healthy.pcap" --anonymize -w safe.pcapng
    (($(wc -c <safe.pcapng) * 5 < $(wc -c <"$SAMPLES/healthy.pcap")))
}

test_one_key_serves_a_job_and_keeps_subnets_together() {
    local capture
    slowmodel write 15 . --hosts 4 >/dev/null
    for capture in host?.pcap; do
        rdmadump -q -r "$capture" --anonymize-key key --anonymize-map "$capture.map" -w "safe-$capture"ng
    done
    expect_equal "$(stat -c %a key host1.pcap.map | paste -sd' ')" '600 600'
    grep -hP '\t192\.' ./*.map | sort -u >map.txt
    expect_equal "$(cut -f2 map.txt | sort | paste -sd' ')" '192.0.2.1 192.0.2.2 192.0.2.3 192.0.2.4'
    expect_equal "$(cut -d. -f1-3 map.txt | sort -u | wc -l)" 1
    expect_equal "$(rdmascope job --json safe-* | jq -r '.verdict[0] | "\(.kind) \(.blames.hosts[0])"')" \
        "straggler $(grep -P '\t192.0.2.1$' map.txt | cut -f1)"

    rdmadump -q -r host1.pcap --anonymize -w one.pcapng
    rdmadump -q -r host1.pcap --anonymize -w two.pcapng
    ! cmp -s one.pcapng two.pcapng || fail 'two runs without a key gave the same stand-ins'
}

test_a_recording_with_its_summary_owners_and_comments() {
    host_has_qps 0x43 $$ 0x2d nvme_rdma
    SIMNIC_REPLAY=$SAMPLES/write_loss.pcap preload=$netlink record --trigger fault --before 5 --after 5 -w recorded.pcapng
    rdmascope annotate recorded.pcapng annotated.pcapng >/dev/null
    local capture
    for capture in recorded annotated; do
        expect_safe $capture.pcapng
        expect_json after.json '.totals.retransmission == 41'
        expect_equal "$(matches -E "Host: $(uname -n)|mlx5_0|192\.0\.2\.|anonymize\.sh" safe.pcapng)" ''
        expect_equal "$(rdmascope --json safe.pcapng | matches -E '192\.0\.2\.[12]"|mlx5_0')" ''
    done
    expect_contains "$(tshark -r safe.pcapng -T fields -e frame.comment)" 'rdmascope: Network loss (warning, likely)'

    editcap -a '20:ask gpu17.example.com' --capture-comment 'rack 7' "$SAMPLES/write_loss.pcap" commented.pcapng
    expect_contains "$(rdmadump -r commented.pcapng --anonymize -w safe.pcapng 2>&1)" 'left out 2 comments'
    expect_equal "$(matches -E 'gpu17|rack' safe.pcapng)" ''

    SIMNIC_REPLAY=$SAMPLES/write_loss.pcap preload=$netlink record --trigger fault --anonymize -w live.pcapng
    expect_equal "$(matches -E "Host: $(uname -n)|mlx5_0" live.pcapng)" ''
    expect_equal "$(rdmascope --json live.pcapng | jq -r '.findings[0].kind, (tostring | test("192\\.0\\.2\\.[12]\""))' | paste -sd' ')" 'network_loss false'
}

test_one_connection_alone_says_what_it_cannot_show() {
    local stall=$SAMPLES/sender_stall.pcap
    expect_contains "$(rdmadump -r "$stall" --qp 0x17 --anonymize -w one.pcapng 2>&1)" 'use --host'
    expect_contains "$(rdmascope one.pcapng)" 'Stream 0 was silent for 6.04 s. Whether it stalled'
    rdmadump -qr "$stall" --host 192.0.2.1 --anonymize -w host.pcapng
    rdmascope --json host.pcapng >host.json
    expect_json host.json '.findings[0].kind == "sender_stall" and all(.notes[]; contains("silent") | not)'
    expect_contains "$(rdmadump -qr "$stall" --qp 0x999 --anonymize -w none.pcapng 2>&1)" 'matches no packet'
}

test_mistakes_lose_nothing() {
    cp "$SAMPLES/healthy.pcap" in.pcap
    expect_status 2 rdmadump -r in.pcap --anonymize
    expect_status 2 rdmadump -r in.pcap --anonymize-map ./in.pcap -w out.pcapng
    echo old >map.txt
    expect_status 1 rdmadump -r in.pcap --anonymize-map map.txt -w out.pcapng
    expect_status 1 rdmadump -r in.pcap --anonymize-key map.txt -w out.pcapng
    expect_equal "$(<map.txt)" old
    cmp in.pcap "$SAMPLES/healthy.pcap"
    test ! -e out.pcapng
}

run_tests "$@"
