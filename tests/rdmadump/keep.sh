#!/usr/bin/env bash
# --keep, rings of several runs, and compressed files.
# shellcheck source=tests/rdmadump/common.sh
source "$(dirname "$0")/common.sh"

bytes_in() { stat -c %s "$@" | awk '{ sum += $1 } END { print sum }'; }

test_keep_bounds_the_size_over_restarts() {
    mkdir kept
    local first
    SIMNIC_PACKETS=3000 record -w kept/cap.pcapng --keep 4M
    first=$(echo kept/*)
    sha256sum kept/* >first.sum
    SIMNIC_PACKETS=3000 record -w kept/cap.pcapng --keep 4M
    sha256sum --quiet -c first.sum
    expect_equal "$(find kept -name 'cap_2*Z.pcapng' | wc -l)" 2 files
    for _ in 1 2 3 4; do SIMNIC_PACKETS=15000 record -w kept/cap.pcapng --keep 4M; done
    [[ ! -e $first ]] || fail 'the oldest file is still there'
    (($(bytes_in kept/*) <= 4000000 && $(bytes_in kept/*) > 3000000)) || fail "it keeps $(bytes_in kept/*) bytes"
}

test_keep_deletes_only_what_it_wrote() {
    SIMNIC_PACKETS=10 record -w cap.pcapng --keep 1d
    SIMNIC_PACKETS=10 record -w other.pcapng --keep 1d
    local own=(cap_*) twin=cap_20200101T000000.00000
    cp "${own[0]}" "${twin}1Z.pcapng"
    cp "$SAMPLES/healthy.pcap" "${twin}2Z.pcapng"
    ln -s "${own[0]}" "${twin}3Z.pcapng"
    echo notes >"${twin}4Z.pcapng"
    SIMNIC_PACKETS=10 record -w cap.pcapng --keep 1d
    # Another program has taken the name of this one.
    local all=(cap_*)
    cp "$SAMPLES/healthy.pcap" "${all[-1]}"
    touch -hd '2 days ago' ./*
    printf '%s\n' ./*_* >before
    SIMNIC_PACKETS=10 record -w cap.pcapng --keep 1d
    expect_equal "$(printf '%s\n' ./*_* | comm -13 - before)" "./${own[0]}" 'what was deleted'
}

test_keep_bounds_the_age_on_a_silent_link() {
    SIMNIC_PACKETS=10 start -w cap.pcapng --keep 2s
    local first=(cap_*)
    expect_contains "$(refusal 1 -w cap.pcapng --keep 2s)" 'another capture is writing'
    wait_until test ! -e "${first[0]}"
    stop
    (($(find . -name 'cap_*' | wc -l) >= 2)) || fail 'younger files went too'
}

test_a_killed_run_keeps_its_compressed_file_readable() {
    SIMNIC_PACKETS=1000 TMPDIR=$SCRATCH start -w cap.pcapng.gz --keep 1d
    local file=(cap_*Z.pcapng.gz)
    wait_until has_packets "${file[0]}" 1000
    kill -KILL "$capture"
    expect_status 137 wait "$capture"
    gzip -t "${file[0]}"
    touch -d '2 days ago' "${file[0]}"
    SIMNIC_PACKETS=10 record -w cap.pcapng.gz --keep 1d
    [[ ! -e ${file[0]} ]] || fail 'the next run has not taken the file over'
}

test_mistakes_with_keep() {
    local case
    while IFS='|' read -ra case; do
        # shellcheck disable=SC2086
        expect_contains "$(refusal 2 ${case[0]})" "${case[1]}"
    done <<'END'
-w x --keep 30m|needs a clear unit
-w x --keep 30|needs a clear unit
-w x --keep 1k|a size from 1M
-w x --keep soon|such as 7d or 50G
-w x --keep 1d,2d|one age and one size
-w x --keep 1d -W 3|exclude each other
-w x --keep 10M -C 6|half the size
-w x --keep 1d --format pcap|needs pcapng
-w %F/x --keep 1d|in one folder
-w - --keep 1d|not a pipe
--keep 1d|need a file to write
END
}

test_a_reader_warns_of_a_ring_with_two_runs() {
    SIMNIC_PACKETS=4000 record -w ring -C 0.1 -W 4
    expect_lacks "$(rdmascope ring? 2>&1)" 'runs of rdmadump'
    SIMNIC_PACKETS=1500 record -w ring -C 0.1 -W 4
    rdmascope --json ring? >report.json 2>/dev/null
    expect_json report.json '.capture.warnings | any(test("from 2 runs of rdmadump, and the last run begins with ring0"))'
}

test_a_name_asks_for_compression() {
    mkcapture generate --packets 200000 in.pcap >/dev/null
    rdmadump -qr in.pcap -w plain.pcapng
    local suffix tool
    for tool in gzip zstd; do
        suffix=${tool/gzip/gz} suffix=${suffix/zstd/zst}
        rdmadump -qr in.pcap -w "out.pcapng.$suffix"
        (($(bytes_in "out.pcapng.$suffix") * 2 < $(bytes_in plain.pcapng))) || fail "$tool has saved little"
        "$tool" -dc "out.pcapng.$suffix" >unpacked.pcapng
        expect_equal "$(capinfos -TrcdM unpacked.pcapng | cut -f2-)" "$(capinfos -TrcdM plain.pcapng | cut -f2-)"
        expect_equal "$(packets_in "out.pcapng.$suffix")" "$(packets_in plain.pcapng)"
        expect_equal "$(rdmascope --csv "out.pcapng.$suffix")" "$(rdmascope --csv plain.pcapng)"
    done
    SIMNIC_PACKETS=3000 record -w live.pcapng.gz -C 0.1
    gzip -d live.pcapng.gz live.pcapng1.gz live.pcapng2.gz
    expect_exact_accounts live.pcapng*
}

test_a_compressed_file_on_a_full_disk_stays_whole() {
    mkcapture generate --packets 400000 in.pcap >/dev/null
    expect_status 1 prlimit --fsize=2000000 rdmadump -r in.pcap -w out.pcapng.zst --stats stats.json 2>log
    expect_contains "$(<log)" 'Make room'
    zstd -qt out.pcapng.zst
    expect_json stats.json ".written > 0 and .written == $(packets_in out.pcapng.zst) and .received == .written + .drops.output"
}

run_tests "$@"
