// For LD_PRELOAD: gives every network interface the driver's counters that the file $SIMNIC_ETHTOOL lists, a
// name and a value on each line. A test makes one rise by replacing the file. If it is a folder, each
// interface has the file of its own name there, or no counters.
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace {

struct Counter {
    std::string name;
    std::uint64_t value = 0;
};

/// As the kernel does, it trusts that there is room for the arrays.
bool answer(void* command, const std::filesystem::path& path) {
    std::vector<Counter> counters;
    std::ifstream file(path);
    for (Counter counter; file >> counter.name >> counter.value;) counters.push_back(counter);

    auto* names = static_cast<ethtool_gstrings*>(command);
    auto* values = static_cast<ethtool_stats*>(command);
    if (names->cmd == ETHTOOL_GDRVINFO) {
        static_cast<ethtool_drvinfo*>(command)->n_stats = counters.size();
    } else if (names->cmd == ETHTOOL_GSTRINGS && names->string_set == ETH_SS_STATS) {
        names->len = 0;
        for (Counter& counter : counters) {
            counter.name.resize(ETH_GSTRING_LEN);
            counter.name.copy(
                reinterpret_cast<char*>(&names->data[std::size_t{names->len++} * ETH_GSTRING_LEN]),
                ETH_GSTRING_LEN);
        }
    } else if (values->cmd == ETHTOOL_GSTATS) {
        values->n_stats = 0;
        for (const Counter& counter : counters) values->data[values->n_stats++] = counter.value;
    } else {
        return false;
    }
    return true;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int ioctl(int fd, unsigned long request, void* argument) {
    const char* path = std::getenv("SIMNIC_ETHTOOL");
    if (request == SIOCETHTOOL && path != nullptr) {
        const auto& asked = *static_cast<ifreq*>(argument);
        const std::filesystem::path file = path;
        if (answer(asked.ifr_data, is_directory(file) ? file / asked.ifr_name : file)) return 0;
    }
    return static_cast<int>(syscall(SYS_ioctl, fd, request, argument));
}
