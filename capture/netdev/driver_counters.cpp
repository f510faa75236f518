#include "capture/netdev/driver_counters.hpp"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstring>
#include <vector>

#include "capture/system/descriptor.hpp"

namespace rdmascope::capture::netdev {
namespace {

/// One ethtool command, and room for the array that follows it in the answer.
template <typename Header>
class Command {
public:
    Command(std::uint32_t command, std::size_t array_bytes) : words_((sizeof(Header) + array_bytes) / 8 + 1) {
        (*this)->cmd = command;
    }

    Header* operator->() { return reinterpret_cast<Header*>(words_.data()); }

    bool run(const Descriptor& socket, const std::string& name) {
        ifreq request{};
        name.copy(request.ifr_name, IFNAMSIZ - 1);
        request.ifr_data = reinterpret_cast<char*>(words_.data());
        return ioctl(socket.get(), SIOCETHTOOL, &request) == 0;
    }

private:
    std::vector<std::uint64_t> words_;
};

}  // namespace

format::Counters read_driver_counters(const std::string& name) {
    const Descriptor any_socket(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    Command<ethtool_drvinfo> driver(ETHTOOL_GDRVINFO, 0);
    if (name.empty() || !driver.run(any_socket, name) || driver->n_stats == 0) return {};

    // The kernel is not told the arrays' size, and there are more counters once `ethtool -L` has added
    // queues.
    constexpr std::size_t spare = 16'384;
    const std::size_t room = driver->n_stats + spare;
    Command<ethtool_gstrings> names(ETHTOOL_GSTRINGS, room * ETH_GSTRING_LEN);
    names->string_set = ETH_SS_STATS;
    Command<ethtool_stats> values(ETHTOOL_GSTATS, room * sizeof(std::uint64_t));
    if (!names.run(any_socket, name) || !values.run(any_socket, name) || names->len != values->n_stats)
        return {};

    format::Counters counters;
    for (std::size_t i = 0; i < names->len; ++i) {
        const auto* label = reinterpret_cast<const char*>(&names->data[i * ETH_GSTRING_LEN]);
        counters.emplace(std::string(label, strnlen(label, ETH_GSTRING_LEN)), values->data[i]);
    }
    return counters;
}

}  // namespace rdmascope::capture::netdev
