#!/usr/bin/env bash
# The HTML report in Chromium and Firefox, used with mouse and keyboard. Screenshots stay in build/screenshots.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
[[ -n ${IN_OWN_NAMESPACES:-} ]] || ! command -v npm >/dev/null || "$ROOT/tests/page/prepare" "$BUILD/page"
# The browsers reach no network.
# shellcheck source=../netdev/namespace.sh
. "$ROOT/tests/netdev/namespace.sh"

make_pages() {
    local name
    for name in write_loss write_loss_at_receiver congested_then_paused outage_full_queue sender_stall; do
        rdmascope --html $name.html "$SAMPLES/$name.pcap" >/dev/null
    done
    mkcapture generate --packets 200000 --connections 100 --loss 0.002 many.pcap >/dev/null
    mkcapture generate --packets 300000 --connections 2 --loss 0.002 long.pcap >/dev/null
    scene both-ways both_ways.pcap
    mergecap -w mixed.pcap "$SAMPLES"/{congested_then_paused,mtu_blackhole,remote_access_err,rnr_timer_zero,sender_stall}.pcap
    for name in many long both_ways mixed; do
        rdmascope --json --html $name.html $name.pcap >$name.json
    done
}

read_pages() { # browser program
    local program
    for program in "$2" node pdftotext; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
    ip link set lo up
    make_pages
    ln -s "$BUILD/page/node_modules" .
    cp "$ROOT"/tests/page/*.mjs .
    mkdir -p "$BUILD/screenshots"
    HOME=$SCRATCH TMPDIR=$SCRATCH BROWSER=$1 PROGRAM=$(command -v "$2") SHOTS=$BUILD/screenshots node page.test.mjs
}

test_in_chromium() { read_pages chrome chromium; }
test_in_firefox() { read_pages firefox firefox-esr; }

run_tests "$@"
