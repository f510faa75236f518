// Findings on the frames that show them.
//
// A finding is known only when later frames have been read, so it appears when a frame is visited again.
#pragma once

#include "dissector/plugin/compat.hpp"

namespace rdmascope::plugin {

/// Judges the capture anew if it has grown. While it keeps growing, that takes a small share of the time.
void keep_evidence_current();
/// The same at once, for a capture that has been read to its end.
void settle_evidence();
void forget_evidence();

bool is_evidence(const packet_info* pinfo);
/// Adds the frame's findings to the tree of the protocol.
void add_findings(tvbuff_t* tvb, packet_info* pinfo, proto_tree* tree);

}  // namespace rdmascope::plugin
