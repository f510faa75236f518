// Makes captures for tests and benchmarks.
#include <cstdio>
#include <stdexcept>

#include "tests/support/mkcapture/mkcapture.hpp"
#include "tests/support/options.hpp"

namespace {

using namespace rdmascope::testing;

constexpr const char* usage = R"(Usage:
  mkcapture generate [OPTION...] OUT       RC WRITEs; prints what the capture holds, as JSON
  mkcapture hostile KIND [OPTION...] OUT   traffic meant to cost an analyser time or memory
  mkcapture storage NAME [OPTION...] OUT   commands of nvme, nfs3, nfs4, smb or iser: one is slow, and two fail
  mkcapture rewrite FORM... IN OUT         an Ethernet capture of RoCEv2 over IPv4, put into each form in turn
  mkcapture kinds | forms                  lists the names

OUT is nanosecond pcap; - is the standard output.
  --packets N      1000000      --snap BYTES   128; 0 keeps all
  --connections N  64           --mtu BYTES    1024, which makes frames of 1082 bytes
  --hosts N        16           --message N    4 packets
  --seed N         1            --loss SHARE   0; each loss draws a NAK and a go-back-N retransmission
  --psns N         16777216     first PSNs to choose from; 1 starts every connection at 0
  --ports N        16384        UDP source ports to choose from
  --lifetime N     0            messages after which a connection gives way to a new one; 0 is never
)";

int run(int argc, char** argv) {
    Traffic traffic;
    const auto words = parse_options(argc, argv,
                                     {{"packets", &traffic.packets},
                                      {"connections", &traffic.connections},
                                      {"hosts", &traffic.hosts},
                                      {"mtu", &traffic.mtu},
                                      {"message", &traffic.message},
                                      {"lifetime", &traffic.lifetime},
                                      {"psns", &traffic.psns},
                                      {"ports", &traffic.ports},
                                      {"snap", &traffic.snap},
                                      {"seed", &traffic.seed},
                                      {"loss", &traffic.loss}});
    if (traffic.connections == 0 || traffic.hosts < 2 || traffic.mtu == 0 || traffic.message == 0 ||
        traffic.psns == 0 || traffic.ports == 0) {
        throw std::invalid_argument("a count is too small");
    }
    const std::string job = words.empty() ? "" : words[0];
    if (job == "generate" && words.size() == 2) {
        std::fprintf(words[1] == "-" ? stderr : stdout, "%s\n", generate(traffic, words[1]).c_str());
    } else if (job == "hostile" && words.size() == 3) {
        generate_hostile(words[1], traffic, words[2]);
    } else if (job == "storage" && words.size() == 3) {
        generate_storage(words[1], traffic, words[2]);
    } else if (job == "rewrite" && words.size() >= 4) {
        rewrite({words.begin() + 1, words.end() - 2}, words.end()[-2], words.back());
    } else if (job == "kinds" || job == "forms") {
        for (const auto& name : job == "kinds" ? hostile_kinds() : rewrite_forms()) std::puts(name.c_str());
    } else {
        throw std::invalid_argument("wrong arguments");
    }
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    return run_tool(usage, [&] { return run(argc, argv); });
}
