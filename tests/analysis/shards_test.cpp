// Engines that share out the host pairs, and the merge of their summaries.
#include "dissector/analysis/shards/merge.hpp"
#include "tests/analysis/scene.hpp"

using namespace rdmascope::testing;
using rdmascope::analysis::merge_shards;
using rdmascope::analysis::Summary;

namespace {

/// Plays each frame to one engine that gets all, and to one of two shards.
struct Shards {
    void play(std::size_t shard, const Bytes& frame) {
        const Nanoseconds time = whole.now() + 1001;
        whole.play_at(time, frame);
        // A frame with no RDMA in it keeps the other shard's numbers in step.
        for (std::size_t i = 0; i < parts.size(); ++i) parts[i].play_at(time, i == shard ? frame : Bytes(60));
    }
    void play(std::size_t shard, const std::vector<Draft>& drafts) {
        for (const Draft& draft : drafts) play(shard, encode(draft));
    }
    void settle(std::size_t shard, const Sender& sender) {
        for (std::uint32_t psn = 90; psn < 100; ++psn)
            play(shard, {sender.write(psn), sender.peer().ack(psn).msn(psn - 89)});
    }
    Summary merged() const { return merge_shards({parts[0].engine.summary(), parts[1].engine.summary()}); }

    Scene whole;
    std::array<Scene, 2> parts;
};

/// Each engine numbers its own flows.
Summary without_flows(Summary summary) {
    for (auto& connection : summary.connections) connection.a.flow = connection.b.flow = 0;
    return summary;
}

constexpr Sender between(std::uint32_t host, std::uint32_t peer, std::uint32_t n) {
    Sender sender = nth_qp(n);
    sender.host = host;
    sender.peer_host = peer;
    return sender;
}

}  // namespace

TEST_CASE("shards merge to the summary of one engine, with streams by their first frames") {
    Shards shards;
    const Sender first = between(3, 4, 1), next = between(1, 2, 2), last = between(3, 4, 3);
    shards.settle(1, first);
    shards.settle(0, next);
    shards.settle(1, last);
    shards.play(0, {next.write(101), nak(100, 0, next.peer()), next.write(100), next.write(101),
                    next.peer().ack(101).msn(12)});
    shards.play(1, pfc_frame(9, 3, 100));
    shards.play(1, pfc_frame(9, 3, 0));
    shards.play(0, pfc_frame(8, 3, 100));
    shards.play(0, pfc_frame(8, 3, 0));
    shards.play(1, {between(3, 4, 4).cm_req({}), between(3, 4, 4).peer().cm_rej(8)});
    shards.play(0, {between(1, 2, 5).cm_req({}), between(1, 2, 5).peer().cm_rej(28)});

    const Summary merged = shards.merged(), expected = shards.whole.engine.summary();
    REQUIRE(merged.connections.size() == 5);
    CHECK(merged.connections[1].is_troubled());
    REQUIRE(merged.handshakes.size() == 2);
    CHECK(merged.handshakes[0].stream == 4);
    CHECK(merged.pauses.size() == 2);
    CHECK(merged.totals == expected.totals);
    CHECK(without_flows(merged) == without_flows(expected));
}

TEST_CASE("a host's wrong ICRCs from several shards are cited in the order of the capture") {
    Shards shards;
    for (std::uint32_t psn = 0; psn < 6; ++psn) {
        shards.play(1, {between(1, 2, 1).write(psn).corrupted()});
        shards.play(0, {between(1, 3, 2).write(psn).corrupted()});
    }
    const Summary merged = shards.merged();
    REQUIRE(merged.hosts.size() == 1);
    CHECK(merged.hosts[0].unproven_icrcs.count == 12);
    CHECK(merged.hosts == shards.whole.engine.summary().hosts);
}

TEST_CASE("a shard that got no packet changes nothing") {
    Shards shards;
    shards.settle(1, a);
    CHECK(shards.merged() == shards.whole.engine.summary());
    CHECK(merge_shards({}) == Summary{});
}
