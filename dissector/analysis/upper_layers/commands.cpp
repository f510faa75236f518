#include "dissector/analysis/upper_layers/commands.hpp"

namespace rdmascope::analysis {
namespace {

using Reply = event::Command::Reply;

/// This many times Options::slow_command.
constexpr Nanoseconds far_too_slow = 5;

/// The time within `command` that holds of one party cover, and the longest of those holds.
std::pair<Nanoseconds, Commands::Hold> time_held(const std::vector<Commands::Hold>& holds, Delay by,
                                                 Interval command) {
    Nanoseconds held = 0, covered_to = command.from;
    Commands::Hold longest{.by = by};
    for (const Commands::Hold& hold : holds) {
        if (hold.by != by) continue;
        const Interval part{std::max(hold.time.from, command.from), std::min(hold.time.to, command.to)};
        held += elapsed(std::max(part.from, covered_to), part.to);
        covered_to = std::max(covered_to, part.to);
        // A late answer is often only the sign of a fault.
        if (part.length() != 0 && std::pair(hold.fault.has_value(), part.length()) >
                                      std::pair(longest.fault.has_value(), longest.time.length()))
            longest = {part, by, hold.fault};
    }
    return {held, longest};
}

}  // namespace

void Commands::take_command(const wire::StorageMessage& message, const Transport& transport, Step& step) {
    using namespace wire::storage_operation;
    constexpr std::uint16_t nvme_flush = 0x00, nvme_write = 0x01;
    is_sure_ |= message.is_unmistakable;
    std::uint16_t operation = message.operation;
    if (protocol_ == wire::StorageProtocol::nvme) {
        // One queue has only admin commands or none, and some of them look like I/O.
        if (operation == nvme_flush || operation == nvme_write) is_nvme_admin_queue_ = false;
        if (is_nvme_admin_queue_ && operation < nvme_admin) operation += nvme_admin;
        is_nvme_admin_queue_ |= operation >= nvme_admin && operation < nvme_fabrics;
    }
    if (step.tells_acknowledgements) step.tell(event::CommandSent{protocol_, operation});
    if (open_.size() >= most_open) make_room(transport, step);

    const Open open{step.now,     step.frame,     operation,       replies_,
                    open_.size(), transport.busy, transport.paused};
    const auto [at, is_new] = open_.try_emplace(message.id, open);
    // RPC sends a call again under its XID. The others use an ID again only when its command is over.
    if (is_new || protocol_ == wire::StorageProtocol::nfs) return;
    if (is_sure_) step.events.push_back(conclude(at->second, Reply::unknown, step.now, transport));
    at->second = open;
}

bool Commands::take_reply(const wire::StorageMessage& message, const Transport& transport, Step& step) {
    const auto found = open_.find(message.id);
    if (message.protocol != protocol_ || found == open_.end()) return false;
    is_sure_ = true;
    Event& event = step.events.emplace_back(conclude(found->second, Reply::seen, step.now, transport));
    auto& command = std::get<event::Command>(event.what);
    command.status = message.status;
    event.frame = step.frame;
    ++replies_;
    open_.erase(found);
    return true;
}

void Commands::note_hold(const Hold& hold) {
    if (hold.time.length() == 0) return;
    if (Hold* last = holds_.empty() ? nullptr : &holds_.back();
        last != nullptr && last->by == hold.by && last->fault == hold.fault &&
        hold.time.from >= last->time.from && hold.time.from <= last->time.to) {
        last->time.to = std::max(last->time.to, hold.time.to);
        return;
    }
    holds_.insert(
        std::ranges::upper_bound(holds_, hold.time.from, {}, [](const Hold& one) { return one.time.from; }),
        hold);
    if (holds_.size() > most_holds) holds_.erase(holds_.begin());
}

void Commands::tell_open(std::optional<Nanoseconds> until, const Transport& transport, Events& events) const {
    if (!is_sure_) return;
    const std::size_t first = events.size();
    for (const auto& [id, open] : open_) {
        const bool is_overdue =
            until && elapsed(open.time, *until) > transport.slow_command && open.time > doubted_until_;
        events.push_back(conclude(open, is_overdue ? Reply::never : Reply::unknown,
                                  is_overdue ? *until : open.time, transport));
    }
    std::sort(events.begin() + static_cast<std::ptrdiff_t>(first), events.end(),
              [](const Event& one, const Event& other) { return one.context < other.context; });
}

/// No client has so many commands open, so the capture lacks their replies. The older half goes.
void Commands::make_room(const Transport& transport, Step& step) {
    std::vector<std::pair<FrameNumber, std::uint64_t>> by_age;
    by_age.reserve(open_.size());
    for (const auto& [id, open] : open_) by_age.emplace_back(open.frame, id);
    std::ranges::sort(by_age);
    by_age.resize(by_age.size() / 2);
    for (const auto& [frame, id] : by_age) {
        if (is_sure_) step.events.push_back(conclude(open_.at(id), Reply::unknown, step.now, transport));
        open_.erase(id);
    }
}

Event Commands::conclude(const Open& open, Reply reply, Nanoseconds now, const Transport& transport) const {
    event::Command command{protocol_, open.operation, reply, {}, {open.time, std::max(open.time, now)}};
    const bool is_slow = command.time.length() > transport.slow_command && reply != Reply::unknown;
    if ((is_slow || reply != Reply::seen) && stays_open(protocol_, open.operation)) {
        command.reply = Reply::not_due;
    } else if (is_slow) {
        Hold delay = find_delay(open, now, transport);
        if (reply == Reply::never && transport.is_stuck && delay.by != Delay::client && !delay.fault)
            delay = {.by = Delay::network, .fault = FindingKind::no_response};
        if (reply == Reply::never && delay.by == Delay::server_or_lost_reply) delay.by = Delay::server;
        command.cause = delay.by;
        command.is_far_too_slow = command.time.length() / far_too_slow > transport.slow_command;
        if (delay.by == Delay::network) command.fault = delay.fault;
    }
    return {command, reply == Reply::seen ? now : open.time, 0, open.frame};
}

Commands::Hold Commands::find_delay(const Open& open, Nanoseconds now, const Transport& transport) const {
    constexpr std::uint64_t queues_passing = 8;
    const Interval time{open.time, now};
    const Nanoseconds latency = time.length();
    // The greater part of the time, or a good part without which the command would not have been slow.
    const auto explains = [&](Nanoseconds part) {
        return part >= latency / 2 || (part >= latency / 4 && latency - part <= transport.slow_command);
    };
    for (const Delay party : {Delay::network, Delay::client, Delay::server}) {
        if (const auto [held, longest] = time_held(holds_, party, time); explains(held)) return longest;
    }
    if (explains(transport.paused - open.paused)) return {time, Delay::network, FindingKind::pause};
    // A full path slows all commands alike. It does not explain one that many others overtake.
    const bool kept_its_place = replies_ - open.replies <= queues_passing * (open.others_open + 1);
    if (explains(transport.round_trip) || (kept_its_place && explains(transport.busy - open.busy)))
        return {time, Delay::network};

    // Adapters may wait up to twice as long as their timer says.
    const Nanoseconds silence = elapsed(std::max(open.time, transport.server_sent), now),
                      timer = transport.servers_timer;
    const bool fits_timer = timer != 0 && silence >= timer - timer / 8 && silence / 2 <= timer + timer / 8;
    return {time, fits_timer && explains(silence) ? Delay::server_or_lost_reply : Delay::server};
}

}  // namespace rdmascope::analysis
