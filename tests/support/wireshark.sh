# shellcheck shell=bash
# Sourced after lib.sh. From then on `tshark` and `wireshark` are the real programs with the built plugin
# and extcap, an empty configuration in $SCRATCH/home, and no root. They are commands, not functions, so
# `timeout tshark ...` works, and after `tshark ... &` the process $! is tshark itself.
export SCRATCH PATH=$ROOT/tests/support/wireshark:$PATH

wireshark_series() { tshark --version | sed -nE '1s/[^0-9]*([0-9]+\.[0-9]+).*/\1/p'; }

# The numbers of the frames that match, on one line.
frames_matching() { # capture filter [tshark-option...]
    tshark -n -r "$1" -Y "$2" "${@:3}" -T fields -e frame.number | paste -sd ' '
}

count_matching() { # capture filter [tshark-option...]
    frames_matching "$@" | wc -w
}
