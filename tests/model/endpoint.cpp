#include "tests/model/endpoint.hpp"

#include <algorithm>
#include <utility>

namespace rdmascope::model {
namespace {

/// The specification's table of RNR timer codes, in units of 10 us.
Nanoseconds rnr_wait(std::uint8_t code) {
    constexpr std::array<Nanoseconds, 21> table{65536, 1,  2,  3,   4,   6,   8,   12,  16,  24,  32,
                                                48,    64, 96, 128, 192, 256, 384, 512, 768, 1024};
    return table.at(code) * 10'000;
}

testing::Draft draft_at(const Work& work, const Message& message, Position position) {
    const testing::Sender& sender = work.sender;
    const std::uint32_t index = position - message.first;
    const std::uint32_t psn = work.first_psn + message.first;
    const std::uint64_t address = 0x7f00'0000'0000 + message.first * 4096;
    if (message.verb == Verb::atomic) return sender.fetch_add(psn).address(address);
    if (message.verb == Verb::read) {
        // A resumed READ asks only for the rest.
        return sender.read(psn + index, message.length - index * sender.mtu)
            .address(address + index * sender.mtu);
    }
    testing::Draft draft = message.verb == Verb::send ? sender.send_part(psn, message.length, index)
                                                      : sender.write_part(psn, message.length, index);
    draft.virtual_address = address;
    // Each Last and Only opcode is followed by its form with immediate data.
    if (message.immediate && position + 1 == message.end()) ++draft.opcode;
    return draft;
}

/// Spoils the packet if it is the one of its message that carries the misdeed.
void spoil(Packet& packet, const Message& message) {
    testing::Draft& draft = packet.draft;
    if (message.misdeed == Misdeed::bad_length && packet.position + 1 == message.end()) {
        draft.payload_length = draft.payload_length > 4 ? draft.payload_length - 4 : draft.payload_length + 4;
        packet.misdeed = message.misdeed;
    } else if (message.misdeed == Misdeed::bad_opcode && packet.position == message.first) {
        using namespace testing::op;
        draft.opcode += message.packets == 1 ? write_last - write_only : write_middle - write_first;
        packet.misdeed = message.misdeed;
    }
}

}  // namespace

Requester::Requester(const Adapter& adapter, const Work& work, Nanoseconds start)
    : adapter_(adapter), work_(work), start_(start) {}

bool Requester::has_room() const {
    if (next_ == work_.end() || next_ - oldest_ >= adapter_.packet_window) return false;
    const std::size_t index = work_.index_at(next_);
    const std::size_t oldest = std::min(index, work_.index_at(oldest_));
    if (index - oldest >= adapter_.queue_depth) return false;
    if (!work_.messages[index].fetches()) return true;
    const auto fetches = std::count_if(&work_.messages[oldest], &work_.messages[index],
                                       [](const Message& message) { return message.fetches(); });
    return fetches < adapter_.fetch_depth;
}

Nanoseconds Requester::wake_time() const {
    if (stopped()) return never;
    return std::min(timer_, has_room() ? std::max(rnr_until_, start_ + work_.at(next_).posted) : never);
}

std::optional<Packet> Requester::poll(Nanoseconds now) {
    if (!stopped() && now >= timer_) expire();
    if (stopped() || now < rnr_until_) return std::nullopt;
    if (const auto reused = std::exchange(reused_, std::nullopt)) {
        return Packet{.draft = work_.sender.send(work_.first_psn + *reused),
                      .position = *reused,
                      .ordinal = ++sent_,
                      .misdeed = Misdeed::psn_reuse};
    }
    if (const auto hole = std::exchange(hole_, std::nullopt); hole && *hole >= oldest_) {
        Packet packet = request_at(*hole, true, now);
        in_timer_round_ = false;
        return packet;
    }
    if (!has_room() || now < start_ + work_.at(next_).posted) return std::nullopt;
    const bool fills_window = next_ + 1 - oldest_ >= adapter_.packet_window;
    Packet packet = request_at(
        next_, fills_window || (next_ + 1 - work_.at(next_).first) % adapter_.ack_interval == 0, now);
    next_ += packet.span;
    frontier_ = std::max(frontier_, next_);
    return packet;
}

Packet Requester::request_at(Position position, bool ask_for_ack, Nanoseconds now) {
    const Message& message = work_.at(position);
    Packet packet{.draft = draft_at(work_, message, position),
                  .position = position,
                  .span = message.fetches() ? message.end() - position : 1,
                  .resent = position < frontier_,
                  .timer_round = in_timer_round_ && position < frontier_ ? timer_rounds_ : 0,
                  .ordinal = ++sent_};
    spoil(packet, message);
    if (message.misdeed == Misdeed::psn_reuse && position + 1 == message.end()) reused_ = position;
    packet.draft.ack_request |= ask_for_ack;
    if (packet.draft.ack_request && position >= oldest_) {
        awaited_ = std::max(awaited_, position + packet.span);
        if (timer_ == never) timer_ = now + (adapter_.timeout << (adapter_.adaptive ? retries_ : 0));
    }
    return packet;
}

void Requester::expire() {
    ++retries_;
    ++timer_rounds_;
    if (adapter_.recovery == Recovery::selective_repeat && !work_.at(oldest_).fetches()) {
        hole_ = oldest_;
        timer_ = never;
    } else {
        go_back();
    }
    in_timer_round_ = true;
}

void Requester::go_back() {
    const Message& message = work_.at(oldest_);
    next_ = adapter_.resends_whole_messages && !message.fetches() ? message.first : oldest_;
    awaited_ = oldest_;
    timer_ = never;
    hole_.reset();
    recovering_ = true;
    in_timer_round_ = false;
}

/// A response completes the SENDs and WRITEs before it, but a READ or an atomic needs its own data.
void Requester::complete_up_to(Position limit, Nanoseconds now) {
    const Position before = oldest_;
    while (oldest_ < frontier_ &&
           (work_.at(oldest_).fetches() ? fetched_.erase(oldest_) == 1 : oldest_ < limit))
        ++oldest_;
    if (oldest_ == before) return;
    next_ = std::max(next_, oldest_);
    retries_ = 0;
    recovering_ = false;
    timer_ = awaited_ > oldest_ ? now + adapter_.timeout : never;
}

void Requester::receive(const Packet& response, Nanoseconds now) {
    if (stopped() || response.position < oldest_) return;
    const bool places_out_of_order = adapter_.recovery == Recovery::out_of_order_placement;
    const Position limit = response.position + (response.role == Role::ack ? 1 : 0);
    acknowledged_ = std::max(acknowledged_, limit);
    complete_up_to(places_out_of_order ? acknowledged_ : limit, now);
    const bool data_is_missing = oldest_ < limit && !places_out_of_order;
    if (response.role == Role::data && !data_is_missing) {
        fetched_.insert(response.position);
        complete_up_to(places_out_of_order ? acknowledged_ : limit, now);
    } else if (response.role == Role::fatal_nak) {
        refused_ = true;
    } else if (response.position < oldest_ || now < rnr_until_) {
        return;
    } else if (response.role == Role::rnr_nak) {
        go_back();
        retries_ = 0;
        rnr_until_ = now + rnr_wait(adapter_.rnr_timer);
    } else if (response.role == Role::sequence_nak && adapter_.recovery == Recovery::selective_repeat &&
               !data_is_missing) {
        hole_ = response.position;
        in_timer_round_ = false;
    } else if (response.role == Role::sequence_nak || (data_is_missing && !recovering_)) {
        go_back();
    }
}

std::optional<Packet> Responder::poll(Nanoseconds now) {
    if (now >= ack_due_) acknowledge();
    if (queue_.empty()) return std::nullopt;
    Packet packet = std::move(queue_.front());
    queue_.pop_front();
    return packet;
}

void Responder::receive(const Packet& request, Nanoseconds now) {
    if (failed_) return;
    if (request.position < expected_) {
        repeat(request);
    } else if (request.position > expected_) {
        if (adapter_.recovery != Recovery::go_back_n) kept_.emplace(request.position, request);
        report_hole(request);
    } else {
        bool going = execute(request, now);
        while (going && kept_.contains(expected_)) {
            // Its answer follows from the retransmission that filled the hole.
            Packet kept = kept_.extract(expected_).mapped();
            kept.resent |= request.resent;
            going = execute(kept, now);
        }
        kept_.erase(kept_.begin(), kept_.lower_bound(expected_));
        if (going && !kept_.empty()) report_hole(kept_.begin()->second);
    }
}

/// One NAK for each hole: if the packet is lost again, only the timer helps.
void Responder::report_hole(const Packet& request) {
    if (nak_sent_ || adapter_.recovery == Recovery::out_of_order_placement) return;
    nak_sent_ = true;
    respond(Role::sequence_nak, expected_, sender_.nak(psn(expected_))).provoked_by = request.serial;
}

/// False if the request is refused.
bool Responder::execute(const Packet& request, Nanoseconds now) {
    const Message& message = work_.at(expected_);
    if (message.wrong_key || request.misdeed != Misdeed::none) {
        constexpr std::uint8_t invalid_request = 1, access_error = 2;
        respond(Role::fatal_nak, expected_,
                sender_.nak(psn(expected_), message.wrong_key ? access_error : invalid_request));
        failed_ = true;
        return false;
    }
    // A SEND takes its receive buffer with its first packet, a WRITE with the one that has the immediate
    // data.
    const bool takes_buffer = expected_ == (message.verb == Verb::send ? message.first : message.end() - 1);
    if (takes_buffer && refusals_ < message.refusals) {
        ++refusals_;
        respond(Role::rnr_nak, expected_, sender_.rnr_nak(psn(expected_), adapter_.rnr_timer));
        nak_sent_ = !adapter_.soft_roce;
        return false;
    }
    nak_sent_ = false;
    refusals_ = 0;
    expected_ += request.span;
    if (expected_ == message.end()) ++msn_;
    if (message.fetches()) {
        fetch(request, false);
    } else if (request.draft.ack_request) {
        ack_due_ = std::min(ack_due_, now + adapter_.ack_delay);
        if (++acks_owed_ >= adapter_.coalesce) acknowledge();
    }
    if (message.misdeed == Misdeed::unexpected_ack && expected_ == message.end()) send_unexpected_ack();
    return true;
}

void Responder::send_unexpected_ack() {
    constexpr Position far_away = 5'000'000;
    if (acks_owed_ > 0) acknowledge();
    // A position before the first makes the requester ignore it.
    respond(Role::ack, -1, sender_.ack(psn(expected_ + far_away))).misdeed = Misdeed::unexpected_ack;
}

void Responder::repeat(const Packet& request) {
    if (work_.at(request.position).fetches()) {
        fetch(request, true);
    } else if (request.draft.ack_request || adapter_.soft_roce) {
        acknowledge();
    }
}

void Responder::fetch(const Packet& request, bool replayed) {
    const Message& message = work_.at(request.position);
    const std::uint32_t skipped = request.position - message.first;
    for (std::uint32_t index = 0; index < request.span; ++index) {
        const testing::Draft draft =
            message.verb == Verb::atomic ? sender_.atomic_ack(psn(request.position))
            : adapter_.soft_roce
                ? sender_.response_part(psn(message.first), message.length, skipped + index)
                : sender_.response_part(psn(request.position), request.draft.dma_length, index);
        Packet& packet = respond(Role::data, request.position + index, draft);
        packet.resent = request.resent;
        packet.replayed = replayed;
        packet.provoked_by = request.serial;
        packet.ordinal = ++data_sent_;
    }
}

Packet& Responder::respond(Role role, Position position, const testing::Draft& draft) {
    // A replayed answer says nothing of later requests, whose ACK is still owed.
    if (position >= expected_ - 1) {
        acks_owed_ = 0;
        ack_due_ = never;
    }
    return queue_.emplace_back(Packet{.draft = draft.msn(msn_), .role = role, .position = position});
}

}  // namespace rdmascope::model
