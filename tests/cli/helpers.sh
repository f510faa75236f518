# shellcheck shell=bash
# What the tests of the rdmascope command share.
# shellcheck source=../support/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../support/lib.sh"

# Three losses, each with a NAK and a retransmission, in whole packets. The other capture is at the receiver.
LOSSY=$SAMPLES/write_loss.pcap
LOSSY_AT_RECEIVER=$SAMPLES/write_loss_at_receiver.pcap
HEALTHY=$SAMPLES/healthy.pcap
export LOSSY LOSSY_AT_RECEIVER HEALTHY

# The text with its lines joined, so that a test does not depend on where they break.
unwrapped() { tr -s ' \n' ' '; }

expect_refusal() { # part-of-the-message argument...
    local status=0
    rdmascope "${@:2}" >refusal.out 2>refusal.err || status=$?
    expect_equal "$status" 2 "exit status of rdmascope ${*:2}"
    expect_contains "$(<refusal.err)" "$1"
    expect_equal "$(<refusal.out)" '' 'standard output'
}

# Runs a shell command with a terminal for its input and output.
on_terminal() { script --quiet --return --command "$1" /dev/null </dev/null; }

little_endian() { # value bytes
    local i byte
    for ((i = 0; i < $2; i++)); do
        printf -v byte '\\x%02x' $(($1 >> 8 * i & 255))
        printf %b "$byte"
    done
}

pcapng_option() { # code ASCII-text
    little_endian "$1" 2 && little_endian ${#2} 2
    printf %s "$2" && little_endian 0 $((-${#2} & 3))
}

# The body comes from standard input.
pcapng_block() { # type
    local body length
    body=$(mktemp -p .)
    cat >"$body"
    length=$(($(wc -c <"$body") + 12))
    little_endian "$1" 4 && little_endian $length 4 && cat "$body" && little_endian $length 4
}
