// Commands on flow rules, with the checks of Linux's core/uverbs_cmd.c and mlx5/fs.c.
#include <netinet/in.h>

#include "tests/mlx5/commands.hpp"

namespace rdmascope::mlx5model {
namespace {

using SpecBytes = std::span<const std::uint8_t>;

constexpr std::uint8_t whole_byte = 0xff;
constexpr std::uint8_t multicast_bit = 1;

/// Gathers a rule's specs into one match.
class SpecReader {
public:
    SpecReader(SpecBytes bytes, unsigned count) {
        for (unsigned i = 0; i < count; ++i) {
            const auto header = read_structure<ib_uverbs_flow_spec_hdr>(bytes);
            require(header.size >= sizeof header && header.size <= bytes.size());
            add(header.type, bytes.first(header.size).subspan(sizeof header));
            if (i == 0) is_multicast_only = names_multicast(header.type);
            bytes = bytes.subspan(header.size);
        }
        require(bytes.empty());
        check_ether_type();
    }

    Match match{};
    /// The kernel judges this by the first spec alone.
    bool is_multicast_only = false;

private:
    void add(std::uint32_t type, SpecBytes filters) {
        const Headers& mask = match.mask;
        switch (type) {
            case IBV_FLOW_SPEC_ETH:
                read(&Headers::ethernet, filters);
                if (mask.ethernet.vlan_tag != 0) demand(&Headers::has_vlan, 1);
                break;
            case IBV_FLOW_SPEC_IPV4:
                read(&Headers::ipv4, filters);
                require(mask.ipv4.ttl == 0 && mask.ipv4.flags == 0, EOPNOTSUPP);
                demand(&Headers::ip_version, 4);
                break;
            case IBV_FLOW_SPEC_IPV6:
                read(&Headers::ipv6, filters);
                require(be32toh(mask.ipv6.flow_label | match.value.ipv6.flow_label) < 1 << 20);
                require(mask.ipv6.hop_limit == 0, EOPNOTSUPP);
                demand(&Headers::ip_version, 6);
                break;
            case IBV_FLOW_SPEC_TCP:
            case IBV_FLOW_SPEC_UDP:
                read(&Headers::ports, filters);
                demand(&Headers::ip_protocol, type == IBV_FLOW_SPEC_TCP ? IPPROTO_TCP : IPPROTO_UDP);
                break;
            default: throw Refusal{EOPNOTSUPP};
        }
    }

    /// A spec is a value and then a mask, of equal size.
    template <typename Filter>
    void read(Filter Headers::*filter, SpecBytes filters) {
        match.value.*filter = read_structure<Filter>(filters.first(filters.size() / 2));
        match.mask.*filter = read_structure<Filter>(filters.last(filters.size() / 2));
    }

    void demand(std::uint8_t Headers::*field, std::uint8_t value) {
        match.value.*field = value;
        match.mask.*field = whole_byte;
    }

    [[nodiscard]] bool names_multicast(std::uint32_t type) const {
        if (type == IBV_FLOW_SPEC_IPV4) return IN_MULTICAST(be32toh(match.value.ipv4.dst_ip));
        return (match.value.ethernet.dst_mac[0] & match.mask.ethernet.dst_mac[0] & multicast_bit) != 0;
    }

    void check_ether_type() const {
        if (match.mask.ethernet.ether_type == 0 || match.mask.ip_version == 0) return;
        const std::uint16_t type = match.value.ip_version == 4 ? ETH_P_IP : ETH_P_IPV6;
        require(match.mask.ethernet.ether_type == 0xffff && match.value.ethernet.ether_type == htobe16(type));
    }
};

/// Only a normal rule's specs count.
Rule make_rule(const ib_uverbs_flow_attr& attributes, SpecBytes specs) {
    const bool traps = (attributes.flags & IBV_FLOW_ATTR_FLAGS_DONT_TRAP) == 0;
    switch (attributes.type) {
        case IBV_FLOW_ATTR_SNIFFER: return {FlowTable::sniffer, {}, false};
        case IBV_FLOW_ATTR_NORMAL: {
            const SpecReader reader(specs, attributes.num_of_specs);
            const bool multicast = reader.is_multicast_only && traps;
            return {multicast ? FlowTable::multicast : FlowTable::normal(attributes.priority, traps),
                    reader.match, traps};
        }
        case IBV_FLOW_ATTR_ALL_DEFAULT:
        case IBV_FLOW_ATTR_MC_DEFAULT: {
            require(traps);
            Match match{};
            if (attributes.type == IBV_FLOW_ATTR_MC_DEFAULT)
                match.value.ethernet.dst_mac[0] = match.mask.ethernet.dst_mac[0] = multicast_bit;
            return {FlowTable::leftovers, match, true};
        }
        default: throw Refusal{EINVAL};
    }
}

}  // namespace

void create_flow(Command& command) {
    const auto request = command.request<ib_uverbs_create_flow>();
    const ib_uverbs_flow_attr& attributes = request.flow_attr;
    require(request.comp_mask == 0);
    require(command.accounts.may_sniff(), EPERM);
    require((attributes.flags & IBV_FLOW_ATTR_FLAGS_EGRESS) == 0, EOPNOTSUPP);
    require((attributes.flags & ~IBV_FLOW_ATTR_FLAGS_DONT_TRAP) == 0 && attributes.port == 1);
    require(attributes.priority < FlowTable::priorities, ENOMEM);
    auto rule = std::make_shared<Rule>(make_rule(attributes, command.list(sizeof request, attributes.size)));
    rule->qp = command.context.qps.get(request.qp_handle);
    command.adapter.add_rule(*rule);
    command.reply(ib_uverbs_create_flow_resp{.flow_handle = command.context.flows.add(std::move(rule))});
}

void destroy_flow(Command& command) {
    command.adapter.remove_rule(
        *command.context.flows.remove(command.request<ib_uverbs_destroy_flow>().flow_handle));
}

}  // namespace rdmascope::mlx5model
