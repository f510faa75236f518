// The rules for packets that are out of the ordinary. Each sets the packet's flags and tells its events.
#pragma once

#include "dissector/analysis/sequence/recovery.hpp"

namespace rdmascope::analysis {

/// repeats.cpp: a request with an old PSN is a late original, a reused PSN or a retransmission.
void judge_repeat(const Situation& at);

/// rounds.cpp: whether a retransmission begins a round, and why. `entry` is null if the PSN is forgotten.
void judge_retransmission(const Situation& at, const Sent* entry);

/// naks.cpp: what a NAK asks for, and on which side of the capture point that packet was lost.
void judge_nak(const Situation& at);
/// Lets the NAK explain one round.
void open_nak(Recovery& recovery, const Nak& nak);
/// The packet that the NAK asked for was only late.
void blame_reordering(const Situation& at, Nak& nak);
/// For a response that acknowledges up to `through`, before that is noted: what it shows of earlier NAKs.
void review_naks(const Situation& at, Psn through);

/// responses.cpp: a READ or atomic response with a new PSN, and one with an old PSN.
void judge_new_response(Step& step, Psn psn, PsnSpace& space, const Answers& answers, bool replaying);
void judge_old_response(const Situation& at);
/// A response covers the PSNs `from` to `to` of a hole, a READ or an atomic.
void judge_passed_over(const Situation& at, const Sent& entry, Psn from, Psn to);
/// Whether this kind of response can name that request.
bool can_answer(const wire::Packet& response, const Sent& request);
/// The flag for a READ or atomic response that cannot answer this request.
std::optional<Flag> contradiction(const wire::Packet& response, Psn psn, const Sent& request,
                                  const PathMtu& mtu);

}  // namespace rdmascope::analysis
