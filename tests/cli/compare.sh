#!/usr/bin/env bash
# rdmascope compare, on Soft-RoCE captures and on pairs from twopoints, which knows what happened.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

# Leaves in runs.json a list of {truth, found}, for the runs whose connections survive.
compare_runs() { # runs twopoints-option...
    local seed
    twopoints --runs "$@" >truth.json
    for ((seed = 1; seed <= $1; seed++)); do
        rdmascope compare --json $seed-a.pcap $seed-b.pcap 2>/dev/null || echo null
    done >found.json
    jq -n --slurpfile truth truth.json --slurpfile found found.json \
        '[$truth, $found] | transpose | map({truth: .[0], found: .[1]} | select(.truth.survived))' >runs.json
}

# `truth(fate)` and `found(fate)` are sorted lists of [point, frame].
# shellcheck disable=SC2016
DEFINITIONS='
    def has_trait($trait): any(.truth.traits[]; . == $trait);
    def truth($fate): [("a", "b") as $point | .truth[$point][$fate][] | [$point, .]];
    def found($fate): [.found[$fate][] | if .downstream_frame
        then [{a: "b", b: "a"}[.upstream], .downstream_frame] else [.upstream, .frame] end] | sort;'

expect_each_run() { # jq-condition
    expect_equal "$(jq -c "$DEFINITIONS map(select(($1) | not) | .truth.seed)" runs.json)" '[]' "seeds without $1"
}

# For what two captures cannot always decide, such as which of two identical packets was lost.
expect_nearly_each_run() { expect_of_runs "(map(select($1)) | length) >= 0.95 * length"; }

expect_of_runs() { expect_json runs.json "$DEFINITIONS $1"; }

test_a_large_pair_across_a_router() {
    mkcapture generate --packets 600000 --loss 0.002 a.pcap >/dev/null
    local lost
    lost=$(farpoint a.pcap b.pcap)
    rdmascope compare --json a.pcap b.pcap >found.json
    expect_json found.json ".totals == (.totals | map_values(if . then 0 else . end)) + {matched: (600000 - $lost), lost: $lost}"
    expect_json found.json '(.lost | length) > 100 and all(.lost[]; .confidence == "proven")'
}

test_soft_roce_losses() {
    rdmascope compare --json "$LOSSY" "$LOSSY_AT_RECEIVER" >forward.json
    expect_json forward.json '[.lost[] | [.from, .to, .qpn, .psn]] ==
        ([1048585, 1048631, 1048687] | map(["192.0.2.1", "192.0.2.2", 67, .]))'
    expect_json forward.json '.totals | .uncertain + .reordered + .copied + .corrupted + .remarked == 0'
    rdmascope compare --json "$LOSSY_AT_RECEIVER" "$LOSSY" >backward.json
    expect_equal "$(jq -c '[.lost[] | del(.upstream)]' backward.json)" "$(jq -c '[.lost[] | del(.upstream)]' forward.json)"

    local report
    report=$(rdmascope compare "$LOSSY" - <"$LOSSY_AT_RECEIVER" | unwrapped)
    expect_contains "$report" 'Between the two points: 3 packets lost'
    expect_contains "$report" 'Point B File standard input Nearer 192.0.2.2'
}

# Soft-RoCE, captured at both hosts.
compare_pair() { rdmascope compare --json "$ROOT/tests/cli/pairs/$1"-{a,b}.pcap >found.json; }

test_tcp_shows_the_way_when_rdma_goes_one_way() {
    compare_pair uc_loss
    expect_json found.json '[.lost[] | [.upstream, .qpn, .psn]] == [["a", 179, 1048583]] and .totals.corrupted == null'
}

test_a_capture_with_no_rdma_at_all_proves_no_loss() {
    compare_pair never_answered
    expect_json found.json '.totals | .uncertain == 8 and .lost == 0'
}

test_a_loss_before_the_first_frame_downstream() {
    compare_pair cm_request_lost
    expect_json found.json '[.lost[] | [.frame, .qpn, .confidence]] == [[1, 1, "likely"]]'
}

test_retries_after_the_last_frame_downstream_are_not_passed_over() {
    compare_pair retry_exceeded
    expect_json found.json '.totals | .uncertain == 16 and .lost == 0'
}

test_points_may_differ_in_form() {
    mkcapture rewrite vlan erspan2 mirrored "$LOSSY_AT_RECEIVER" mirror.pcap
    editcap -s 160 -t -86400 mirror.pcap cut.pcapng
    rdmascope compare --json "$LOSSY" cut.pcapng >found.json
    expect_json found.json '[.lost[].psn] == [1048585, 1048631, 1048687] and .totals.copied == 0'
}

test_exactly_the_losses_whatever_the_clocks() {
    compare_runs 100 --loss 0.03 --offset -3600.5 --drift 100
    expect_of_runs 'map(truth("lost")[]) | length > 200'
    expect_each_run '(found("lost") | length) <= (truth("lost") | length)'
    expect_each_run 'found("lost") - truth("lost") == [] or (has_trait("ip-ids") | not)'
    # A receiver that keeps what follows a hole may not have needed a repeat, so its loss is uncertain.
    expect_nearly_each_run '(found("lost") + found("uncertain") | sort) == truth("lost")'
    expect_nearly_each_run '.found.uncertain == [] or has_trait("selective-repeat") or has_trait("spraying")'
    expect_nearly_each_run '.found.totals | .copied + .reordered + .remarked == 0'
}

