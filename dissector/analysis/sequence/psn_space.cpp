#include "dissector/analysis/sequence/psn_space.hpp"

namespace rdmascope::analysis {
namespace {

void note_remote(Sent& entry, const wire::Packet& packet) {
    if (packet.has_extension && (packet.info.reth_at | packet.info.atomic_eth_at) != 0)
        entry.remote = packet.remote;
}

}  // namespace

Psn PsnSpace::end_of_request(Psn psn) const {
    const auto at = window_.find(psn);
    return at && window_[*at].is_read() ? end_of(*at) : psn + 1;
}

Psn PsnSpace::open_read_end(const PathMtu& known) const {
    return state_ == State::open_read ? last().psn + known.most_psns(last().remote.length) : next_;
}

void PsnSpace::announce(std::uint32_t psn) {
    start_ = next_ = acknowledged_ = plain_from_ = psn;
    state_ = State::announced;
}

void PsnSpace::begin_at(std::uint32_t psn) {
    const std::int32_t skipped = distance24(wrap(next_), psn);
    if (state_ != State::announced || skipped < 0 || skipped > farthest_jump) {
        // After an omission PSNs have gone on, perhaps most of the way round. Only a repeat goes a little
        // back.
        const bool is_direct_step = skipped >= -farthest_jump && next_ + skipped >= 0;
        next_ += is_direct_step ? Psn{skipped} : Psn{wrap(skipped)};
        start_ = acknowledged_ = plain_from_ = next_;
    }
    state_ = State::following;
}

void PsnSpace::forget() {
    state_ = State::unknown;
    acknowledged_ = next_;
    unfilled_ = messages_ = 0;
    window_.release();
}

void PsnSpace::append(const Step& step, bool answered) {
    const wire::Packet& packet = step.packet;
    Sent& entry = append(PlainPacket::of(packet, step.frame, step.now), answered);
    note_remote(entry, packet);
    if (!entry.needs_response()) return;
    if (entry.is_read()) {
        const std::uint32_t psns = entry.has_remote() ? mtu.fewest_psns(entry.remote.length) : 1;
        if (!entry.has_remote() || psns != mtu.most_psns(entry.remote.length)) state_ = State::open_read;
        next_ += psns - 1;
    }
    note_trouble();
}

void PsnSpace::append_hole(Psn to, FrameNumber frame, Nanoseconds time) {
    assert(to > next_ && state_ != State::open_read);
    messages_ -= window_.make_room(1, true);
    window_.append() = Sent::range(next_, time, frame, Seen::missing);
    unfilled_ += to - next_;
    move_next(to);
}

void PsnSpace::move_next(Psn to) {
    if (to <= next_) return;
    if (window_.pending == window_.end()) {
        --window_.pending;
        messages_ += last().messages;
    }
    plain_from_ = next_ = to;
}

void PsnSpace::close_read(Psn following) {
    const Sent& read = last();
    if (following < next_ && (mtu.proven() == 0 || !read.has_remote())) return;
    const Psn step = following - read.psn;
    // With the RETH cut off, the READ can be of any length.
    move_next(read.psn + (read.has_remote() ? mtu.explain(read.remote.length, step) : step));
    state_ = State::following;
}

void PsnSpace::extend_read(const wire::Packet& response, Psn psn) {
    if (psn < last().psn) return;
    if (last().has_remote() && mtu.proven() != 0) return close_read(next_);
    if (psn >= open_read_end(mtu)) return close_read(psn);
    // One more than seen so far, unless this is the last.
    move_next(psn + (response.info.ends_message() ? 1 : 2));
    if (response.info.ends_message()) state_ = State::following;
}

void PsnSpace::shorten_read(Psn psn, Psn end) {
    if (end >= end_of_request(psn) || (state_ == State::open_read && psn >= last().psn)) return;
    messages_ -= window_.make_room(1, true);
    const auto at = window_.find(psn);
    if (!at || end <= window_[*at].psn) return;
    const Sent& revealer = window_[*at + 1 == window_.end() ? *at : *at + 1];
    if (acknowledged_ >= end && acknowledged_ < end_of(*at)) messages_ -= window_[*at].messages;
    const Seen seen = end < start_ ? Seen::before_start : Seen::missing;
    if (seen == Seen::missing) unfilled_ += std::max<Psn>(0, end_of(*at) - std::max(end, acknowledged_));
    insert(*at + 1, Sent::range(end, revealer.time, revealer.frame, seen));
}

const Sent* PsnSpace::reach_back(Psn psn, Nanoseconds start_time, bool answered) {
    if (const Sent* entry = find(psn)) return entry;
    messages_ -= window_.make_room(1, true);
    if (window_.empty() || window_[window_.begin()].psn > start_) return nullptr;
    if (!answered) acknowledged_ = std::min(acknowledged_, psn);
    reaches_back_ = true;
    insert(window_.begin(), Sent::range(psn, start_time, 0, Seen::before_start));
    return find(psn);
}

Window::Position PsnSpace::insert(Window::Position at, const Sent& entry) {
    at = window_.insert(at, entry);
    window_.pending =
        all_acknowledged() ? window_.end() : window_.find(acknowledged_).value_or(window_.begin());
    note_trouble();
    return at;
}

/// Makes a hole or a run begin at `psn`. The window has room for one entry.
std::optional<Window::Position> PsnSpace::split(Psn psn) {
    const auto at = window_.find(psn);
    if (!at || window_[*at].psn == psn || window_[*at].is_packet()) return at;
    Sent rest = window_[*at];
    // A run's packets are taken to be evenly spread in time. Its messages count as ending in its last part.
    if (!rest.is_hole() && *at + 1 != window_.end()) {
        const Nanoseconds each = elapsed(rest.time, window_[*at + 1].time) / (end_of(*at) - rest.psn);
        rest.time += each * (psn - rest.psn);
    }
    rest.psn = psn;
    window_[*at].messages = 0;
    return insert(*at + 1, rest);
}

void PsnSpace::fill(Step& step, Psn psn, Seen seen) {
    const wire::Packet& packet = step.packet;
    step.is_first_sighting = true;
    messages_ -= window_.make_room(2, true);
    auto at = split(psn);
    if (!at || !window_[*at].is_hole()) return;
    Psn end = psn + 1;
    if (packet.info.operation == wire::Operation::read)
        end = packet.has_extension ? std::min(end_of(*at), psn + mtu.most_psns(packet.remote.length))
                                   : end_of(*at);
    // A split may move the entries before it.
    if (end < end_of(*at)) at = split(end).value_or(*at + 1) - 1;

    Sent& entry = window_[*at];
    if (entry.seen == Seen::missing) unfilled_ -= std::max<Psn>(0, end - std::max(psn, acknowledged_));
    describe(entry, PlainPacket::of(packet, step.frame, step.now), psn, seen);
    note_remote(entry, packet);
    if (end > acknowledged_) messages_ += entry.messages;
    note_trouble();
}

void PsnSpace::mark_resent(const Step& step, Psn psn) {
    note_trouble();
    auto at = window_.find(psn);
    if (at && !window_[*at].is_packet() && window_[*at].psn != psn) {
        // The rest of a run is marked with the first of its packets that is sent again.
        if (window_[*at].seen == Seen::resent) return;
        messages_ -= window_.make_room(1, true);
        at = split(psn);
    }
    if (!at) return;
    Sent& entry = window_[*at];
    entry.resent_after = static_cast<std::uint32_t>(step.frame - entry.frame);
    entry.time = step.now;
    entry.seen = Seen::resent;
}

void PsnSpace::unacknowledge() {
    if (window_.empty()) return;
    const Psn oldest = std::min(acknowledged_, window_[window_.begin()].psn);
    messages_ = 0;
    for (Window::Position at = window_.begin(); at != window_.end(); ++at) {
        messages_ += window_[at].messages;
        if (window_[at].seen == Seen::missing)
            unfilled_ += std::max<Psn>(0, std::min(end_of(at), acknowledged_) - window_[at].psn);
    }
    window_.pending = window_.begin();
    acknowledged_ = oldest;
    note_trouble();
}

void PsnSpace::verify() const {
#ifndef NDEBUG
    assert(acknowledged_ <= next_ && plain_from_ <= next_);
    assert(window_.pending - window_.begin() <= window_.end() - window_.begin());
    assert(window_.empty() || reaches_back_ || window_[window_.begin()].psn >= start_);
    assert(state_ != State::open_read || last().is_read());
    // A walk through a large window for every packet would make a debug build useless.
    if (window_.end() - window_.begin() > Window::history_entries) return;
    std::uint64_t messages = 0, unfilled = 0;
    for (Window::Position at = window_.begin(); at != window_.end(); ++at) {
        const Sent& entry = window_[at];
        const bool in_flight = at - window_.begin() >= window_.pending - window_.begin();
        assert(entry.psn < end_of(at));
        assert(in_flight == (end_of(at) > acknowledged_));
        assert(!in_flight || !is_plain() || (entry.seen == Seen::once && !entry.needs_response()));
        if (in_flight) messages += entry.messages;
        if (in_flight && entry.seen == Seen::missing)
            unfilled += end_of(at) - std::max(entry.psn, acknowledged_);
    }
    assert(messages == messages_ && unfilled <= unfilled_);
#endif
}

}  // namespace rdmascope::analysis
