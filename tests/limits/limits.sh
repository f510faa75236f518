#!/usr/bin/env bash
# The limits of docs/limits.md, each tried at the limit and past it, and traffic built to be expensive.
# The caps are on CPU time, which a loaded machine does not inflate.
# shellcheck source=tests/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

capped() { # MiB CPU-seconds command...
    (ulimit -v $(($1 * 1024)) -t "$2" && exec "${@:3}")
}

expect_refusal() { # file cause
    expect_status 2 capped 128 5 rdmascope "$1" 2>errors
    expect_contains "$(cat errors)" "$2"
}

words() { # 32-bit numbers, written little-endian
    local word
    for word; do printf '%b' "$(printf '\\x%02x' $((word & 255)) $((word >> 8 & 255)) $((word >> 16 & 255)) $((word >> 24)))"; done
}

section() { words 0x0a0d0d0a 28 0x1a2b3c4d 1 0xffffffff 0xffffffff 28; }
interface() { words 1 20 1 0 20; }

packet_block() { # bytes in the block
    words 6 "$1" 0 0 0 $(($1 - 32)) $(($1 - 32))
    head -c $(($1 - 32)) /dev/zero
    words "$1"
}

repeat() { # file doublings
    local _
    for _ in $(seq "$2"); do
        cat "$1" "$1" >doubled
        mv doubled "$1"
    done
}

test_block_size() {
    { section && interface && packet_block $((16 << 20)); } >largest
    capped 128 5 rdmascope --json largest >report
    expect_json report '.capture.packets == 1'
    { section && interface && packet_block $(((16 << 20) + 4)); } >larger
    expect_refusal larger "the limit is 16777216"
}

test_a_claimed_length_allocates_nothing() {
    { section && interface && words 6 0xfffffff0 0 0 0 0xffffffd0 0xffffffd0 0; } >claims.pcapng
    expect_refusal claims.pcapng "the limit is 16777216"
    words 0xa1b2c3d4 0x40002 0 0 0xffffffff 1 0 0 0xfffffff0 0xfffffff0 0 >claims.pcap
    expect_refusal claims.pcap "the limits are 1 and 16777216"
}

test_interfaces() {
    interface >many
    repeat many 16
    { section && cat many && packet_block 96; } >most
    capped 128 5 rdmascope --json most >report
    expect_json report '.capture.packets == 1'
    { section && cat many && interface && packet_block 96; } >too-many
    expect_refusal too-many interfaces
}

test_tunnel_depth() {
    local eight=(gre vxlan erspan2 erspan3 gre vxlan erspan2 erspan3)
    mkcapture rewrite "${eight[@]}" "$SAMPLES/write_loss.pcap" deepest
    capped 128 5 rdmascope --json deepest >report
    expect_json report '.totals.nak_seq == 3'
    mkcapture rewrite "${eight[@]}" gre "$SAMPLES/write_loss.pcap" deeper
    capped 128 5 rdmascope --json deeper >report
    expect_json report '.capture | .rdma_packets == 0 and any(.warnings[]; contains("limit of 8"))'
}

test_flows_past_the_limit_are_evicted_and_reported() {
    mkcapture hostile new-qps --packets 700000 - | capped 1536 60 rdmascope --json --qp 700001 - >report
    expect_json report '.capture.evicted_flows >= 200000 and (.connections | length) == 1'
}

test_memory_does_not_grow_with_packets() {
    local kind
    mkcapture generate --packets 2000000 --loss 0.01 - 2>/dev/null | capped 128 30 rdmascope - >/dev/null
    for kind in never-acknowledged endless-gaps nak-storm; do
        echo "$kind"
        mkcapture hostile "$kind" --packets 2000000 - | capped 128 30 rdmascope - >/dev/null
    done
}

test_a_compressed_bomb_is_streamed() {
    packet_block $((1 << 20)) >block
    zstd -q block
    repeat block.zst 11
    { { section && interface; } | zstd -q && cat block.zst; } >bomb
    capped 256 30 rdmascope --json bomb >report
    expect_json report '.capture.packets == 2048'
}

# A gigabyte of comments, in 16,384 sections.
test_comments_do_not_pile_up() {
    {
        words 0x0a0d0d0a 60036 0x1a2b3c4d 1 0xffffffff 0xffffffff $((60000 << 16 | 1))
        head -c 60000 /dev/zero | tr '\0' x
        words 0 60036
    } | zstd -q >sections
    repeat sections 14
    { interface && packet_block 96; } | zstd -q >>sections
    capped 256 30 rdmascope --json sections >report
    expect_json report '.capture.packets == 1'
}

test_compare_refuses_too_many_hosts() {
    mkcapture hostile new-hosts --packets 250002 one
    cp one other
    expect_status 2 capped 1536 30 rdmascope compare one other 2>errors
    expect_contains "$(cat errors)" "more than 250000 pairs"
}

# Each takes under a second. A search of all earlier packets, flows or PSNs would pass the cap.
test_hostile_traffic_costs_linear_time() {
    local kind
    for kind in $(mkcapture kinds); do
        echo "$kind"
        mkcapture hostile "$kind" --packets 200000 hostile.pcap
        capped 1024 10 rdmascope hostile.pcap >/dev/null
        mkcapture hostile "$kind" --packets 60000 hostile.pcap
        cp hostile.pcap same.pcap
        rm -f page annotated
        capped 512 4 rdmascope --html page hostile.pcap >/dev/null
        capped 512 4 rdmascope annotate hostile.pcap annotated 2>/dev/null
        # Pause frames do not cross a switch, so there is nothing to compare.
        [[ $kind == pause-flood ]] || capped 512 4 rdmascope compare hostile.pcap same.pcap >/dev/null
    done
}

# In a comment, an interface's name and the file's name: an escape sequence, a C1 control and a bell.
test_text_from_a_capture_stays_text() {
    local text=$'\e[2J\xc2\x9b\a!' name=$'\e[2J.pcapng'
    {
        words 0x0a0d0d0a 44 0x1a2b3c4d 1 0xffffffff 0xffffffff $((8 << 16 | 1)) && printf %s "$text" && words 0 44
        words 1 36 1 0 $((8 << 16 | 2)) && printf %s "$text" && words 0 36
        packet_block 96
        words 6 96
    } >"$name"
    rdmascope "$name" >output 2>&1
    {
        rdmascope --json "$name"
        rdmascope annotate "$name" "annotated$name"
        expect_status 2 rdmascope compare "$name" "annotated$name"
        expect_status 2 rdmascope "missing$name"
        rdmadump -r "$name" -w "copied$name"
        expect_status 2 rdmadump -r "$name" -w out -c "$text"
        expect_status 1 rdmadump --doctor -i "$text" -w "missing$name/out"
    } >>output 2>&1
    expect_contains "$(cat output)" '[2J.pcapng'
    expect_equal "$(LC_ALL=C matching -aP '[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]' output | cat -v)" '' 'control codes'
}

run_tests "$@"
