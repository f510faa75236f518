#!/usr/bin/env bash
# The recipes of docs/remote.md, against an sshd on the loopback of a namespace of our own.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../netdev/namespace.sh
. "$ROOT/tests/netdev/namespace.sh"
# shellcheck source=../support/wireshark.sh
. "$ROOT/tests/support/wireshark.sh"

# Whoever has the new key "key" gets a shell on a host with the software adapter.
start_sshd() {
    need_real_root
    ip link set lo up
    mount -t tmpfs -o mode=755 none /run
    mkdir /run/sshd
    ssh-keygen -q -t ed25519 -N '' -f host_key
    ssh-keygen -q -t ed25519 -N '' -f key
    cat >sshd_config <<END
ListenAddress 127.0.0.1
HostKey $PWD/host_key
AuthorizedKeysFile $PWD/key.pub
AuthenticationMethods publickey
StrictModes no
UsePAM yes
PidFile none
SetEnv PATH=$BUILD/bin:/usr/bin:/bin LD_LIBRARY_PATH=$BUILD/simnic SIMNIC_REPLAY=$SAMPLES/write_loss.pcap
END
    "$(command -v sshd)" -D -e -f sshd_config 2>sshd.log &
    wait_until grep -q 'Server listening' sshd.log
    echo "127.0.0.1 $(<host_key.pub)" >known_hosts
}

frames_in_sample() {
    capinfos -TrcM "$SAMPLES/write_loss.pcap" | cut -f 2
}

test_sshdump_shows_a_remote_capture_with_its_analysis() {
    start_sshd
    mkdir -p desktop/wireshark/extcap
    ln -s "$BUILD/wireshark/plugins" desktop/wireshark/
    ln -s "$(find /usr/lib /usr/libexec -path '*/wireshark/extcap/sshdump' -print -quit)" desktop/wireshark/extcap/
    BUILD=$PWD/desktop timeout 120 tshark -i sshdump -c "$(frames_in_sample)" -T fields -e _ws.col.Info \
        -Y rdma.analysis.nak_seq \
        -o extcap.sshdump.remotehost:127.0.0.1 -o extcap.sshdump.remoteusername:root -o "extcap.sshdump.sshkey:$PWD/key" \
        -o "extcap.sshdump.remotecapturecommand:rdmadump -q -B 32768 -i mlx5_0 -w - --stats $PWD/stats.json not tcp port 22" \
        >naks
    expect_equal "$(wc -l <naks)" 3 "sequence NAKs"
    # The link is idle by now, and the far end must still notice that nobody reads.
    wait_until test -s stats.json
    expect_json stats.json ".written == $(frames_in_sample)"
}

test_ssh_carries_a_capture_that_names_its_host() {
    start_sshd
    ssh -F none -i key -o UserKnownHostsFile=known_hosts -o BatchMode=yes root@127.0.0.1 \
        "rdmadump -q -B 32768 -i mlx5_0 -w - -c $(frames_in_sample) --stats $PWD/{host}.json" |
        tee remote.pcapng | rdmascope --json - >report.json
    expect_json report.json '.totals.nak_seq == 3 and .capture.reported_drops == 0'
    expect_contains "$(capinfos -k remote.pcapng)" "Host: $(uname -n)"
    expect_json "$(uname -n).json" ".host == \"$(uname -n)\""
}

run_tests "$@"
