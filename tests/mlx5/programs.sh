#!/usr/bin/env bash
# Unmodified programs on the model, under Debian's libibverbs and mlx5 provider.
# shellcheck source=tests/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

on_model() { LD_PRELOAD=$BUILD/mlx5/libmlx5model.so SIMNIC_REPORT=report.json "$@"; }

frame_bytes() { tcpdump -r "$1" -ntxx | md5sum; }

test_ibv_devinfo_describes_the_model() {
    command -v ibv_devinfo >/dev/null || skip "ibverbs-utils is not installed"
    mkdir temporary
    local text
    text=$(TMPDIR=$PWD/temporary SIMNIC_DEVICES=2 on_model ibv_devinfo -v | tr -s '\t ' ' ')
    for part in 'hca_id: mlx5_0' 'hca_id: mlx5_1' 'fw_ver: 16.35.2000' 'hca_core_clock: 156250kHZ' \
        'state: PORT_ACTIVE' 'link_layer: Ethernet' 'rx_hash_function: 0x1' 'RoCE v2'; do
        expect_contains "$text" "$part"
    done
    expect_equal "$(ls -A temporary)" '' 'what is left of the sysfs tree'
}

test_rdmadump_captures_on_the_model() {
    local frames
    frames=$(tcpdump -r "$SAMPLES/write_loss.pcap" | wc -l)
    SIMNIC_BACKPRESSURE=1 SIMNIC_REPLAY=$SAMPLES/write_loss.pcap on_model rdmadump -i mlx5_0 -s 0 -c "$frames" -w out.pcapng
    expect_json report.json ".offered == $frames and .queues == [$frames] and .finished and .adapter_cpu_ns > 0"
    expect_equal "$(frame_bytes out.pcapng)" "$(frame_bytes "$SAMPLES/write_loss.pcap")" "the frames' bytes"

    SIMNIC_PACKETS=5000 SIMNIC_CONNECTIONS=6 SIMNIC_HOSTS=3 on_model rdmadump -i mlx5_0 -s 0 -c 5000 -w hosts.pcapng
    expect_equal "$(tcpdump -r hosts.pcapng -nt | awk '{ sub(/\.[0-9]+$/, "", $2); print $2 }' | sort -u | xargs)" \
        '192.0.2.1 192.0.2.2 198.18.0.1 198.18.0.2 198.19.158.55 198.19.60.110' senders
    rdmascope --json hosts.pcapng >analysis.json
    expect_json analysis.json '(.connections | length) == 6 and .findings == []'
}

test_tcpdump_captures_on_the_model() {
    "$ROOT/tests/simnic/build-rdma-libpcap" "$BUILD/rdma-libpcap" || skip "Debian's libpcap source cannot be built"
    local tcpdump=(env "LD_LIBRARY_PATH=$BUILD/rdma-libpcap" tcpdump -Z "$(id -un)" -i mlx5_0)
    tcpdump -r "$SAMPLES/write_loss.pcap" -c 200 -w part.pcap
    SIMNIC_BACKPRESSURE=1 SIMNIC_REPLAY=part.pcap on_model "${tcpdump[@]}" -c 200 -w out.pcap
    expect_equal "$(frame_bytes out.pcap)" "$(frame_bytes part.pcap)" "the frames' bytes"

    SIMNIC_GBPS=100 SIMNIC_FRAME=62 on_model "${tcpdump[@]}" -c 1000 -w flood.pcap
    expect_json report.json '.delivered >= 1000 and .dropped == .out_of_buffer'
}

run_tests "$@"
