// From a process ID to the names that an operator knows it by.
#pragma once

#include <filesystem>

#include "dissector/analysis/host/host_note.hpp"

namespace rdmascope::extcap {

/// It needs no privileges. It may block for as long as the process hangs in the kernel.
/// `root` is where /proc and /var/log are found.
analysis::Owner describe_process(std::uint32_t pid, const std::filesystem::path& root = "/");

}  // namespace rdmascope::extcap
