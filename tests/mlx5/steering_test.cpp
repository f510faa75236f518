// Which queue gets a frame: RSS and flow rules.
#include <arpa/inet.h>

#include <deque>

#include "tests/mlx5/client.hpp"
#include "tests/support/pcap_file.hpp"

using namespace rdmascope;
using namespace rdmascope::mlx5model::test;
using mlx5model::RssHash;

namespace {

using Key = std::array<std::uint8_t, 40>;
using Counts = std::vector<std::uint64_t>;

/// With the hashes below, from Microsoft's "Verifying the RSS Hash Calculation".
constexpr Key reference_key{0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67,
                            0x25, 0x3d, 0x43, 0xa3, 0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb,
                            0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3, 0x80, 0x30,
                            0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa};

/// A key with a period of 16 bits gives both directions one hash.
constexpr Key symmetric_key = [] {
    Key key{};
    for (std::size_t i = 0; i < key.size(); ++i) key[i] = reference_key[i % 2];
    return key;
}();

/// From port 2794 to port 1766.
Bytes tcp_frame(const std::string& source, const std::string& destination, bool tagged = false) {
    const bool ipv6 = source.find(':') != std::string::npos;
    Bytes frame(ETH_HLEN + (ipv6 ? 40 : 20));
    simnic::put(&frame[12], ipv6 ? ETH_P_IPV6 : ETH_P_IP, 2);
    std::uint8_t* ip = &frame[ETH_HLEN];
    ip[0] = ipv6 ? 0x60 : 0x45;
    ip[ipv6 ? 6 : 9] = IPPROTO_TCP;
    inet_pton(ipv6 ? AF_INET6 : AF_INET, source.c_str(), ip + (ipv6 ? 8 : 12));
    inet_pton(ipv6 ? AF_INET6 : AF_INET, destination.c_str(), ip + (ipv6 ? 24 : 16));
    frame.insert(frame.end(), {0x0a, 0xea, 0x06, 0xe6});
    if (tagged) frame.insert(frame.begin() + 12, {0x81, 0, 0, 5});
    return frame;
}

std::uint32_t hash_of(const Bytes& frame, std::uint64_t fields, const Key& key = reference_key) {
    mlx5_ib_create_qp_rss request{fields, MLX5_RX_HASH_FUNC_TOEPLITZ, sizeof key};
    std::ranges::copy(key, request.rx_hash_key);
    return RssHash(request, 2)(mlx5model::read_headers(frame));
}

/// Four work queues in a table.
struct Spread {
    explicit Spread(Port& owner) : port(owner) {
        for (ibv_wq*& wq : wqs) wq = rings.emplace_back(port, Shape{.depth = 1024, .is_work_queue = true}).wq;
        ibv_rwq_ind_table_init_attr attributes{2, wqs.data()};
        table = ibv_create_rwq_ind_table(port.context, &attributes);
        REQUIRE(table != nullptr);
    }

    [[nodiscard]] ibv_qp* make_qp(std::uint64_t fields, std::uint8_t key_size = sizeof(Key)) const {
        Key key = symmetric_key;
        ibv_qp_init_attr_ex attributes{
            .qp_type = IBV_QPT_RAW_PACKET,
            .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
            .pd = port.pd,
            .rwq_ind_tbl = table,
            .rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, key_size, key.data(), fields}};
        return ibv_create_qp_ex(port.context, &attributes);
    }

    Port& port;
    std::deque<Ring> rings;
    std::array<ibv_wq*, 4> wqs{};
    ibv_rwq_ind_table* table;
};

/// A capture file for SIMNIC_REPLAY.
struct Replay {
    explicit Replay(const std::vector<Bytes>& frames) {
        constexpr std::uint32_t ethernet = 1;
        testing::PcapFile file(path, ethernet);
        for (const Bytes& frame : frames) file.write(0, frame);
        file.close();
    }
    ~Replay() { std::remove(path.c_str()); }

