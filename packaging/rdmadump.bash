# shellcheck shell=bash
# Bash completion. The options come from --help.
_rdmadump() {
    local word=$2 choices
    case $3 in
        -i | --interface) choices=$(find /sys/class/{infiniband,net}/ -mindepth 1 -type l -printf '%f\n' 2>/dev/null) ;;
        --format) choices='pcapng pcap' ;;
        *) [[ $word == -* ]] && choices=$("$1" --help 2>/dev/null | grep -oE -- '--[a-z][a-z0-9-]*' | sort -u) ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$word")
}
complete -o default -F _rdmadump rdmadump
