// The kernel's interface, and the limits of the modelled adapter.
#pragma once

#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/mlx5-abi.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include <atomic>
#include <cstdint>

#include "tests/simnic/common/settings.hpp"

namespace rdmascope::mlx5model {

using simnic::misuse;
using simnic::never;
using simnic::Settings;

/// Of /dev/infiniband/uverbs0.
inline constexpr unsigned device_major = 231;
inline constexpr unsigned first_device_minor = 192;

inline constexpr std::uint32_t max_wqe_size = 512;
inline constexpr std::uint32_t max_cq_entries = 1 << 22;
inline constexpr std::uint32_t max_table_size = 2048;
inline constexpr std::uint32_t null_key = 0x700;

/// Ends a command with an errno value.
struct Refusal {
    int error;
};

inline void require(bool condition, int error = EINVAL) {
    if (!condition) throw Refusal{error};
}

/// Commands carry the program's addresses as numbers.
template <typename Target>
Target* at_address(std::uint64_t address) {
    return reinterpret_cast<Target*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Reads a big-endian word of a doorbell record, and then whatever the program wrote before it.
inline std::uint32_t read_record(std::uint32_t& word) {
    return be32toh(std::atomic_ref(word).load(std::memory_order_acquire));
}

}  // namespace rdmascope::mlx5model
