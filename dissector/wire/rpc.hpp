// RPC over RDMA version 1 (RFC 8166), and as much of RPC and NFS as names an operation and its status.
#pragma once

#include "dissector/wire/storage.hpp"

namespace rdmascope::wire {

/// `bytes` is the captured part of a payload of `length` bytes.
std::optional<StorageMessage> parse_rpc_over_rdma(Bytes bytes, std::uint32_t length);

}  // namespace rdmascope::wire
