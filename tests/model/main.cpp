// Holds the engine against a model of RC endpoints that knows what really happened.
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "tests/model/cases.hpp"
#include "tests/model/score.hpp"
#include "tests/model/stories/story_score.hpp"
#include "tests/support/options.hpp"

namespace {

using namespace rdmascope::model;

constexpr const char* usage = R"(Usage:
  rcmodel check [OPTION...]        the properties and the floors; exit status 1 if one is violated
  rcmodel score [OPTION...]        precision and recall of each flag and finding, then the same
  rcmodel floors                   the table for floors.cpp, from the present score
  rcmodel show SEED [--pcap FILE]  one run, with the truth beside the engine's flags
  rcmodel story [NAME SEED]        one run of a story, and its verdict; it takes --pcap too. Alone, it lists the names

  --runs N           10000
  --first SEED       1
  --with TRAIT       only runs with this trait, a word from the first line of `show`; may be repeated
  --without TRAIT    only runs without it
  --seeds            adds to the tables the shortest runs that show each mistake
  --all              `show` lists every packet of a long run, not only those near a change
  --look-alike       `story` plays the version without the fault
  --silent           in place of the engine, one that flags and finds nothing

The floors are for seeds 1 to 10000. Any other choice of runs checks only the properties.
)";

constexpr std::uint64_t full_runs = 10'000;

struct Request {
    std::uint64_t runs = full_runs;
    std::uint64_t first = 1;
    std::vector<std::string> with;
    std::vector<std::string> without;
    bool seeds = false;
    bool silent = false;
    bool all = false;
    bool look_alike = false;
    std::string pcap;

    Analyst analyst() const { return silent ? Analyst::silent : Analyst::engine; }
    bool is_full() const { return runs == full_runs && first == 1 && with.empty() && without.empty(); }
};

struct Scores {
    Score runs;
    StoryScore stories;

    std::vector<Measured> measured() const {
        std::vector<Measured> rows = runs.measured();
        rows.insert(rows.end(), stories.measured().begin(), stories.measured().end());
        return rows;
    }
};

Scores run_many(const Request& request) {
    constexpr std::uint64_t patience = 1'000'000;
    Scores scores;
    if (request.is_full()) scores.stories.add_stories(request.analyst());
    std::uint64_t done = 0;
    for (std::uint64_t seed = request.first; done < request.runs; ++seed) {
        if (done == 0 && seed - request.first > patience)
            throw std::invalid_argument("no run has these traits");
        Scenario scenario = make_scenario(seed);
        const auto has = [&](const std::string& trait) {
            return std::ranges::count(scenario.traits, trait) > 0;
        };
        if (!std::ranges::all_of(request.with, has) || std::ranges::any_of(request.without, has)) continue;
        const Trial trial(std::move(scenario), request.analyst());
        scores.runs.add(trial);
        scores.stories.add(trial);
        ++done;
    }
    return scores;
}

int tell_story(const std::string& name, std::uint64_t seed, const Request& request) {
    const auto story = std::ranges::find(all_stories(), name, &Story::name);
    if (story == all_stories().end()) throw std::invalid_argument("no story has this name");
    const Telling telling(*story, request.look_alike ? Version::look_alike : Version::faulty, seed);
    for (const rdmascope::analysis::Finding& finding : telling.report.verdict)
        fmt::print("{}: {}\n", rdmascope::analysis::name(finding.kind), finding.summary());
    if (!telling.mistake.empty()) fmt::print("WRONG: {}\n", telling.mistake);
    if (!request.pcap.empty()) telling.write_pcap(request.pcap);
    return 0;
}

int run(int argc, char** argv) {
    Request request;
    const auto words = rdmascope::testing::parse_options(argc, argv,
                                                         {{"runs", &request.runs},
                                                          {"first", &request.first},
                                                          {"with", &request.with},
                                                          {"without", &request.without},
                                                          {"seeds", &request.seeds},
                                                          {"silent", &request.silent},
                                                          {"all", &request.all},
                                                          {"look-alike", &request.look_alike},
                                                          {"pcap", &request.pcap}});
    if (words.size() == 2 && words[0] == "show") {
        const Trial trial(make_scenario(std::stoull(words[1])));
        show(trial, request.all ? Listing::all : Listing::brief);
        if (!request.pcap.empty()) trial.write_pcap(request.pcap);
        return 0;
    }
    if (words.size() == 3 && words[0] == "story") return tell_story(words[1], std::stoull(words[2]), request);
    if (words.size() == 1 && words[0] == "story") {
        for (const Story& story : all_stories()) fmt::print("{}\n", story.name);
        return 0;
    }
    if (words.size() == 1 && words[0] == "floors" && request.is_full()) {
        print_floors(run_many(request).measured());
        return 0;
    }
    if (words.size() != 1 || (words[0] != "check" && words[0] != "score"))
        throw std::invalid_argument("wrong arguments");
    const Scores scores = run_many(request);
    if (words[0] == "score") {
        scores.runs.print_tables(request.seeds);
        scores.stories.print_table(request.seeds);
    }
    bool properties_hold = scores.runs.print_properties();
    if (request.is_full()) properties_hold &= scores.stories.print_properties();
    const bool floors_hold = !request.is_full() || check_floors(scores.measured());
    return properties_hold && floors_hold ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
    return rdmascope::testing::run_tool(usage, [&] { return run(argc, argv); });
}
