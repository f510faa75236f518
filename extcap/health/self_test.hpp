// --self-test: checks on live traffic what rdmadump assumes of an adapter's sniffer.
#pragma once

#include "extcap/options.hpp"

namespace rdmascope::extcap::health {

/// Prints a report that holds no address. Returns 0 if every check passed, and exit_failed if one failed or
/// the traffic could not decide it. Throws if there is no sniffer to test.
int run_self_test(const Options& options);

}  // namespace rdmascope::extcap::health
