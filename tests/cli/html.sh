#!/usr/bin/env bash
# rdmascope --html, in headless Chromium.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

# Leaves in seen.json what html_probe.js saw.
browse() { # page
    command -v chromium >/dev/null || skip 'no chromium'
    local options=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
        --disable-component-update --disable-sync --user-data-dir="$SCRATCH/browser" "--window-size=1300,1000")
    ((EUID != 0)) || options+=(--no-sandbox)
    { cat "$1" && echo '<script>' && cat "$ROOT/tests/cli/html_probe.js" && echo '</script>'; } >probed.html
    HOME=$SCRATCH chromium "${options[@]}" --dump-dom "file://$SCRATCH/probed.html" 2>browser.log | sed -n 's/^SEEN //p' >seen.json
    [[ -s seen.json ]] || fail "the page did not run: $(tail browser.log)"
    expect_json seen.json '.foreign == 0 and all(.plots[]; (.broken | not) and .returns)'
}

test_verdict_and_plot_and_a_name_that_stays_text() {
    local name='<img src=x onerror=document.title=1>&amp;"<!--<script>.pcap'
    cp "$LOSSY" "$name"
    rdmascope --json --html page.html "$name" >report.json
    browse page.html
    expect_equal "$(jq -r .title seen.json)" "rdmascope: $name"
    expect_json seen.json '.headline == "Found 1 problem." and (.findings[0] | startswith("Network loss"))'
    expect_json seen.json '.plots[0] | .drawn == ["Acknowledged", "Data", "Resent", "Sequence NAK", "Lost after the capture point"] and .zooms'
    expect_contains "$(jq -r '.plots[0].tip' seen.json)" $'\nPSN 1048585\n'
}

test_thinning_hides_no_event_and_the_table_sorts() {
    mkcapture generate --packets 500000 --connections 16 --loss 0.01 lossy.pcap >/dev/null
    rdmascope --json --html page.html lossy.pcap >report.json
    (($(wc -c <page.html) < 5000000)) || fail 'the page is over 5 MB'
    browse page.html
    expect_json seen.json '(.plots | length) == 16'
    expect_json seen.json '.naks | (.[0] | length) == 16 and .[0] == (.[1] | reverse) and .[1] == (.[1] | sort)'
    local plotted
    plotted=$(grep -oP '<figure id=plot-\K\d+' page.html | paste -sd,)
    expect_equal "$(jq -c '[.plots[].keys | map(select(test("^(Resent|Sequence NAK)")) | gsub("\\D"; "") | tonumber)]' seen.json)" \
        "$(jq -c "[($plotted) as \$stream | .connections[] | select(.stream == \$stream) | .flags | [.retransmission, .nak_seq]]" report.json)" \
        'events in each plot'
}

test_bars_latencies_and_lanes() {
    mkcapture storage nvme --packets 200000 storage.pcap
    rdmascope --html page.html storage.pcap >/dev/null
    browse page.html
    # The one slow command is the highest dot, and is not lost among 50,000.
    expect_json seen.json '.dots | length <= 3100 and (min_by(.y).title | startswith("read, 800 ms, frame 81, held up by the server"))'
    expect_json seen.json '.bars[0] | (map(.width) | add | . > 0.99 and . < 1.01) and max_by(.width).part == "application"'
    slowmodel write 15 . --hosts 4 >/dev/null
    rdmascope job --html page.html host?.pcap >/dev/null
    browse page.html
    expect_json seen.json '[.lanes[] | [.host, .late > 2]] == [["192.0.2.1", true], ["192.0.2.2", false], ["192.0.2.3", false], ["192.0.2.4", false]]'
    # The clocks differ by up to two seconds, and the lanes still show the same milliseconds.
    expect_json seen.json 'all(.lanes[]; .width > 0.6)'
}

test_every_sample_makes_a_page() {
    local file
    for file in "$SAMPLES"/*.pcap*; do
        rdmascope --html - "$file" | grep -oP '<script type=application/json>\K[^<]*' || fail "no plot for $file"
    done >plots.json
    jq -s . plots.json >all.json
    expect_json all.json 'all(.marks | length > 0)'
}

test_the_page_is_the_same_without_room_for_the_journal() {
    mkdir spool
    mkcapture generate --packets 100000 --loss 0.01 few.pcap >/dev/null
    mkcapture generate --packets 100000 --loss 0.01 --connections 3000 many.pcap >/dev/null
    mergecap -a -w samples.pcapng "$SAMPLES"/*.pcap*
    local file
    for file in few.pcap many.pcap samples.pcapng; do
        TMPDIR=spool rdmascope --html - $file >page.html
        expect_contains "$(<page.html)" '"marks":[['
        TMPDIR=missing rdmascope --html - $file | cmp page.html -
        (ulimit -f 200 && TMPDIR=spool exec rdmascope --html - $file) | cmp page.html -
    done
    expect_equal "$(ls spool)" '' 'temporary files'
}

test_a_capture_is_not_taken_for_the_page() {
    cp "$HEALTHY" first.pcap
    expect_refusal 'first.pcap is a capture, and is not overwritten' --html first.pcap "$LOSSY"
    cmp first.pcap "$HEALTHY"
}

run_tests "$@"
