#include "dissector/analysis/connections/fit.hpp"

#include <numeric>

#include "dissector/analysis/sequence/rules.hpp"

namespace rdmascope::analysis {
namespace {

using wire::Operation;

/// How far PSNs can have moved on unseen: a capture that stalls misses all that the flow sends meanwhile.
Psn reach(const Flow& flow, Nanoseconds now) {
    constexpr double burstiness = 16, half_of_all_psns = 1 << 23;
    // A handful of PSNs says nothing of the rate.
    constexpr Psn fewest_psns = 1024;
    const PsnSpace& space = flow.space();
    const Timing& timing = flow.timing();
    const Psn used = space.next_psn() - space.start();
    const bool is_measured = used >= fewest_psns && flow.requester.requests() >= 16;
    const auto explained = [&] {
        const double rate = static_cast<double>(used) /
                            static_cast<double>(elapsed(timing.start(), timing.last_request()) + timer_unit);
        return burstiness * rate * static_cast<double>(elapsed(timing.last_request(), now) + timing.tick());
    };
    const Psn by_rate = is_measured ? static_cast<Psn>(std::min(explained(), half_of_all_psns)) : 0;
    return std::max(farthest_jump, by_rate) + space.open_read_end(space.mtu) - space.next_psn();
}

Psn psn_of(const Flow& requester, const wire::Packet& response) {
    return unwrap(response.psn, requester.space().acknowledged());
}

/// How many messages the responder has completed since its last MSN. Negative if the MSN has fallen.
std::optional<std::int32_t> msn_step(const Flow& requester, const wire::Packet& response) {
    const std::optional<std::uint32_t> msn = requester.requester.msn();
    if (!msn || response.info.aeth_at == 0 || !response.has_extension) return std::nullopt;
    return distance24(*msn, response.aeth.msn);
}

}  // namespace

const Sent* find_request(const Flow& requester, std::uint32_t psn) {
    return requester.space().find(unwrap(psn, requester.space().acknowledged()));
}

Fit fit(const Flow& requester, const Step& response) {
    const PsnSpace& space = requester.space();
    const wire::Packet& packet = response.packet;
    if (space.state() == PsnSpace::State::unknown) return Fit::none;
    const Psn psn = psn_of(requester, packet);
    if (psn >= space.next_psn()) {
        if (packet.info.operation == Operation::read_response &&
            psn < space.open_read_end(space.mtu.with(packet)))
            return Fit::outstanding;
        return psn - space.next_psn() <= reach(requester, response.now) ? Fit::near : Fit::none;
    }
    const Sent* entry = space.find(psn);
    if (entry == nullptr && psn < space.start())
        return space.start() - psn <= farthest_jump ? Fit::near : Fit::none;
    if (psn < space.acknowledged())
        return entry != nullptr || space.acknowledged() - psn <= farthest_jump ? Fit::repeated : Fit::none;
    if (entry == nullptr || can_answer(packet, *entry)) return Fit::outstanding;
    // An ACK for a repeated packet names the last PSN that arrived, whatever its kind.
    return packet.info.operation == Operation::acknowledge ? Fit::near : Fit::none;
}

bool expects(const Flow& requester, const wire::Packet& response) {
    const Psn psn = psn_of(requester, response);
    return psn >= requester.space().acknowledged() && psn < requester.space().next_psn() &&
           !msn_falls(requester, response);
}

bool is_contradicted_by(const Flow& requester, const wire::Packet& response) {
    if (response.info.operation != Operation::read_response) return false;
    const PsnSpace& space = requester.space();
    const Psn psn = psn_of(requester, response);
    const Sent* entry =
        space.find(space.state() == PsnSpace::State::open_read ? std::min(psn, space.next_psn() - 1) : psn);
    if (entry == nullptr) return false;
    const bool starts_in_mid_range =
        response.info.starts_message() && entry->seen == Seen::once && entry->is_read() && psn != entry->psn;
    return starts_in_mid_range || contradiction(response, psn, *entry, space.mtu);
}

bool predates_capture(const Flow& requester, const wire::Packet& response) {
    const PsnSpace& space = requester.space();
    return psn_of(requester, response) < space.start() && space.acknowledged() <= space.start();
}

bool was_answered_early(const Flow& requester, const Flow& responder) {
    const Sent* request =
        responder.search.early_frame != 0 ? find_request(requester, responder.search.early_psn) : nullptr;
    return request != nullptr && request->seen == Seen::once && request->frame > responder.search.early_frame;
}

bool msn_falls(const Flow& requester, const wire::Packet& response) {
    return msn_step(requester, response).value_or(0) < 0;
}

bool is_seen_from_start(const Flow& requester) {
    const auto& operations = requester.traffic.operations;
    const std::uint64_t messages = std::accumulate(operations.begin(), operations.end(), std::uint64_t{0});
    return requester.space().all_acknowledged() && requester.requester.msn() == messages && messages != 0;
}

bool begins_new_connection(const Flow& flow, const Step& request) {
    const PsnSpace& space = flow.space();
    if (!space.has_requests()) return false;
    const Psn psn = unwrap(request.packet.psn, space.next_psn());
    if (psn >= space.next_psn()) return psn - space.next_psn() > reach(flow, request.now);
    const Sent* entry = space.find(psn);
    const bool after_silence = flow.timing().is_long_silence(request.now);
    // UC never sends anything twice.
    if (request.packet.info.transport == wire::Transport::uc && (entry == nullptr || !entry->is_hole()))
        return after_silence || space.next_psn() - psn > farthest_jump;
    if (entry == nullptr && psn < flow.requester.first_psn() && is_seen_from_start(flow)) return true;
    if (entry == nullptr)
        return (flow.requester.answers().any ? space.acknowledged() : space.next_psn()) - psn > farthest_jump;
    // Another kind of request at the very first PSN, long after everything was settled.
    return psn == flow.requester.first_psn() && space.all_acknowledged() && entry->is_packet() &&
           entry->info().operation != request.packet.info.operation && after_silence;
}

bool shows_restart(const Flow& requester, const wire::Packet& response) {
    const PsnSpace& space = requester.space();
    const std::optional<std::int32_t> step = msn_step(requester, response);
    if (!space.has_requests() || !step || *step > 0) return false;
    const Psn psn = psn_of(requester, response);
    // A READ's own responses may or may not count it yet.
    if (psn >= space.acknowledged() && psn < space.next_psn() && *step < -1) return true;
    const Jump* jump = requester.jump.get();
    if (jump == nullptr || psn < jump->psn || psn >= jump->reached || response.aeth.msn > psn - jump->psn + 1)
        return false;
    // A replayed response may carry its first MSN. The replay then follows a later response, and no silence.
    const Sent* before = space.find(jump->psn - 1);
    if (psn < space.acknowledged() || before == nullptr || before->seen != Seen::missing)
        return *step < 0 && (response.info.operation == Operation::acknowledge || jump->after_silence);
    // The PSNs that were jumped over held a message, so the MSN must have risen. If they have had their own
    // answer, it rose with that one. Some stacks leave it at 0.
    const Sent* request = space.find(psn);
    const bool is_later_message =
        request != nullptr && request->is_packet() && request->info().position != wire::Position::middle;
    return *step < 0 || (is_later_message && space.acknowledged() != jump->psn && jump->after_silence &&
                         !response.is_nak() && response.aeth.msn != 0);
}

}  // namespace rdmascope::analysis
