#include "dissector/analysis/wording/steps.hpp"

namespace rdmascope::analysis::step {

CheckStep counters(const std::string& host, std::string_view names, std::string look_for) {
    return {host, fmt::format("rdma -p statistic show | grep -E 'link |{}'", names), std::move(look_for)};
}

CheckStep for_each_interface(const std::string& host, std::string_view command, std::string look_for) {
    return {host, fmt::format(R"(rdma link | grep -oP 'netdev \K\S+' | xargs -tn1 {})", command),
            std::move(look_for)};
}

CheckStep port_counters(const std::string& host, std::string_view pattern, std::string look_for) {
    return for_each_interface(host, fmt::format("ethtool -S | grep -E '{}'", pattern), std::move(look_for));
}

CheckStep drops(const std::string& host, const Names& names) {
    if (!names.on_ethernet) {
        return {host, "sudo ibqueryerrors",
                "This lists the ports of the whole fabric. PortXmitDiscards means a full or blocked port. "
                "PortRcvErrors and SymbolErrorCounter mean a bad cable."};
    }
    return port_counters(
        host, "discard|crc_err",
        "Run it twice. If the discards rise, the adapter lacks buffers. If rx_crc_errors_phy rises, "
        "the cable is bad. If neither rises, look at the drop counters of the switches.");
}

CheckStep kernel_log(const std::string& host, std::string look_for) {
    return {host, "sudo dmesg -T | tail -n 50", std::move(look_for)};
}

CheckStep qp(const Party& party, std::string look_for) {
    const std::string only_one = party.qpn ? fmt::format(" | grep -w 'lqpn {}'", *party.qpn) : "";
    return {to_string(party.address), "rdma resource show qp" + only_one, std::move(look_for)};
}

CheckStep gids(const std::string& host, std::string look_for) {
    return {host, "ibv_devinfo -v | grep -E 'hca_id|GID'", std::move(look_for)};
}

CheckStep path_mtu(const std::string& host, std::string look_for) {
    return {host, "ibv_devinfo | grep -E 'hca_id|active_mtu'", std::move(look_for)};
}

CheckStep reach(const Names& names, std::uint32_t size, std::string look_for) {
    const wire::Address& to = names.observation.receiver.address;
    if (!names.on_ethernet)
        return trace_route(names, "Each port on the way must be active, and have a large enough MTU.");
    // ping needs the name of an interface for these.
    if (to.is_link_local())
        return gids(names.sending_host, "Both hosts must be on one link, because their GIDs are link-local.");
    const std::uint32_t headers = to.is_ipv4() ? 28 : 48;
    const std::string sized = size > headers ? fmt::format(" -M do -s {}", size - headers) : "";
    return {names.sending_host, fmt::format("ping -c 3{} {}", sized, names.receiving_host),
            std::move(look_for)};
}

CheckStep trace_route(const Names& names, std::string look_for) {
    const wire::Address &from = names.observation.sender.address, &to = names.observation.receiver.address;
    const std::string command = names.on_ethernet ? "tracepath -n " + names.receiving_host
                                : to.is_lid()     ? fmt::format("sudo ibtracert {} {}", from.low, to.low)
                                                  : "sudo iblinkinfo";
    return {names.sending_host, command, std::move(look_for)};
}

CheckStep capture(const std::string& host, const std::string& peer, std::string look_for) {
    return {host, fmt::format("sudo rdmadump -w second.pcapng --duration 30 --host {}", peer),
            std::move(look_for)};
}

}  // namespace rdmascope::analysis::step
