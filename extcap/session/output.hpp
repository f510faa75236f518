// From -w and its companions to a writer, and what the user must be told of them.
#pragma once

#include "capture/output/capture_writer.hpp"
#include "extcap/session/inputs.hpp"

namespace rdmascope::extcap {

/// `output_fd` is written instead of -w, if it is open. `inputs` outlast the writer.
capture::WriterOptions writer_options(const Options& options, const Inputs& inputs, int output_fd);

/// Of those that would lose files or fill the disk.
void warn_of_rotation(const Options& options, std::int64_t start_time, FrontEnd& front_end);

/// Once the writer is closed.
void tell_what_the_files_lack(const Options& options, const capture::CaptureWriter& writer,
                              const Statistics& statistics, FrontEnd& front_end);

}  // namespace rdmascope::extcap
