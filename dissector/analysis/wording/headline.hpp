// The first lines of a report: what was seen, and what was not judged.
#pragma once

#include "dissector/analysis/reading.hpp"
#include "dissector/analysis/report.hpp"

namespace rdmascope::analysis {

/// One line, by Report::outcome.
std::string headline(const Report& report, const Reading& reading);
/// What was not judged, and what to do about it; otherwise empty.
std::string headline_advice(const Report& report, const Reading& reading);
/// The two together, for the first row of the plugin's findings. Empty if the findings say it all.
std::string table_headline(const Report& report, const Reading& reading);

/// "1,000 packets of Ultra Ethernet (UDP port 4793)".
std::string describe(const Unjudged& unjudged);
/// For a capture that was taken on an IPoIB interface.
inline constexpr std::string_view ipoib_note =
    "An IPoIB interface lies above the RDMA transport, so its captures have no PSNs, ACKs or NAKs. Capture "
    "on the InfiniBand port itself, with rdmadump";

}  // namespace rdmascope::analysis
