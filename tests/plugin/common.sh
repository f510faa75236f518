# shellcheck shell=bash
# shellcheck source=../support/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../support/lib.sh"
# shellcheck source=../support/wireshark.sh
. "$ROOT/tests/support/wireshark.sh"

# The named fields of the frames that match, a line each, with a space between fields.
fields() { # capture filter field... [-- tshark-option...]
    local capture=$1 filter=$2 options=()
    shift 2
    while (($# > 0)) && [[ $1 != -- ]]; do
        options+=(-e "$1")
        shift
    done
    tshark -n -r "$capture" -Y "$filter" -T fields "${options[@]}" "${@:2}" | tr '\t' ' ' | sed 's/ *$//'
}

flag_names() { grep -oP "^\| .\K\w+(?=. \| (Chat|Note|Warning|Error) )" "$ROOT/docs/fields.md"; }

# "frame flag", a line for each flag of each frame.
flags_by_frame() { # capture [tshark-option...]
    local names
    mapfile -t names < <(flag_names)
    fields "$1" rdma.analysis.flags frame.number "${names[@]/#/rdma.analysis.}" -- -E separator=, "${@:2}" |
        awk -F, -v list="${names[*]}" 'BEGIN { split(list, name, " ") }
            { for (i = 2; i <= NF; i++) if ($i != "") print $1, name[i - 1] }'
}

lines() { printf '%s\n' "$@"; }