# A queue makes the time of crossing useless for telling a packet from its retransmission.
test_bursts_of_loss_behind_a_queue_are_not_reordering() {
    compare_runs 100 --loss 0.015 --burst 0.7 --stall 0.05
    expect_of_runs 'map(select(has_trait("ip-ids") | not) | truth("lost")[]) | length > 300'
    expect_each_run '.found.totals.reordered == 0 and (found("lost") | length) <= (truth("lost") | length)'
    expect_nearly_each_run '.found.totals.lost + .found.totals.uncertain == (truth("lost") | length)'
}

test_bursts_of_loss_with_millisecond_clocks() {
    local offset
    # The two clocks tick together, or not.
    for offset in 0 3.0004; do
        compare_runs 100 --loss 0.015 --burst 0.7 --tick 0.001 --offset $offset
        expect_each_run '.found.totals.reordered == 0 and (found("lost") | length) <= (truth("lost") | length)'
        expect_each_run '[.found.directions | sort_by(.from)[].upstream] | .[0] != "b" and .[1] != "a"'
        expect_nearly_each_run '.found.clock.tick_ns == 1000000'
        # A packet within a tick of either end may be from outside the other capture's time.
        expect_of_runs '(map(.found.totals | .lost + .uncertain) | add) > 0.98 * (map(truth("lost") | length) | add)'
        expect_of_runs '(map(truth("lost") - found("lost") | length) | add) < 0.1 * (map(truth("lost") | length) | add)'
    done
}

test_clock_offset_drift_and_delay() {
    compare_runs 100 --offset -3600.5 --drift 100
    expect_each_run '(.found.clock.offset_ns + 3600.5e9 | fabs) < .truth.delay_ns / 2 + 1000'
    expect_each_run '[.found.directions[] | select(.upstream) | [.from, .upstream]] | sort | map(.[1]) == ["a", "b"]'
    # Drift shows only in a capture that is long beside the jitter.
    expect_of_runs 'map(.found.clock.drift_ppm | values) | length > 3 and all(. > 50 and . < 150) and (add / length - 100 | fabs) < 5'
}

# Where IP IDs are constant, repeated ACKs are alike, and nothing tells which of them is the copy.
test_other_fates() {
    compare_runs 40 --copy 0.02 --corrupt 0.02 --mark 0.02 --offset 7
    local fate
    for fate in copied corrupted remarked; do expect_of_runs "map(found(\"$fate\")[]) | length > 40"; done
    expect_each_run 'found("corrupted") == truth("corrupted") and found("remarked") == truth("remarked")'
    expect_each_run 'if has_trait("ip-ids") then found("copied") == truth("copied")
        else (found("copied") | length) <= (truth("copied") | length) end'
    expect_each_run '.found.lost == []'
}

test_reordering() {
    compare_runs 40 --delay 0.03
    expect_of_runs 'map(found("reordered")[]) | length > 40'
    expect_each_run '.found.lost == [] and (found("reordered") - truth("delayed") == [] or (has_trait("ip-ids") | not))'
}

test_packets_that_a_capture_missed_are_not_losses() {
    compare_runs 100 --miss 0.03 --offset 1
    expect_of_runs 'map(.found | .a.missed_packets + .b.missed_packets) | add > 200'
    # A missed ACK looks like a lost one until the capture is seen to miss something else.
    expect_each_run '.found | .lost == [] or (.a.missed_packets + .b.missed_packets == 0 and all(.lost[]; .confidence == "likely"))'
}

test_packets_outside_the_common_time_are_not_losses() {
    compare_runs 100 --crop 0.2 --offset 100 --drift -50
    expect_of_runs 'map(.found.a.outside_packets) | add > 1000'
    expect_each_run '.found.lost == []'
    expect_nearly_each_run '.found.uncertain == []'
}

test_captures_longer_than_the_window() {
    mkcapture generate --packets 300000 a.pcap >/dev/null
    editcap -F nsecpcap -t 5 a.pcap b.pcap 1-1000 299001-300000
    rdmascope compare --json a.pcap b.pcap >found.json
    expect_json found.json '.totals.matched == 298000 and .a.outside_packets == 2000 and .lost == []'
    expect_json found.json '.clock.offset_ns == 5000000000 and .window.exceeded == false'
}

test_packets_that_outlast_the_window_are_not_judged() {
    mkcapture generate --packets 250000 a.pcap >/dev/null
    # Frames 1,001 to 1,003 are held up until all others have passed.
    editcap -F nsecpcap a.pcap prompt.pcap 1001-1003
    editcap -F nsecpcap -t 10 -r a.pcap late.pcap 1001-1003
    mergecap -F nsecpcap -w b.pcap prompt.pcap late.pcap
    rdmascope compare --json a.pcap b.pcap >found.json
    expect_json found.json '.window == {packets: 400000, exceeded: true} and .lost == [] and .uncertain == []'
    expect_json found.json '[.a, .b | .beyond_window_packets, .missed_packets, .outside_packets] == [3, 0, 0, 3, 0, 0]'
    local report
    report=$(rdmascope compare a.pcap b.pcap | unwrapped)
    expect_contains "$report" 'incomplete: its window of 400,000 packets was exceeded'
    expect_lacks "$report" 'Nothing was lost'
}

test_more_packets_at_one_time_than_the_window_holds() {
    mkcapture generate --packets 450000 paced.pcap >/dev/null
    editcap -F nsecpcap -S -0 paced.pcap a.pcap
    cp a.pcap b.pcap
    rdmascope compare --json a.pcap b.pcap >found.json
    expect_json found.json '.window.exceeded and .totals.lost == 0 and .a.missed_packets + .b.missed_packets == 0'
    expect_json found.json '.totals.matched + .a.beyond_window_packets == 450000'
}

test_unrelated_captures_are_refused() {
    expect_refusal 'no RDMA packet in common' compare "$LOSSY" "$HEALTHY"
}

run_tests "$@"
