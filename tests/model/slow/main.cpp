// Holds what the engine says of slowness against models that know the cause.
#include <fmt/format.h>

#include <stdexcept>

#include "tests/model/slow/job_score.hpp"
#include "tests/model/slow/limits.hpp"
#include "tests/support/options.hpp"
#include "tests/support/pcap_file.hpp"

namespace {

using namespace rdmascope;

constexpr const char* usage = R"(Usage:
  slowmodel jobs [OPTION...]      stragglers, hangs and slow links; exit status 1 if a host is wronged or a floor fails
  slowmodel limits [OPTION...]    what limits a connection; exit status 1 if one is judged wrongly
  slowmodel write SEED FOLDER     one job's captures: mirror.pcap, and host0.pcap and so on

  --runs N       400
  --first SEED   1
  --misses       lists the faults that were not found
  --hosts N      `jobs` skips those with more hosts. `write` gives the job so many hosts, and few packets
)";

void write_job(const model::JobPlan& plan, const std::string& folder) {
    const model::JobRun run = model::JobRun::of(plan);
    const auto write = [&](std::optional<std::uint32_t> host) {
        testing::PcapFile file(folder + (host ? fmt::format("/host{}.pcap", *host) : "/mirror.pcap"), 1);
        run.capture(host, [&](std::int64_t time, const testing::Bytes& bytes, std::uint32_t length) {
            file.write(time, bytes, length);
        });
        file.close();
    };
    write(std::nullopt);
    for (std::uint32_t host = 0; host < plan.hosts; ++host) write(host);
    fmt::print("{}\n", plan.describe());
}

int run(int argc, char** argv) {
    std::uint64_t runs = 400, first = 1, hosts = 0;
    bool misses = false;
    const auto words = testing::parse_options(
        argc, argv, {{"runs", &runs}, {"first", &first}, {"misses", &misses}, {"hosts", &hosts}});
    if (words.size() == 3 && words[0] == "write") {
        model::JobPlan plan(std::stoull(words[1]));
        if (hosts != 0) {
            plan.hosts = hosts;
            for (model::JobPlan::Straggler& straggler : plan.stragglers) straggler.host %= hosts;
            if (plan.hung_host) *plan.hung_host %= hosts;
            if (plan.slow_link_host) *plan.slow_link_host %= hosts;
            plan.iterations = 8;
            plan.packets_in_message = plan.buckets = 1;
        }
        write_job(plan, words[2]);
        return 0;
    }
    if (words == std::vector<std::string>{"limits"}) return model::check_limits(first, runs) ? 0 : 1;
    if (words != std::vector<std::string>{"jobs"}) throw std::invalid_argument("wrong arguments");
    model::JobScore score;
    for (std::uint64_t seed = first; seed < first + runs; ++seed) {
        if (const model::JobPlan plan(seed); hosts == 0 || plan.hosts <= hosts) score.add(plan, misses);
    }
    return score.print() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
    return rdmascope::testing::run_tool(usage, [&] { return run(argc, argv); });
}
