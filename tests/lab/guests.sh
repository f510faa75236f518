# shellcheck shell=bash
# Two QEMU guests with Soft-RoCE, whose only link is lab-cable. Sourced after lib.sh; works in the current folder,
# which the guests see as /lab.

# Generous, because software emulation on a loaded machine is slow. Nothing waits this long unless it has failed.
PATIENCE=300
declare -a to_guest from_guest guest_process

make_initramfs() {
    local cache=$BUILD/lab
    "$ROOT/tests/lab/prepare" "$cache" || skip "no kernel for the guests"
    cp "$cache/vmlinuz" .
    cp -r "$cache/root" root
    install -m 755 "$ROOT/tests/lab/guest-init" root/init
    mkdir root/etc bin
    cp -r /etc/libibverbs.d /etc/ld.so.cache root/etc/
    (cd root && find . | boot/busybox cpio -o -H newc -R 0:0) >initramfs 2>/dev/null
    rm -r root
    cp "$BUILD/bin/rdmadump" "$BUILD/tests/bin/lab-peer" bin/
}

start_guest() { # host
    local host=$1 descriptor
    mkfifo "serial$host.in" "serial$host.out"
    exec {descriptor}<>"serial$host.in"
    to_guest[host]=$descriptor
    exec {descriptor}<>"serial$host.out"
    from_guest[host]=$descriptor
    qemu-system-x86_64 -accel tcg -m 512 -nodefaults -display none -no-reboot \
        -kernel vmlinuz -initrd initramfs \
        -append "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check host=$host" \
        -serial "file:console$host.log" -chardev "pipe,id=commands,path=serial$host" -serial chardev:commands \
        -virtfs local,path=/usr,mount_tag=usr,security_model=none,readonly=on,multidevs=remap \
        -virtfs local,path=.,mount_tag=lab,security_model=none \
        -netdev "dgram,id=cable,local.type=unix,local.path=nic$host,remote.type=unix,remote.path=cable$host" \
        -device "virtio-net-pci,netdev=cable,mac=02:00:00:00:00:0$host,romfile=" 2>"qemu$host.log" &
    guest_process[host]=$!
}

# Waits for the guest to finish what it was told last.
await() { # host
    local status deadline=$((SECONDS + PATIENCE))
    while ((SECONDS < deadline)); do
        # Look first, then read: a read with a time limit can run out after it has taken the answer.
        if read -r -t 0 -u "${from_guest[$1]}"; then
            read -r -N 1 -u "${from_guest[$1]}" status
            [[ $status == . ]] && return
            break
        fi
        kill -0 "${guest_process[$1]}" 2>/dev/null || break
        sleep 0.1
    done
    tail -n 30 "qemu$1.log" "console$1.log" ./*/"rdmadump$1.log" >&2 || true
    fail "guest $1 failed, or did not answer"
}

tell() { # host command...
    echo "${*:2}" >&"${to_guest[$1]}"
}

in_guest() { # host command...
    tell "$@"
    await "$1"
}

# The two run at the same time.
in_both() { # command-for-host-1 [command-for-host-2]
    tell 2 "${2:-$1}"
    tell 1 "$1"
    await 1
    await 2
}

boot_guests() {
    command -v qemu-system-x86_64 >/dev/null || skip "QEMU is not installed"
    make_initramfs
    start_guest 1
    start_guest 2
    await 1
    await 2
}

plug_cable() { # log lab-cable's options...
    lab-cable "${@:2}" >"$1" &
    cable=$!
    wait_until test -S cable2
}

unplug_cable() {
    kill "$cable"
    wait "$cable" || true
    rm cable1 cable2
}
