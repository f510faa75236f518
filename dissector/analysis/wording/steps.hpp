// The commands that findings ask for. None needs the name of a device, which a capture seldom has.
// The names of counters are those of the mlx5 driver.
#pragma once

#include "dissector/analysis/wording/phrases.hpp"

namespace rdmascope::analysis::step {

/// The adapter's transport counters. `names` is a list with | between them.
CheckStep counters(const std::string& host, std::string_view names, std::string look_for);
/// The Ethernet port's counters whose names match `pattern`.
CheckStep port_counters(const std::string& host, std::string_view pattern, std::string look_for);
/// Runs `command` for each network interface of an RDMA adapter.
CheckStep for_each_interface(const std::string& host, std::string_view command, std::string look_for);
/// Discards and link errors, on Ethernet or on InfiniBand.
CheckStep drops(const std::string& host, const Names& names);
CheckStep kernel_log(const std::string& host, std::string look_for);
/// The state and the owner of the party's QP.
CheckStep qp(const Party& party, std::string look_for);
CheckStep gids(const std::string& host, std::string look_for);
CheckStep path_mtu(const std::string& host, std::string look_for);
/// Whether the sender can reach the receiver, with packets of `size` bytes if that is not 0.
CheckStep reach(const Names& names, std::uint32_t size, std::string look_for);
CheckStep trace_route(const Names& names, std::string look_for);
/// A second capture, of the traffic with `peer`.
CheckStep capture(const std::string& host, const std::string& peer, std::string look_for);

}  // namespace rdmascope::analysis::step
