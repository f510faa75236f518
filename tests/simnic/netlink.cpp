#include "tests/simnic/netlink.hpp"

#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

#include <fstream>

#include "tests/simnic/host.hpp"

namespace rdmascope::simnic {
namespace {

constexpr std::uint32_t bound_counter_id = 7;
/// Few, so that a short list already takes several reads.
constexpr std::size_t qps_in_a_part = 3;

/// An owner is a process ID, or the name of a kernel module.
using OwnedQps = std::vector<std::pair<std::uint32_t, std::string>>;

OwnedQps read_qps(const Settings& settings) {
    OwnedQps qps;
    std::ifstream file(settings.qps);
    for (std::string qpn, owner; file >> qpn >> owner;) qps.emplace_back(std::stoul(qpn, nullptr, 0), owner);
    return qps;
}

class Conversation {
public:
    Conversation(const nlmsghdr& request, NetlinkParts& reply) : request_(request), reply_(reply) {
        mnl_attr_parse(&request, 0, remember, this);
    }

    void answer() {
        const auto& devices = Host::get().devices();
        if (!has(RDMA_NLDEV_ATTR_DEV_INDEX) || asked_[RDMA_NLDEV_ATTR_DEV_INDEX] >= devices.size() ||
            !has(RDMA_NLDEV_ATTR_PORT_INDEX))
            return end(NLMSG_ERROR, EINVAL);
        const Device& device = *devices[asked_[RDMA_NLDEV_ATTR_DEV_INDEX]];
        switch (RDMA_NL_GET_OP(request_.nlmsg_type)) {
            case RDMA_NLDEV_CMD_PORT_GET: return tell_port(device);
            case RDMA_NLDEV_CMD_STAT_SET: return bind_counter();
            case RDMA_NLDEV_CMD_STAT_GET: return tell_counters(device);
            case RDMA_NLDEV_CMD_RES_QP_GET:
                return (request_.nlmsg_flags & NLM_F_DUMP) != 0
                           ? list(device, RDMA_NLDEV_ATTR_RES_QP, RDMA_NLDEV_ATTR_RES_QP_ENTRY)
                           : tell_qp(device);
            case RDMA_NLDEV_CMD_RES_CM_ID_GET:
                return list(device, RDMA_NLDEV_ATTR_RES_CM_ID, RDMA_NLDEV_ATTR_RES_CM_ID_ENTRY);
            default: misuse("this netlink command is not modelled");
        }
    }

private:
    static int remember(const nlattr* attribute, void* self) {
        static_cast<Conversation*>(self)->asked_[mnl_attr_get_type(attribute)] = mnl_attr_get_u32(attribute);
        return MNL_CB_OK;
    }

    [[nodiscard]] bool has(int type) const { return asked_.contains(type); }

    /// Calls fill(message).
    void send(std::uint16_t type, const auto& fill) {
        std::vector<std::uint8_t>& part = reply_.emplace_back(8192);
        nlmsghdr* message = mnl_nlmsg_put_header(part.data());
        message->nlmsg_type = type;
        fill(message);
        part.resize(message->nlmsg_len);
    }

    void end(std::uint16_t type, int error) {
        send(type, [&](nlmsghdr* message) {
            *static_cast<int*>(mnl_nlmsg_put_extra_header(message, sizeof(int))) = -error;
        });
    }

    void tell_port(const Device& device) {
        const HostKind host = device.settings.host;
        send(request_.nlmsg_type, [&](nlmsghdr* message) {
            mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_DEV_NAME, device.name);
            if (host == HostKind::container || device.settings.profile.infiniband) return;
            // Of a bond, mlx5 names the active member.
            mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_NDEV_NAME,
                              host == HostKind::bond ? "member0" : device.sysfs.netdev().c_str());
        });
    }

    void bind_counter() {
        if (!Host::get().may_bind_counters()) return end(NLMSG_ERROR, EPERM);
        send(request_.nlmsg_type, [](nlmsghdr* message) {
            mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_STAT_COUNTER_ID, bound_counter_id);
        });
    }

    void tell_counters(const Device& device) {
        std::map<std::string, std::uint32_t> counters = device.sysfs.hardware_counters();
        if (counters.empty()) return end(NLMSG_ERROR, EINVAL);
        if (has(RDMA_NLDEV_ATTR_STAT_RES)) counters = {{"out_of_buffer", device.sysfs.sniffers_drops()}};
        send(request_.nlmsg_type, [&](nlmsghdr* message) {
            nlattr* table = mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
            for (const auto& counter : counters) {
                nlattr* entry = mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);
                mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, counter.first.c_str());
                mnl_attr_put_u64(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, counter.second);
                mnl_attr_nest_end(message, entry);
            }
            mnl_attr_nest_end(message, table);
        });
    }

    /// Only the ID of its connection names the module that has a QP.
    void put_qp(nlmsghdr* message, const OwnedQps::value_type& qp) const {
        mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_LQPN, qp.first);
        if (std::isdigit(static_cast<unsigned char>(qp.second.front())) != 0) {
            mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_RES_PID, std::stoul(qp.second));
        } else {
            const bool is_id = RDMA_NL_GET_OP(request_.nlmsg_type) == RDMA_NLDEV_CMD_RES_CM_ID_GET;
            mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_RES_KERN_NAME, is_id ? qp.second.c_str() : "rdma_cm");
        }
    }

    void tell_qp(const Device& device) {
        const OwnedQps qps = read_qps(device.settings);
        const auto found =
            std::ranges::find(qps, asked_[RDMA_NLDEV_ATTR_RES_LQPN], &OwnedQps::value_type::first);
        if (found == qps.end()) return end(NLMSG_ERROR, ENOENT);
        send(request_.nlmsg_type, [&](nlmsghdr* message) { put_qp(message, *found); });
    }

    void list(const Device& device, std::uint16_t table_type, std::uint16_t entry_type) {
        const OwnedQps qps = read_qps(device.settings);
        for (std::size_t first = 0; first < qps.size(); first += qps_in_a_part) {
            send(request_.nlmsg_type, [&](nlmsghdr* message) {
                nlattr* table = mnl_attr_nest_start(message, table_type);
                for (std::size_t i = first; i < std::min(first + qps_in_a_part, qps.size()); ++i) {
                    nlattr* entry = mnl_attr_nest_start(message, entry_type);
                    put_qp(message, qps[i]);
                    mnl_attr_nest_end(message, entry);
                }
                mnl_attr_nest_end(message, table);
            });
        }
        end(NLMSG_DONE, 0);
    }

    const nlmsghdr& request_;
    NetlinkParts& reply_;
    std::map<int, std::uint32_t> asked_;
};

}  // namespace
}  // namespace rdmascope::simnic

void simnic_answer_netlink(const nlmsghdr* request, NetlinkParts* reply) {
    rdmascope::simnic::Conversation(*request, *reply).answer();
}
