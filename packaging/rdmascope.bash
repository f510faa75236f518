# shellcheck shell=bash
# Bash completion. The options come from --help.
_rdmascope() {
    local word=$2 previous=$3 choices subcommand=()
    [[ $COMP_CWORD -gt 1 && ${COMP_WORDS[1]} =~ ^(annotate|compare|job|summary)$ ]] && subcommand=("${COMP_WORDS[1]}")
    if [[ $previous == --fail-on ]]; then
        choices='warning error'
    elif [[ $previous == --mtu ]]; then
        choices='256 512 1024 2048 4096'
    elif [[ $previous == --threads ]]; then
        choices=$(seq "$(nproc)")
    elif [[ $word == -* ]]; then
        choices=$("$1" "${subcommand[@]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z0-9-]*' | sort -u)
    elif [[ $COMP_CWORD -eq 1 && -n $word ]]; then
        choices='annotate compare job summary'
    fi
    mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$word")
    # A file's name may begin as a subcommand's does.
    if [[ $COMP_CWORD -eq 1 && $word != -* && ${#COMPREPLY[@]} -gt 0 ]]; then
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
    fi
}
complete -o default -F _rdmascope rdmascope
