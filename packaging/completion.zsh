#compdef rdmadump rdmascope
# The options come from --help.
_gnu_generic "$@"
