// Values as users type or paste them.
#include "dissector/arguments/log_line.hpp"
#include "dissector/arguments/moment.hpp"
#include "dissector/arguments/quantities.hpp"
#include "tests/support/catch.hpp"

namespace {

using namespace rdmascope;
using namespace rdmascope::arguments;

constexpr std::int64_t second = 1'000'000'000;

/// "QP numbers | either end | both ends".
std::string selected_by(std::string_view line) {
    analysis::Selection selection;
    if (!select_by_log(line, selection)) return "nothing";
    std::string text;
    for (const std::uint32_t qpn : selection.qpns) text += std::to_string(qpn) + " ";
    text += "|";
    for (const wire::Subnet& host : selection.hosts) text += " " + to_string(host.address);
    text += " |";
    for (const wire::Address& end : selection.ends) text += " " + to_string(end);
    return text;
}

TEST_CASE("quantities take units in any letter case") {
    CHECK(parse_seconds("1.5") == 1.5);
    CHECK(parse_seconds("100MS") == 0.1);
    CHECK(parse_seconds("1h") == 3600);
    CHECK(parse_seconds("2 min") == 120);
    CHECK(parse_count("1.1k") == 1100);
    CHECK(parse_count("2m") == 2'000'000);
    CHECK(parse_size("1g", Prefixes::decimal) == 1e9);
    CHECK(parse_size("1G", Prefixes::binary, 1024) == 1 << 20);
    CHECK(parse_size("64MiB", Prefixes::decimal) == 64 << 20);
    CHECK(parse_size("1kB", Prefixes::binary) == 1000);
    CHECK(parse_size("7", Prefixes::binary, 1024) == 7);
    for (const char* wrong : {"", "ms", "1x", "1kk", "inf", "nan", "1e999", "1,5"}) {
        CAPTURE(wrong);
        CHECK_FALSE(parse_seconds(wrong));
        CHECK_FALSE(parse_count(wrong));
        CHECK_FALSE(parse_size(wrong, Prefixes::decimal));
    }
}

TEST_CASE("a moment is a date, a time of day, or a time since the capture's start") {
    // 2023-11-14 22:13:20 UTC.
    constexpr std::int64_t start = 1'700'000'000 * second;
    const auto since_start = [](const char* text) {
        const std::optional<Moment> moment = parse_moment(text);
        return moment ? std::optional(moment->in_capture_from(start) - start) : std::nullopt;
    };
    CHECK(since_start("2.5") == 2'500'000'000);
    CHECK(since_start("100ms") == 100'000'000);
    CHECK(since_start("1700000001.000000001") == second + 1);
    CHECK(since_start("2023-11-14 22:13:21.5 UTC") == 1'500'000'000);
    CHECK(since_start("2023-11-14t23:13:21+01:00") == second);
    CHECK(since_start("22:14Z") == 40 * second);
    // A capture that runs through the night.
    CHECK(since_start("00:13:20Z") == 7200 * second);
    for (const char* wrong : {"", "yesterday", "25:00", "2023-02-30 10:00", "2023-13-01 10:00", "-1"}) {
        CAPTURE(wrong);
        CHECK_FALSE(since_start(wrong));
    }
}

TEST_CASE("an error line gives its QP numbers and RDMA addresses") {
    CHECK(
        selected_by("NET/IB: Got completion from peer 10.1.1.2<53908> with status=12 opcode=129 len=0 vendor "
                    "err 129 (Recv) localGid ::ffff:192.0.2.1 remoteGids::ffff:192.0.2.2 hca mlx5_0") ==
        "| | 192.0.2.1 192.0.2.2");
    CHECK(selected_by("node7:1234:5678 [0] NCCL WARN NET/IB : Got completion from peer 10.1.1.2<53908> with "
                      "error 12, opcode 0, len 0, vendor err 129") == "| 10.1.1.2 |");
    CHECK(selected_by("[1700000000.123456] ib_mlx5_log.c:179 UCX ERROR RC QP 0x14e4 wqe[0]: SEND s-e [rqpn "
                      "0x2248a dlid=0 sl=0 port=1 src_path_bits=0 dgid=2001:db8::2 sgid_index=3]") ==
          "5348 140426 | 2001:db8::2 |");
    CHECK(selected_by("RC QP 0x11 wqe[3]: RDMA_WRITE [rqpn 0x22 dlid=7 sl=0]") == "17 34 | lid:7 |");
    CHECK(selected_by("[Tue Nov 14 22:13:20 2023] rdma_rxe: qp#17 retry count exceeded") == "17 | |");
    CHECK(selected_by("nvme nvme0: connecting to 192.0.2.2:4420 failed.") == "| 192.0.2.2 |");
    CHECK(selected_by("22:13:20 transport retry counter exceeded on 0000:3b:00.0") == "nothing");
    CHECK(selected_by(std::string(100'000, 'a')) == "nothing");
}

}  // namespace
