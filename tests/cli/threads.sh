#!/usr/bin/env bash
# The output is the same for any number of threads. They begin after the first MiB of a file, and it is mapped
# in windows of 4 MiB, so the captures here are larger than that.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

# A file is mapped, but three threads or more read long records in pieces.
make_short() { mkcapture generate --packets 80000 --loss 0.01 "$@" >/dev/null; }
make_long() { mkcapture generate --packets 8000 --loss 0.01 --snap 0 "$@" >/dev/null; }

# Leaves all that one thread has put out in ./alone, and its standard output in ./report. $INPUT, if set, comes through a pipe.
expect_same() { # argument...
    local threads
    for threads in 1 2 5; do
        { rdmascope "$@" --threads $threads < <(cat "${INPUT:-/dev/null}") || echo "exit status $?"; } >report 2>err
        ((threads > 1)) || cat report err >alone
        cat report err | cmp alone - || fail "$threads threads differ: $*"
    done
}

overwrite() { # file offset; the bytes come from standard input
    dd of="$1" bs=1M seek="$2" oflag=seek_bytes conv=notrunc status=none
}

test_every_kind_of_output() {
    local make
    for make in make_short make_long; do
        $make capture.pcap
        $make --seed 1 --packets 6000 shorter.pcap
        expect_same --fail-on warning capture.pcap
        expect_contains "$(<alone)" 'exit status 1'
        expect_same --json capture.pcap
        expect_same --html - capture.pcap
        expect_same annotate capture.pcap -
        expect_same compare --json capture.pcap shorter.pcap
        expect_json report '.totals.matched == 6000'
    done
}

test_the_samples_in_one_file() {
    # They have CM, pauses, wrong ICRCs and several links. Their times step back from one to the next.
    mergecap -a -w samples.pcapng "$SAMPLES"/*.pcap*
    cat samples.pcapng{,,,,,,,} >capture.pcapng
    (($(wc -c <capture.pcapng) > 4 << 20)) || fail 'the samples are too small for threads'
    expect_same --json capture.pcapng
    INPUT=capture.pcapng expect_same --json -
}

test_hostile_traffic() {
    local kind
    for kind in $(mkcapture kinds); do
        mkcapture hostile "$kind" --packets 4000 --snap 0 capture.pcap
        zstd -q -1 -f capture.pcap
        expect_same --json capture.pcap.zst
    done
}

test_wrong_icrcs_are_found_in_any_form() {
    make_long capture.pcap
    local offset form
    for offset in 1500500 2000500 5000300; do printf 'damage' | overwrite capture.pcap $offset; done
    for form in vlan big-endian vxlan; do
        mkcapture rewrite $form capture.pcap $form.pcap
        expect_same --json $form.pcap
    done
    expect_same --json capture.pcap
    expect_json report '.totals.bad_icrc == 3'
    expect_same --json --no-icrc capture.pcap
    expect_json report '.totals.bad_icrc == 0'
}

test_pipes_compression_and_several_files() {
    make_short short.pcap
    make_long long.pcap
    expect_same --json short.pcap
    local whole file
    whole=$(jq -c .totals report)
    gzip -1 -k short.pcap
    for file in short.pcap short.pcap.gz; do
        INPUT=$file expect_same --json -
        expect_equal "$(jq -c .totals report)" "$whole"
    done
    expect_same --json long.pcap short.pcap short.pcap.gz
    expect_json report '.capture.packets == 168000'
}

test_records_that_grow_and_giant_ones() {
    make_short short.pcap
    make_long long.pcap
    editcap short.pcap short.pcapng
    editcap long.pcap long.pcapng
    local size
    for size in 20000 200000 5000000; do
        head -c $size /dev/zero | pcapng_block 0x4000 >block
        cat short.pcapng block long.pcapng block block short.pcapng >capture.pcapng
        expect_same --json capture.pcapng
        expect_json report '.capture | .packets == 168000 and .warnings == []'
    done
}

test_files_that_end_badly() {
    local make
    for make in make_short make_long; do
        $make capture.pcap
        head -c 6000001 capture.pcap >cut.pcap
        expect_same cut.pcap
        expect_contains "$(<alone)" 'cut off in the middle'
        zstd -q -1 -c capture.pcap >whole.zst
        head -c -100 whole.zst >cut.zst
        expect_same cut.zst
        expect_contains "$(<alone)" 'the compressed data is cut off'
        head -c 9000000 /dev/zero >>capture.pcap
        expect_same capture.pcap
        expect_contains "$(<alone)" 'it ends in zeros'
        echo more >>capture.pcap
        expect_same capture.pcap
        expect_contains "$(<alone)" 'it is damaged'
    done
}

test_an_error_in_a_late_block() {
    make_long capture.pcap
    editcap capture.pcap capture.pcapng
    { little_endian 0x1a2b3c4d 4 && little_endian 9 4 && little_endian -1 8; } | pcapng_block 0x0a0d0d0a >>capture.pcapng
    expect_same capture.pcapng
    expect_contains "$(<alone)" 'exit status 2'
    expect_contains "$(<alone)" 'pcapng version 9'
}

test_a_recording() {
    make_short capture.pcap
    rdmadump -q -r capture.pcap -w recording.pcapng --trigger nak --before 40 --after 20
    (($(wc -c <recording.pcapng) > 2 << 20)) || fail 'the recording is too small for threads'
    expect_same --json recording.pcapng
    expect_json report '.capture.omitted_packets > 0'
    INPUT=recording.pcapng expect_same --html - -
}

test_a_mapped_file_that_shrinks_is_an_error_and_no_crash() {
    make_short --packets 200000 capture.pcap
    mkfifo copy
    rdmascope annotate --threads 2 capture.pcap copy 2>err &
    # rdmascope waits for the pipe, in the middle of its second reading.
    { head -c 6000000 && truncate -s 0 capture.pcap && cat; } <copy >/dev/null
    expect_status 2 wait $!
    expect_contains "$(<err)" 'became shorter'
}

test_the_number_is_checked() {
    expect_refusal --threads --threads 0 "$LOSSY"
    expect_refusal --threads --threads many "$LOSSY"
}

run_tests "$@"
