#include "capture/verbs/rss.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "capture/verbs/failure.hpp"

namespace rdmascope::capture::verbs {
namespace {

/// A Toeplitz key that repeats every 16 bits gives the same hash when the two addresses change places.
/// The UDP ports stay out of the hash: the two directions of a connection may have different ones.
constexpr std::uint16_t key_word = 0x6d5a;
/// mlx5 takes no other length.
constexpr std::size_t key_length = 40;
/// Enough entries to give any number of queues nearly equal shares.
constexpr std::uint32_t largest_table = 256;

/// A device that names no limit is tried all the same: only the attempt proves anything.
std::uint32_t table_size(const ibv_device_attr_ex& device) {
    const std::uint32_t limit = device.rss_caps.max_rwq_indirection_table_size;
    return limit == 0 ? largest_table : std::bit_floor(std::min(largest_table, limit));
}

}  // namespace

void check_queue_count(const Port& port, const ibv_device_attr_ex& device, std::uint32_t queues) {
    if (queues > 1 && port.infiniband) throw StepError(port, Step::spread, EOPNOTSUPP);
    if (queues > table_size(device)) {
        throw SourceError(port.name(), "spread the packets over so many queues", EINVAL,
                          fmt::format("--queues can be at most {} here.", table_size(device)));
    }
}

Handle<ibv_rwq_ind_table> make_indirection_table(const Port& port, const ibv_device_attr_ex& device,
                                                 const std::vector<ibv_wq*>& queues) {
    std::vector<ibv_wq*> entries(std::has_single_bit(queues.size()) ? queues.size() : table_size(device));
    for (std::size_t i = 0; i < entries.size(); ++i) entries[i] = queues[i % queues.size()];
    ibv_rwq_ind_table_init_attr attributes{};
    attributes.log_ind_tbl_size = std::countr_zero(entries.size());
    attributes.ind_tbl = entries.data();
    return created(ibv_create_rwq_ind_table(queues.front()->context, &attributes), port, Step::spread);
}

Handle<ibv_qp> make_rss_qp(const Port& port, ibv_pd* pd, ibv_rwq_ind_table* table, IpVersion version) {
    std::array<std::uint8_t, key_length> key{};
    for (std::size_t i = 0; i < key.size(); ++i) key[i] = i % 2 == 0 ? key_word >> 8 : key_word & 0xff;
    ibv_qp_init_attr_ex attributes{};
    attributes.qp_type = IBV_QPT_RAW_PACKET;
    attributes.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH;
    attributes.pd = pd;
    attributes.rwq_ind_tbl = table;
    attributes.rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, key_length, key.data(),
                               IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4};
    if (version == IpVersion::v6)
        attributes.rx_hash_conf.rx_hash_fields_mask = IBV_RX_HASH_SRC_IPV6 | IBV_RX_HASH_DST_IPV6;
    // Such a QP is ready as it is made, and takes no ibv_modify_qp().
    return created(ibv_create_qp_ex(pd->context, &attributes), port, Step::spread);
}

std::uint32_t rss_hash(std::span<const std::uint8_t> addresses) {
    std::uint32_t hash = 0;
    std::uint32_t key_window = std::uint32_t{key_word} << 16 | key_word;
    for (const std::uint8_t byte : addresses) {
        for (int bit = 7; bit >= 0; --bit, key_window = std::rotl(key_window, 1)) {
            if ((byte >> bit & 1) != 0) hash ^= key_window;
        }
    }
    return hash;
}

}  // namespace rdmascope::capture::verbs
