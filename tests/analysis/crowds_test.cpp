// What keeps many connections cheap must change no result.
#include <map>
#include <set>

#include "dissector/analysis/connections/flow_table.hpp"
#include "dissector/analysis/connections/ranking.hpp"
#include "tests/analysis/scene.hpp"
#include "tests/support/random.hpp"

using namespace rdmascope::testing;
namespace analysis = rdmascope::analysis;

namespace {

struct Numbered {
    std::uint64_t key;
};

/// Many keys share a slot, and the last slot is among them.
struct FewHashes {
    std::uint64_t operator()(std::uint64_t key) const { return ~(key % 7 << 59); }
};

/// Connections of two messages that overlap in time. Some lose a packet, and some end with no answer.
std::vector<Draft> short_connections(std::uint32_t count) {
    constexpr std::uint32_t at_once = 50, steps = 4;
    std::vector<Draft> drafts;
    for (std::uint32_t first = 0; first < count; first += at_once) {
        for (std::uint32_t step = 0; step < steps; ++step) {
            for (std::uint32_t n = first; n < first + at_once; ++n) {
                Sender sender = nth_qp(n);
                if (n % 2 == 0) sender.port = 50000;
                const std::uint32_t psn = n * 4099 + step / 2;
                if (step % 2 == 0) {
                    drafts.push_back(sender.write(psn + (step == 2 && n % 100 == 7)));
                } else if (step == 1 || n % 100 != 7) {
                    drafts.push_back(sender.peer().ack(psn).msn(step / 2 + 1));
                }
            }
        }
    }
    return drafts;
}

}  // namespace

TEST_CASE("a hash index finds what it holds, however the keys collide") {
    analysis::HashIndex<Numbered, FewHashes> index;
    std::map<std::uint64_t, Numbered> held;
    Random random(1);
    for (int i = 0; i < 2000; ++i) {
        const std::uint64_t key = random.below(100);
        if (const auto [entry, is_new] = held.try_emplace(key, Numbered{key}); is_new) {
            index.insert(entry->second);
        } else {
            index.erase(entry->second);
            held.erase(entry);
        }
        const std::uint64_t wanted = random.below(100);
        REQUIRE(index.find(wanted) == (held.contains(wanted) ? &held.at(wanted) : nullptr));
    }
}

TEST_CASE("a ranking goes once round its flows from any key, as it grows and as it shrinks") {
    const std::uint64_t keys = GENERATE(1, 10, 65536);
    analysis::Arena arena;
    analysis::WindowBudget budget(arena);
    analysis::Flow flow({}, 1, budget);
    analysis::Ranking ranking;
    std::set<std::uint64_t> ranks;
    Random random(keys);
    const auto walks_in_order = [&] {
        const std::uint64_t key = random.below(keys);
        std::vector<std::uint64_t> walked, due(ranks.lower_bound(key << 32), ranks.end());
        due.insert(due.end(), ranks.begin(), ranks.lower_bound(key << 32));
        ranking.walk_from(key, [&](const analysis::Ranking::Entry& entry) {
            walked.push_back(entry.rank);
            return true;
        });
        return walked == due;
    };
    for (analysis::FlowId id = 1; id <= 1000; ++id) {
        const std::uint64_t key = random.below(keys);
        ranking.insert(key, id, flow);
        ranks.insert(key << 32 | id);
        REQUIRE(walks_in_order());
    }
    while (!ranks.empty()) {
        REQUIRE_FALSE(ranking.empty());
        const auto rank = ranks.extract(std::next(ranks.begin(), random.between(1, std::ssize(ranks)) - 1));
        ranking.erase(rank.value() >> 32, static_cast<analysis::FlowId>(rank.value()));
        REQUIRE(walks_in_order());
    }
    CHECK(ranking.empty());
}

TEST_CASE("latencies give the same percentiles as a list and as counts") {
    analysis::LatencyHistogram whole, odd, even;
    Random random(1);
    for (std::size_t i = 0; i < 3 * analysis::LatencyHistogram::longest_list; ++i) {
        const Nanoseconds sample = random.between(0, Nanoseconds{1} << random.below(40));
        whole.add(sample);
        (i % 2 == 0 ? even : odd).add(sample);
        analysis::LatencyHistogram counted = whole, merged = even;
        counted.count_list();
        merged.merge(odd);
        REQUIRE(counted.percentiles() == whole.percentiles());
        REQUIRE(merged == counted);
        REQUIRE(merged.percentiles().value_or(analysis::Latency{}).samples == i + 1);
    }
    CHECK_FALSE(odd == even);
}

TEST_CASE("among thousands of connections, batches and finish() give what single frames and summary() give") {
    const analysis::Options options{.max_flows = GENERATE(3000U, 500'000U)};
    analysis::Engine single(options), batched(options);
    std::vector<Bytes> bytes;
    for (const Draft& draft : short_connections(3000)) bytes.push_back(encode(draft));
    std::vector<analysis::Frame> frames(bytes.size());
    std::vector<analysis::Result> due, results(frames.size());
    for (std::size_t i = 0; i < frames.size(); ++i) {
        frames[i] = {.number = i + 1, .time = second + 101 * static_cast<Nanoseconds>(i)};
        rdmascope::wire::Parser{}.parse(rdmascope::wire::LinkType::ethernet, bytes[i], frames[i].packet);
        due.push_back(single.analyse(frames[i]));
    }
    for (std::size_t at = 0; at < frames.size(); at += 90)
        batched.analyse(std::span(frames).subspan(at, std::min<std::size_t>(90, frames.size() - at)),
                        std::span(results).subspan(at));
    CHECK((results == due));

    const analysis::Summary summary = std::move(batched).finish();
    CHECK((summary == single.summary()));
    CHECK(summary.totals.flags[Flag::psn_gap] == 30);
    CHECK(summary.connections.size() + summary.totals.evicted_flows / 2 == 3000);
    CHECK((summary.totals.evicted_flows != 0) == (options.max_flows == 3000));
    CHECK(std::ranges::all_of(summary.connections, [](const analysis::ConnectionSummary& one) {
        return one.a.qpn && one.b.qpn == *one.a.qpn + 0x8000;
    }));
}
