// Holds the engine against a model of RC endpoints that knows what really happened.
#include <algorithm>
#include <stdexcept>

#include "tests/model/score.hpp"
#include "tests/support/options.hpp"

namespace {

using namespace rdmascope::model;

constexpr const char* usage = R"(Usage:
  rcmodel check [OPTION...]        the properties; exit status 1 if one is violated
  rcmodel score [OPTION...]        precision and recall of each flag and finding, then the properties
  rcmodel show SEED [--pcap FILE]  one run, with the truth beside the engine's flags

  --runs N           10000
  --first SEED       1
  --with TRAIT       only runs with this trait, a word from the first line of `show`; may be repeated
  --without TRAIT    only runs without it
  --seeds            adds to the tables the shortest runs that show each mistake
)";

struct Request {
    std::uint64_t runs = 10'000;
    std::uint64_t first = 1;
    std::vector<std::string> with;
    std::vector<std::string> without;
    bool seeds = false;
    std::string pcap;
};

Score run_many(const Request& request) {
    constexpr std::uint64_t patience = 1'000'000;
    Score score;
    std::uint64_t done = 0;
    for (std::uint64_t seed = request.first; done < request.runs; ++seed) {
        if (done == 0 && seed - request.first > patience)
            throw std::invalid_argument("no run has these traits");
        Scenario scenario = make_scenario(seed);
        const auto has = [&](const std::string& trait) {
            return std::ranges::count(scenario.traits, trait) > 0;
        };
        if (!std::ranges::all_of(request.with, has) || std::ranges::any_of(request.without, has)) continue;
        score.add(Trial(std::move(scenario)));
        ++done;
    }
    return score;
}

int run(int argc, char** argv) {
    Request request;
    const auto words = rdmascope::testing::parse_options(argc, argv,
                                                         {{"runs", &request.runs},
                                                          {"first", &request.first},
                                                          {"with", &request.with},
                                                          {"without", &request.without},
                                                          {"seeds", &request.seeds},
                                                          {"pcap", &request.pcap}});
    if (words.size() == 2 && words[0] == "show") {
        const Trial trial(make_scenario(std::stoull(words[1])));
        show(trial);
        if (!request.pcap.empty()) trial.write_pcap(request.pcap);
        return 0;
    }
    if (words.size() != 1 || (words[0] != "check" && words[0] != "score"))
        throw std::invalid_argument("wrong arguments");
    const Score score = run_many(request);
    if (words[0] == "score") score.print_tables(request.seeds);
    return score.print_properties() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
    return rdmascope::testing::run_tool(usage, [&] { return run(argc, argv); });
}
