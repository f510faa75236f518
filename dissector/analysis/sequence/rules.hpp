// The rules for packets that are out of the ordinary. Each sets the packet's flags and tells its events.
// Where a rule takes an `entry`, that is the packet's place in the window, or null if the PSN is forgotten.
#pragma once

#include "dissector/analysis/sequence/recovery.hpp"

namespace rdmascope::analysis {

/// repeats.cpp: a request with an old PSN is a late original, a reused PSN or a retransmission.
void judge_repeat(const Situation& at);

/// rounds.cpp: whether a retransmission begins a round.
void judge_retransmission(const Situation& at, const Sent* entry);
/// causes.cpp: sets a new round's cause, and tells it with the time that it cost.
void explain_round(const Situation& at, const Sent* entry, Interval wait, Round& round);

/// timeouts.cpp: whether the ACK timer began a round that no NAK explains.
bool timer_explains(const Situation& at, const Sent* entry);
void blame_timer(const Situation& at, const Sent* entry, Interval wait, Round& round);
/// Whether the wait is that of an RNR timer, whose NAK may be out of view or out of place.
bool may_follow_rnr_nak(const Situation& at);

/// naks.cpp: what a NAK asks for, and on which side of the capture point that packet was lost.
void judge_nak(const Situation& at);
/// For a response that acknowledges up to `through`, before that is noted: what it shows of earlier NAKs.
void review_naks(const Situation& at, Psn through);

/// late.cpp: takes a request that fills a hole, unless something has made the sender go back to it.
/// `hole` is a copy, because filling it changes the entry.
bool take_if_late_original(const Situation& at, Sent hole);
/// For a response: settles a fill that came before the round trip was known.
void settle_late_request(const Situation& at);
/// The packet that the NAK asked for was only late.
void blame_reordering(const Situation& at, Nak& nak);

/// responses.cpp: a READ or atomic response with a new PSN, and one with an old PSN.
void judge_new_response(Step& step, Psn psn, PsnSpace& space, const Answers& answers, bool replaying);
void judge_old_response(const Situation& at);
/// A response covers the PSNs `from` to `to` of a hole, a READ or an atomic.
void judge_passed_over(const Situation& at, const Sent& entry, Psn from, Psn to);
/// novelty.cpp: compares the message that holds `psn` with those before it.
Novelty find_novelty(const PsnSpace& space, Psn psn);

/// Whether this kind of response can name that request.
bool can_answer(const wire::Packet& response, const Sent& request);
/// The flag for a READ or atomic response that cannot answer this request.
std::optional<Flag> contradiction(const wire::Packet& response, Psn psn, const Sent& request,
                                  const PathMtu& mtu);

}  // namespace rdmascope::analysis
