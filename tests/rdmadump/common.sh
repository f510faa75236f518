# shellcheck shell=bash
# rdmadump on the software adapter. Its ring holds 16,000 frames or more, so a test that offers fewer loses
# none, however busy the machine is.
# shellcheck source=tests/support/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/lib.sh"
# shellcheck source=tests/support/wireshark.sh
source "$ROOT/tests/support/wireshark.sh"
export LD_LIBRARY_PATH=$BUILD/simnic SIMNIC_REPORT=adapter.json LC_ALL=C

# Starts a capture in the background, with its counts in stats.json and its messages in log.
start() { # option...
    rm -f adapter.json log
    LD_PRELOAD=${preload:-${LD_PRELOAD:-}} "$BUILD/bin/rdmadump" -B 16384 --stats stats.json "$@" 2>log &
    capture=$!
    wait_until grep -qs '^rdmadump: listening on' log
}

stop() {
    kill -TERM "$capture"
    expect_status 0 wait "$capture"
}

all_offered() { jq -e .finished adapter.json &>/dev/null; }

# Captures all that the adapter has to offer.
record() { # option...
    start "$@"
    wait_until all_offered
    stop
}

# What `ethtool -S` shows to a program that has $driver in LD_PRELOAD.
export SIMNIC_ETHTOOL=ethtool.txt driver=$BUILD/simnic/libethtool.so
driver_counts() { # name value...
    echo "$@" >ethtool.new
    mv ethtool.new "$SIMNIC_ETHTOOL"
}

# With $netlink in LD_PRELOAD, the adapter has RDMA netlink. The kernel then knows these QPs.
export SIMNIC_QPS=qps.txt netlink=$BUILD/simnic/libnetlink.so
host_has_qps() { # [number process-or-module]...
    echo "$@" >qps.new
    mv qps.new "$SIMNIC_QPS"
}

# One series of a metrics file.
metric() { # file name [label="value"]
    awk -v name="$2{" -v label="${3:-}" 'index($0, name) == 1 && (label == "" || index($0, label)) { print $NF }' "$1"
}

has_lines() { [[ -f $1 ]] && (($(wc -l <"$1") >= $2)); } # file count

# Runs the test again in namespaces of its own, and returns false there.
went_inside() { # unshare's-options
    [[ -z ${INSIDE:-} ]] || return 1
    unshare "$1" true || skip "unshare $1 does not work"
    INSIDE=1 unshare "$1" bash "$script" "${FUNCNAME[1]}" || exit
}
script=$(realpath "$0")

# Expects a failure, and prints its message.
refusal() { # status option...
    { expect_status "$1" rdmadump -B 1024 "${@:2}" >/dev/null; } 2>&1 || fail "rdmadump ${*:2} did not end with $1"
}

# Fails unless Wireshark's reader gets to the end of the file.
packets_in() { capinfos -TrcM "$1" | cut -f2; }

has_packets() { [[ $(packets_in "$1" 2>/dev/null) == "$2" ]]; } # file count

fields() { # file filter field...
    local field options=()
    for field in "${@:3}"; do options+=(-e "$field"); done
    tshark -n -r "$1" -Y "$2" -T fields "${options[@]}"
}

# What pcapng files say of themselves, as JSON, by a reader that shares nothing with ours.
accounts() { # file...
    od -An -v -tu4 -w4 "$@" | awk '
        function options(at, kind,    code) {
            for (; at < n && (code = word[at] % 65536) != 0; at += 1 + int((int(word[at] / 65536) + 3) / 4)) {
                seen[kind, code] = 1
                sum[kind, code] += word[at + 1]
            }
        }
        function value(kind, code) { return (kind, code) in seen ? sum[kind, code] : "null" }
        { word[++n] = $1 }
        n > 2 && 4 * n == word[2] {
            if (word[1] == 6) { packets++; options(8 + int((word[6] + 3) / 4), "epb") }
            if (word[1] == 5) { blocks++; options(6, "isb") }
            n = 0
        }
        END {
            printf "{\"packets\": %d, \"epb_dropcount\": %d, \"statistics_blocks\": %d, ", packets, sum["epb", 4], blocks
            printf "\"isb_ifrecv\": %s, \"isb_ifdrop\": %s, \"whole\": %s}\n", value("isb", 4), value("isb", 5), n ? "false" : "true"
        }'
}

# The file alone, --stats and the adapter must agree.
expect_exact_accounts() { # file...
    accounts "$@" | jq -s '{file: .[0], stats: .[1], adapter: .[2]}' - stats.json adapter.json >all.json
    expect_json all.json '.file.whole and .file.packets + .file.isb_ifdrop == .adapter.offered'
    expect_json all.json '.file.packets == .stats.written and .file.isb_ifdrop == .stats.dropped'
    expect_json all.json '.stats.dropped == (.stats.drops | add) and .stats.received == .adapter.delivered'
    expect_json all.json '.stats.drops.adapter_ring == .adapter.out_of_buffer'
    expect_json all.json '.file.epb_dropcount <= .file.isb_ifdrop'
}

# Long enough for the adapter's ring to overflow.
freeze() {
    kill -STOP "$capture"
    sleep 0.5
    kill -CONT "$capture"
}

grown_past() { (($(stat -c %s out.pcapng) > $1)); }
