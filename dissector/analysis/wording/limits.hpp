// Words for what limits a connection, and for what a report cannot say of storage and of jobs.
#pragma once

#include "dissector/analysis/report.hpp"

namespace rdmascope::analysis {

/// What holds the connection back, and what would lift that. Empty if that is unknown.
std::string tell_limit(const Connection& connection, const Report& report);
/// "network (timeout)".
std::string tell_cause(const event::Command& command);
/// How to get the storage commands, if the capture has cut them off. Otherwise empty.
std::string commands_note(const Report& report);
/// For a long silence that could not be judged, since its host has no other connection. Else empty.
std::string silence_note(const Report& report);
/// How far hosts were compared. Empty if nothing looks like a job.
std::string job_note(const Report& report);

}  // namespace rdmascope::analysis