    std::string path = std::filesystem::temp_directory_path() / ("mlx5-replay-" + std::to_string(getpid()));
};

ibv_flow_spec_eth ether_type_spec(std::uint16_t type) {
    return {
        IBV_FLOW_SPEC_ETH, sizeof(ibv_flow_spec_eth), {.ether_type = htons(type)}, {.ether_type = 0xffff}};
}
constexpr ibv_flow_spec_ipv4 any_ipv4{IBV_FLOW_SPEC_IPV4, sizeof(ibv_flow_spec_ipv4)};
constexpr ibv_flow_spec_ipv6 any_ipv6{IBV_FLOW_SPEC_IPV6, sizeof(ibv_flow_spec_ipv6)};

ibv_flow_attr normal_rule(std::uint16_t priority, std::uint32_t flags = 0) {
    return {.type = IBV_FLOW_ATTR_NORMAL, .priority = priority, .flags = flags};
}

/// Two IPv4 frames, of which one is for the port itself, then three IPv6 frames and an ARP frame.
struct Mixture {
    static std::vector<Bytes> frames() {
        const Bytes ipv4 = tcp_frame("192.0.2.7", "192.0.2.8");
        const Bytes ipv6 = tcp_frame("2001:db8::1", "2001:db8::2", true);
        std::vector<Bytes> all{ipv4, ipv4, ipv6, ipv6, ipv6, ipv4};
        all[0][0] = 2;
        all[0][5] = 1;
        simnic::put(&all[5][12], ETH_P_ARP, 2);
        return all;
    }

    /// No queue is ready yet. So if the first rule matches the first frame, the traffic waits for the other
    /// rules.
    Mixture() {
        for (int i = 0; i < 3; ++i) qps.push_back(rings.emplace_back(port).qp);
    }

    /// The frames for each queue that has a rule, and then the number that no rule took.
    Counts counts() {
        for (Ring& ring : rings) REQUIRE(ibv_req_notify_cq(ring.fill().cq, 0) == 0);
        const auto report = port.report();
        Counts result = report["queues"];
        result.push_back(report["unmatched"]);
        return result;
    }

    Replay replay{frames()};
    Port port{{"SIMNIC_REPLAY", replay.path}, {"SIMNIC_BACKPRESSURE", "1"}};
    std::deque<Ring> rings;
    std::vector<ibv_qp*> qps;
};

}  // namespace

