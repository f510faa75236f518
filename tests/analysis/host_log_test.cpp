// The capturing host's notes: as they stand in a file, and what a reader makes of them.
#include "dissector/analysis/host/host_log.hpp"

#include <numeric>

#include "tests/support/catch.hpp"

namespace host_log_test {

using namespace rdmascope::analysis;

constexpr auto host = rdmascope::wire::Address::ipv4(0xc000'0201);

HostNote note_at(Nanoseconds seconds, std::vector<Holding> holdings, std::uint32_t run = 1) {
    return {run, "mlx5_0:1", seconds * second, {{host, 3, "RoCE v2", "eth2"}}, std::move(holdings)};
}

std::string module_at(const HostLog& log, Nanoseconds seconds, std::uint32_t qpn = 7) {
    const Owner* owner = log.owner_of(host, qpn, seconds * second);
    return owner != nullptr ? owner->module : "unknown";
}

std::optional<HostNote> unpack_text(const std::string& text) {
    return unpack_note(std::vector<std::uint8_t>(text.begin(), text.end()));
}

TEST_CASE("a host's note is stored whole, however long it is") {
    HostNote note = note_at(5, {{{.pid = 9, .command = "a\"\n", .pod = "x/y"}, {1, 2}, {7, 8}}});
    note.is_link_up = false;
    note.rises = {{"np_cnp_sent", 3}};
    REQUIRE(pack_note(note).size() == 1);
    CHECK(unpack_note(pack_note(note).front()) == note);

    std::vector<std::uint32_t>& qpns = note.holdings.front().qpns;
    qpns.resize(100'000);
    std::iota(qpns.begin(), qpns.end(), 0);
    std::size_t count = 0;
    for (const auto& option : pack_note(note)) {
        CHECK(option.size() <= 0xffff);
        for (const HostNote part = unpack_note(option).value_or(HostNote{});
             const Holding& holding : part.holdings)
            count += holding.qpns.size();
    }
    CHECK(count == qpns.size());
}

TEST_CASE("a note that is damaged, or is not ours, is passed over") {
    const std::string start = R"(rdmascope host {"run":1,)";
    CHECK(unpack_text(start + R"("later_key":[1]})"));
    for (const std::string& text :
         {std::string("other"), start, start + R"("holdings":[{"qpns":"7"}]})", start + R"("time":"noon"})",
          start + R"("holdings":)" + std::string(30'000, '[') + std::string(30'000, ']') + "}"})
        CHECK_FALSE(unpack_text(text));
}

TEST_CASE("an owner is named only for its own QP, address and time") {
    HostLog log;
    log.add(note_at(100, {{{.module = "first"}, {99 * second, latest_time}, {7}}}));
    log.add(note_at(112, {{{.module = "first"}, {99 * second, 112 * second}, {7}},
                          {{.module = "second"}, {110 * second, latest_time}, {7}}}));
    // Reading a file again brings its first note again.
    log.add(note_at(100, {{{.module = "first"}, {99 * second, latest_time}, {7}}}));
    log.add(note_at(5000, {{{.module = "next run"}, {4999 * second, latest_time}, {7}}}, 2));
    CHECK(module_at(log, 98) == "unknown");
    CHECK(module_at(log, 105) == "first");
    CHECK(module_at(log, 111) == "unknown");
    CHECK(module_at(log, 115) == "second");
    CHECK(module_at(log, 2000) == "unknown");
    CHECK(module_at(log, 5001) == "next run");
    CHECK(module_at(log, 105, 8) == "unknown");
    CHECK(log.owner_of(rdmascope::wire::Address::ipv4(0xc000'0202), 7, 105 * second) == nullptr);
}

}  // namespace host_log_test
