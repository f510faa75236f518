// The words for what a capturing host has said of itself. All that comes out is printable.
#pragma once

#include "dissector/analysis/host/host_log.hpp"
#include "dissector/analysis/report.hpp"

namespace rdmascope::analysis {

/// "python3 train.py (pid 4242, pod jobs/trainer-0)", "kernel module nvme_rdma".
std::string describe(const Owner& owner);

/// Gives the report's connections and findings their owners.
void name_owners(Report& report, const HostLog& log);

/// One sentence for each time that a link was down, up to a few.
std::vector<std::string> describe_link_changes(const std::vector<const PortLog*>& ports);
/// One sentence for each counter that rose, up to a few.
std::vector<std::string> describe_rises(const std::vector<const PortLog*>& ports);
/// "mlx5_0:1 has 192.0.2.1 as GID 3 (RoCE v2, eth2)", for a few of the report's hosts.
std::vector<std::string> describe_addresses(const std::vector<const PortLog*>& ports, const Report& report);

}  // namespace rdmascope::analysis
