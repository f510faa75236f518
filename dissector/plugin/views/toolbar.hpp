// The toolbar "RDMA findings": the verdict as a list, in which a choice shows the packets.
#pragma once

#include "dissector/plugin/session.hpp"

namespace rdmascope::plugin {

void register_toolbar();
void show_in_toolbar(const Diagnosis& diagnosis);
void clear_toolbar();

}  // namespace rdmascope::plugin
