#include "capture/verbs/resources.hpp"

#include "capture/system/sysfs.hpp"
#include "capture/verbs/netlink.hpp"

namespace rdmascope::capture::verbs {
namespace {

std::string whole_line(const std::filesystem::path& path) {
    const std::vector<std::string> lines = read_lines(path);
    return lines.empty() ? "" : lines.front();
}

std::optional<QpEntry> read_qp(const Attributes& attributes) {
    const std::optional<std::uint32_t> qpn = attributes.number(RDMA_NLDEV_ATTR_RES_LQPN);
    if (!qpn) return std::nullopt;
    QpEntry entry{*qpn, attributes.number(RDMA_NLDEV_ATTR_RES_PID),
                  attributes.text(RDMA_NLDEV_ATTR_RES_KERN_NAME).value_or("")};
    // So older kernels tell of a process that we cannot see.
    if (entry.pid == 0U) entry.pid.reset();
    return entry;
}

/// NVMe-oF, NFS and the like have the connection manager make their QPs, and the kernel lists those as
/// rdma_cm's. The connection's ID has the name of the module that asked.
void name_clients_of_cm(std::span<QpEntry> qps, const Port& port) {
    constexpr std::string_view manager = "rdma_cm";
    if (!port.device_index || std::ranges::count(qps, manager, &QpEntry::kernel_module) == 0) return;
    NetlinkRequest request(RDMA_NLDEV_CMD_RES_CM_ID_GET, *port.device_index, port.number);
    request.ask_for_all();
    std::map<std::uint32_t, std::string> clients;
    for (const Attributes& id :
         request.ask(open_rdma_netlink()).value_or(Attributes()).entries(RDMA_NLDEV_ATTR_RES_CM_ID)) {
        if (auto entry = read_qp(id); entry && !entry->kernel_module.empty())
            clients[entry->qpn] = std::move(entry->kernel_module);
    }
    for (QpEntry& qp : qps) {
        if (qp.kernel_module == manager && clients.contains(qp.qpn)) qp.kernel_module = clients[qp.qpn];
    }
}

}  // namespace

std::vector<GidEntry> read_gid_table(const Port& port) {
    std::vector<GidEntry> table;
    for (std::uint32_t index = 0;; ++index) {
        const std::string name = std::to_string(index);
        const std::optional<std::string> gid = read_value<std::string>(port.folder() / "gids" / name);
        if (!gid) return table;
        // An empty entry has no interface ID. On InfiniBand it still has the subnet's prefix.
        if (gid->ends_with("0000:0000:0000:0000")) continue;
        table.push_back({index, *gid, whole_line(port.folder() / "gid_attrs/types" / name),
                         whole_line(port.folder() / "gid_attrs/ndevs" / name)});
    }
}

std::optional<std::uint16_t> read_lid(const Port& port) {
    std::uint16_t lid = 0;
    std::ifstream(port.folder() / "lid") >> std::hex >> lid;
    return port.infiniband && lid != 0 ? std::optional(lid) : std::nullopt;
}

std::optional<std::vector<QpEntry>> list_qps(const Port& port) {
    if (!port.device_index) return std::nullopt;
    NetlinkRequest request(RDMA_NLDEV_CMD_RES_QP_GET, *port.device_index, port.number);
    request.ask_for_all();
    const std::optional<Attributes> reply = request.ask(open_rdma_netlink());
    if (!reply) return std::nullopt;
    std::vector<QpEntry> qps;
    for (const Attributes& attributes : reply->entries(RDMA_NLDEV_ATTR_RES_QP)) {
        if (std::optional<QpEntry> entry = read_qp(attributes)) qps.push_back(std::move(*entry));
    }
    name_clients_of_cm(qps, port);
    return qps;
}

std::optional<QpEntry> find_qp(const Port& port, std::uint32_t qpn) {
    if (!port.device_index) return std::nullopt;
    NetlinkRequest request(RDMA_NLDEV_CMD_RES_QP_GET, *port.device_index, port.number);
    request.put(RDMA_NLDEV_ATTR_RES_LQPN, qpn);
    std::optional<QpEntry> entry = read_qp(request.ask(open_rdma_netlink()).value_or(Attributes()));
    if (entry) name_clients_of_cm({&*entry, 1}, port);
    return entry;
}

}  // namespace rdmascope::capture::verbs
