# shellcheck shell=bash
# What a build offers to scripts, and what it reads in a file: one fact on each line. `record` stores these lines for a
# release, and released.sh looks for them in every later build.
# shellcheck source=tests/rdmadump/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../rdmadump/common.sh"

prefixed() { sed "s/^/$* /"; }

offered_options() {
    local command
    for command in rdmadump rdmascope 'rdmascope annotate' 'rdmascope compare'; do
        $command --help | grep -oP '^ {2,10}\K-[\w-]+(, *-[\w-]+)*' | tr -s ', ' '\n' | prefixed "$command"
    done
}

offered_extcap() {
    local interface
    rdmadump --extcap-interfaces >interfaces
    sed -n 's/^control {number=\([0-9]*\)}{type=\([a-z]*\)}.*/control \1 \2/p' interfaces
    while read -r interface; do
        # An option's number is only its place in the dialog. Wireshark saves settings under its name.
        rdmadump --extcap-config --extcap-interface "$interface" | awk -F '[{}=]+' '
            /^arg / { name[$3] = $5; print $5 }
            /^value / { print name[$3], $5 }' | prefixed "$interface"
    done < <(grep -oP '^interface \{value=\K[^}]+' interfaces)
}

offered_plugin() {
    # A number may grow wider.
    tshark -G fields | awk -F '\t' '$1 == "F" && $3 ~ /^rdma\./ { sub(/[0-9]+$/, "", $4); print "field", $3, $4 }'
    tshark -G protocols | cut -f 3 | grep '^rdma\(_\|$\)' | prefixed protocol
    tshark -G defaultprefs | grep -oP '^#?\Krdma\.\w+(?=:)' | prefixed preference
    tshark -z help 2>&1 | grep -oP '^\s+\Krdma,\S+' | prefixed statistic
}

# Each key, and each key with the type of its value where that is known.
json_keys() {
    jq -r 'paths as $path | ($path | map(if type == "number" then "[]" else ".\(.)" end) | add) as $key
           | $key, (getpath($path) | values | "\($key) \(type)")' | sort -u
}

offered_json() {
    local sample
    for sample in congested_then_paused healthy mtu_blackhole native_infiniband_erf remote_access_err retry_exceeded \
        rnr_timer_zero rping_cm sender_stall write_loss; do
        rdmascope --json "$SAMPLES/$sample.pcap"
    done >reports.json
    json_keys <reports.json | prefixed report
    jq -r '"report schema \(.schema)", "report kind \(.findings[].kind)"' reports.json

    rdmascope compare --json "$SAMPLES"/write_loss{,_at_receiver}.pcap >compared.json
    json_keys <compared.json | prefixed compare
    jq -r '"compare schema \(.schema)"' compared.json

    SIMNIC_PACKETS=100 record -w out.pcapng
    json_keys <stats.json | prefixed stats
    jq -r '"stats schema \(.schema)"' stats.json
}

# Each folder in a release's files/ is one capture: a file, or the files of a ring.
facts_of_capture() { # folder
    # Older versions of jq round a number of this length.
    rdmascope --json "$1"/* | sed -E 's/("start_time_ns": ?)([0-9]+)/\1"\2"/' | jq -r '
        (.capture | {packets, rdma_packets, reported_drops, omitted_packets, start_time_ns, duration_ns}),
        (.totals | {nak_seq, nak_rnr, nak_fatal}),
        {counters: [.capture.adapter_counters | .. | numbers] | add} | to_entries[] | "\(.key) \(.value)"' |
        prefixed "${1##*/}"
}

offered_facts() { # release's-folder
    local capture
    for capture in "$1"/files/*; do facts_of_capture "$capture"; done
}
