# shellcheck shell=bash
# Sourced after lib.sh. Starts the script again in network and mount namespaces of its own, where it may do
# as root does and no packet reaches a real network.
if [[ -z ${IN_OWN_NAMESPACES:-} ]]; then
    own_namespaces=(unshare --net --mount)
    ((EUID == 0)) || own_namespaces+=(--map-root-user)
    "${own_namespaces[@]}" true || skip "namespaces cannot be made"
    IN_OWN_NAMESPACES=$EUID exec "${own_namespaces[@]}" bash "$0" "$@"
fi
PATH=$PATH:/usr/sbin:/sbin

# For what a user namespace cannot do, such as becoming another user.
need_real_root() {
    ((IN_OWN_NAMESPACES == 0)) || skip "it needs root"
}

# What is sent into "far" arrives at "near", and nothing else does.
make_veth_pair() {
    [[ ! -d /proc/sys/net/ipv6 ]] || echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6
    ip link add near mtu 9000 type veth peer name far mtu 9000
    ip link set near up
    ip link set far up
    wait_until is_up far
    wait_until is_up near
}

is_up() {
    [[ $(ip link show "$1") == *"state UP"* ]]
}

# Runs a capture in the background until it listens. Its process is $capture, and its messages are in log.
start_capture() { # command...
    : >log
    "$@" 2>>log &
    capture=$!
    wait_until grep -q 'listening on' log
}

stop_capture() {
    kill -INT "$capture"
    wait "$capture" || fail "the capture failed: $(cat log)"
}