TEST_CASE("the hash is Toeplitz, over the fields that a frame has") {
    const Bytes ipv4 = tcp_frame("66.9.149.187", "161.142.100.80", GENERATE(false, true));
    CHECK(hash_of(ipv4, RssHash::ipv4_fields) == 0x323e'8fc2);
    CHECK(hash_of(ipv4, RssHash::ipv4_fields | RssHash::tcp_fields) == 0x51cc'c178);
    const Bytes ipv6 = tcp_frame("3ffe:2501:200:1fff::7", "3ffe:2501:200:3::1");
    CHECK(hash_of(ipv6, RssHash::ipv6_fields) == 0x2cc1'8cd5);
    CHECK(hash_of(ipv6, RssHash::ipv6_fields | RssHash::tcp_fields) == 0x4020'7d3d);
    CHECK(hash_of(ipv6, RssHash::ipv4_fields) == 0);
    CHECK(hash_of(ipv4, RssHash::ipv4_fields | RssHash::udp_fields) == 0);
}

TEST_CASE("RSS sends each frame to the table's entry for its hash") {
    const auto [type, sniffer_rss] = GENERATE(table<ibv_flow_attr_type, bool>(
        {{IBV_FLOW_ATTR_SNIFFER, true}, {IBV_FLOW_ATTR_SNIFFER, false}, {IBV_FLOW_ATTR_NORMAL, false}}));
    Port port{{"SIMNIC_PACKETS", "1000"},
              {"SIMNIC_BACKPRESSURE", "1"},
              {"SIMNIC_CONNECTIONS", "12"},
              {"SIMNIC_HOSTS", "12"},
              {"SIMNIC_SNIFFER_RSS", sniffer_rss ? "1" : "0"},
              {"MLX5_RWQ_SIGNATURE", "1"}};
    Spread spread(port);
    REQUIRE(port.add_rule(spread.make_qp(RssHash::ipv4_fields), {.type = type}) == 0);
    for (Ring& ring : spread.rings) REQUIRE(ibv_req_notify_cq(ring.fill().cq, 0) == 0);
    const Counts reported = port.report()["queues"];

    const bool spreads = sniffer_rss || type == IBV_FLOW_ATTR_NORMAL;
    Counts received(spread.rings.size());
    std::map<std::uint16_t, std::set<std::size_t>> queues_of_source_port;
    for (std::size_t i = 0; i < received.size(); ++i) {
        while (const auto frame = spread.rings[i].try_receive()) {
            ++received[i];
            if (i != (spreads ? hash_of(frame->bytes, RssHash::ipv4_fields, symmetric_key) % 4 : 0))
                FAIL("wrong queue");
            queues_of_source_port[frame->bytes[34] << 8 | frame->bytes[35]].insert(i);
        }
    }
    CHECK(received == reported);
    CHECK(std::ranges::count(received, 0) == (spreads ? 0 : 3));
    // Both directions of a connection have one source port.
    CHECK(queues_of_source_port.size() == 12);
    for (const auto& [source_port, queues] : queues_of_source_port) CHECK(queues.size() == 1);
}

TEST_CASE("RSS has the kernel's limits") {
    Port port(Variables{});
    ibv_device_attr_ex device{};
    REQUIRE(ibv_query_device_ex(port.context, nullptr, &device) == 0);
    CHECK(device.rss_caps.supported_qpts == 1 << IBV_QPT_RAW_PACKET);
    CHECK(device.rss_caps.rx_hash_fields_mask == RssHash::all_fields);

    Spread spread(port);
    const auto error_of = [](const ibv_qp* qp) { return qp == nullptr ? errno : 0; };
    CHECK(error_of(spread.make_qp(RssHash::ipv4_fields | RssHash::ipv6_fields)) == EINVAL);
    CHECK(error_of(spread.make_qp(RssHash::tcp_fields | RssHash::udp_fields)) == EINVAL);
    CHECK(error_of(spread.make_qp(RssHash::ipv4_fields, 32)) == EINVAL);
    CHECK(error_of(spread.make_qp(0)) == EINVAL);

    ibv_qp* qp = spread.make_qp(RssHash::ipv6_fields | RssHash::udp_fields);
    CHECK(ibv_destroy_rwq_ind_table(spread.table) == EBUSY);
    CHECK(ibv_destroy_qp(qp) == 0);
    CHECK(ibv_destroy_wq(spread.wqs[0]) == EBUSY);
    CHECK(ibv_destroy_rwq_ind_table(spread.table) == 0);
    CHECK(ibv_destroy_wq(spread.wqs[0]) == 0);
}

TEST_CASE("queue pairs for IPv4 and IPv6 share work queues") {
    const Bytes ipv4 = tcp_frame("192.0.2.7", "192.0.2.5");
    const Bytes ipv6 = tcp_frame("2001:db8::1", "2001:db8::2");
    const Replay replay({ipv4, ipv6, ipv6});
    Port port{{"SIMNIC_REPLAY", replay.path}, {"SIMNIC_BACKPRESSURE", "1"}};
    Spread spread(port);
    REQUIRE(port.add_rule(spread.make_qp(RssHash::ipv4_fields), normal_rule(0), any_ipv4) == 0);
    REQUIRE(port.add_rule(spread.make_qp(RssHash::ipv6_fields), normal_rule(0), any_ipv6) == 0);
    for (Ring& ring : spread.rings) REQUIRE(ibv_req_notify_cq(ring.fill().cq, 0) == 0);
    Counts expected(4);
    expected[hash_of(ipv4, RssHash::ipv4_fields, symmetric_key) % 4] += 1;
    expected[hash_of(ipv6, RssHash::ipv6_fields, symmetric_key) % 4] += 2;
    REQUIRE(expected[0] == 0);
    CHECK(port.report()["queues"] == expected);
}

TEST_CASE_METHOD(Mixture, "a frame goes to the first rule that matches") {
    SECTION("by EtherType, behind a VLAN tag too") {
        REQUIRE(port.add_rule(qps[0], normal_rule(0), ether_type_spec(ETH_P_IP)) == 0);
        REQUIRE(port.add_rule(qps[1], normal_rule(0), ether_type_spec(ETH_P_IPV6), any_ipv6) == 0);
        CHECK(counts() == Counts{2, 3, 1});
    }
    SECTION("by priority, not by age") {
        REQUIRE(port.add_rule(qps[0], normal_rule(1)) == 0);
        REQUIRE(port.add_rule(qps[1], normal_rule(0), any_ipv6) == 0);
        CHECK(counts() == Counts{3, 3, 0});
    }
    SECTION("by address") {
        ibv_flow_spec_ipv4 spec = any_ipv4;
        spec.val.dst_ip = inet_addr("192.0.2.9");
        spec.mask.dst_ip = inet_addr("255.255.255.0");
        REQUIRE(port.add_rule(qps[0], normal_rule(1), spec) == 0);
        spec.mask.dst_ip = inet_addr("255.255.255.255");
        REQUIRE(port.add_rule(qps[1], normal_rule(0), spec) == 0);
        CHECK(counts() == Counts{2, 0, 4});
    }
    SECTION("and on from a rule that does not trap, or from a sniffer") {
        REQUIRE(port.add_rule(qps[0], normal_rule(0)) == 0);
        REQUIRE(port.add_rule(qps[1], normal_rule(0, IBV_FLOW_ATTR_FLAGS_DONT_TRAP), any_ipv4) == 0);
        port.sniff(qps[2]);
        CHECK(counts() == Counts{6, 2, 6, 0});
    }
    SECTION("and to each queue pair with the same rule, once") {
        for (ibv_qp* qp : {qps[0], qps[1], qps[0]}) REQUIRE(port.add_rule(qp, normal_rule(0), any_ipv4) == 0);
        CHECK(counts() == Counts{2, 2, 4});
    }
    SECTION("or else to the default rule, unless the netdev takes it") {
        REQUIRE(port.add_rule(qps[0], normal_rule(0, IBV_FLOW_ATTR_FLAGS_DONT_TRAP), any_ipv4) == 0);
        REQUIRE(port.add_rule(qps[1], {.type = IBV_FLOW_ATTR_ALL_DEFAULT}) == 0);
        REQUIRE(port.add_rule(qps[2], normal_rule(0), any_ipv6) == 0);
        CHECK(counts() == Counts{2, 2, 3, 0});
    }
}

TEST_CASE_METHOD(Mixture, "rules have the kernel's limits") {
    CHECK(port.add_rule(qps[0], normal_rule(16)) == ENOMEM);
    CHECK(port.add_rule(
              qps[0], {.type = IBV_FLOW_ATTR_ALL_DEFAULT, .flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP}) == EINVAL);
    CHECK(port.add_rule(qps[0], normal_rule(0), ether_type_spec(ETH_P_IPV6), any_ipv4) == EINVAL);
    CHECK(port.add_rule(qps[0], normal_rule(0),
                        ibv_flow_spec_ipv6{
                            .type = IBV_FLOW_SPEC_IPV6, .size = sizeof any_ipv6, .mask = {.hop_limit = 1}}) ==
          EOPNOTSUPP);
    CHECK(port.add_rule(qps[0], normal_rule(15)) == 0);
}
