#!/usr/bin/env bash
# The software adapter under a client that is not ours: tcpdump, on a libpcap with RDMA support.
# shellcheck source=tests/support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

rdma_tcpdump() {
    LD_LIBRARY_PATH=$BUILD/simnic:$BUILD/rdma-libpcap SIMNIC_REPORT=report.json tcpdump -Z "$(id -un)" "$@"
}

# Everything is one test, so that libpcap is built once.
test_tcpdump_captures_on_the_software_adapter() {
    "$ROOT/tests/simnic/build-rdma-libpcap" "$BUILD/rdma-libpcap" || skip "Debian's libpcap source cannot be built"
    expect_contains "$(SIMNIC_DEVICES=2 rdma_tcpdump -D)" "mlx5_1 (RDMA sniffer)"

    # libpcap attaches its flow before it posts buffers, so the first frames would be lost without a delay.
    # 100 frames fit its ring of 128, however slow the machine.
    export SIMNIC_DELAY_MS=1500
    editcap -r "$SAMPLES/write_loss.pcap" part.pcap 101-200
    SIMNIC_REPLAY=part.pcap rdma_tcpdump -i mlx5_0 -c 100 -w replayed.pcap
    expect_json report.json '.offered == 100 and .delivered == 100 and .dropped == 0'
    expect_equal "$(tcpdump -r replayed.pcap -ntxx | md5sum)" "$(tcpdump -r part.pcap -ntxx | md5sum)" "the frames' bytes"

    SIMNIC_CONNECTIONS=1 SIMNIC_PACKETS=100 rdma_tcpdump -i mlx5_0 -c 100 -w generated.pcap
    expect_equal "$(tshark -r generated.pcap -o ip.check_checksum:TRUE -Y 'ip.checksum.status == 1 && !_ws.malformed' \
        -T fields -e infiniband.bth.opcode | uniq -c | xargs)" "1 0 62 1 1 2 1 17 1 0 34 1" "opcodes and their counts"

    # Far more than it can take: the adapter knows of the loss, and tcpdump does not.
    SIMNIC_DELAY_MS=0 SIMNIC_GBPS=100 SIMNIC_FRAME=62 rdma_tcpdump -i mlx5_0 -c 1000 -w flood.pcap 2>flood.log
    expect_contains "$(cat flood.log)" $'\n0 packets dropped by kernel'
    expect_json report.json '.dropped > 0 and .dropped == .out_of_buffer and .offered == .delivered + .dropped'

    SIMNIC_PROFILE=no-sniffer expect_status 1 rdma_tcpdump -i irdma0 -c 1
}

run_tests "$@"
