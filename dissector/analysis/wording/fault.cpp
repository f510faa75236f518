#include "dissector/analysis/wording/fault.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dissector/analysis/wording/units.hpp"

namespace rdmascope::analysis {
namespace {

/// The words for each event that can be a fault.
struct FaultWords {
    FindingKind kind;
    std::string sender;
    std::string receiver;

    std::string operator()(const event::Flagged& one) const {
        if (kind == FindingKind::remote_error)
            return fmt::format("{} refused a request of {} with a fatal NAK. Both QPs now fail.", receiver,
                               sender);
        if (kind == FindingKind::receiver_not_ready) return (*this)(event::NotReady{});
        if (kind == FindingKind::network_loss)
            return fmt::format("{} missed a request of {}, and asked for it with a NAK.", receiver, sender);
        if (kind == FindingKind::corruption)
            return fmt::format("A packet from {} to {} has a wrong ICRC.", sender, receiver);
        std::vector<std::string_view> names;
        for (const FlagDefinition& flag : flag_definitions) {
            if (one.flags.has(flag.flag)) names.emplace_back(flag.name);
        }
        return fmt::format("A packet between {} and {} breaks the protocol: {}.", sender, receiver,
                           fmt::join(names, ", "));
    }
    std::string operator()(const event::Loss& one) const {
        const bool is_request = one.of == event::Loss::Of::request;
        return fmt::format("A {} from {} to {} was lost{}.", is_request ? "request" : "response",
                           is_request ? sender : receiver, is_request ? receiver : sender,
                           one.side == Side::before_capture_point  ? " before the capture point"
                           : one.side == Side::after_capture_point ? " after the capture point"
                                                                   : "");
    }
    std::string operator()(const event::Unexplained&) const {
        return fmt::format("{} sent requests to {} again, and the capture does not show why.", sender,
                           receiver);
    }
    std::string operator()(const event::NotReady&) const {
        return fmt::format("{} had no receive buffer for a message from {} (RNR NAK).", receiver, sender);
    }
    std::string operator()(const event::Reordering&) const {
        return fmt::format("Requests from {} reached {} out of order, which drew a NAK.", sender, receiver);
    }
    std::string operator()(const event::Timeout& one) const {
        return fmt::format("{} had no answer from {}{}, and sent again (retry {}).", sender, receiver,
                           one.wait.length() != 0 ? " for " + format_duration(one.wait.length()) : "",
                           one.attempt);
    }
    std::string operator()(const event::DropNotice& one) const {
        return fmt::format("{} dropped a packet from {} to {}: {}.", to_string(one.reporter), sender,
                           receiver, name(one.reason));
    }
    std::string operator()(const event::MpaReject&) const {
        return fmt::format("{} refused an iWARP connection from {}.", receiver, sender);
    }
    std::string operator()(const event::Terminated& one) const {
        return fmt::format("{} ended its iWARP connection with {}: {}.", receiver, sender,
                           name(one.terminate));
    }
    std::string operator()(const event::Command& one) const {
        return fmt::format("The {} {} from {} to {} {}.", title(one.protocol),
                           operation_name(one.protocol, one.operation), sender, receiver,
                           kind == FindingKind::command_error
                               ? "failed: " + status_name(one.protocol, one.status.value_or(0))
                               : "waited " + format_duration(one.time.length()) + " for the server's reply");
    }
    std::string operator()(const event::Stall& one) const {
        return fmt::format("{} sent nothing to {} for {}, and nothing on the wire held it up.", sender,
                           receiver, format_duration(one.wait.length()));
    }
    std::string operator()(const event::CmStep& one) const {
        if (one.repeated)
            return fmt::format("{} had no answer to its connection request to {}, and repeated it.", sender,
                               receiver);
        const std::string reason =
            one.reject_reason ? ": " + wire::reject_reason_name(*one.reject_reason) : "";
        return one.from_active_side
                   ? fmt::format("{} gave up its connection to {}{}.", sender, receiver, reason)
                   : fmt::format("{} rejected the connection from {}{}.", receiver, sender, reason);
    }
    std::string operator()(const event::CongestionSignal&) const {
        return fmt::format("Congestion has begun to slow the traffic between {} and {}.", sender, receiver);
    }
    std::string operator()(const event::Paused& one) const {
        return fmt::format("Pause frames from the port {:02x} have begun to hold up the traffic.",
                           fmt::join(one.port, ":"));
    }
    std::string operator()(const auto& /*recorded*/) const {
        return fmt::format("A flight recorder saw this fault between {} and {}.", sender, receiver);
    }
};

}  // namespace

std::string party_name(const Party& party) {
    const std::string address = to_string(party.address);
    if (party.tcp_port) return fmt::format("{} port {}", address, *party.tcp_port);
    return party.qpn ? fmt::format("{} QP {:#x}", address, *party.qpn) : address;
}

std::string describe(const Fault& fault) {
    const std::optional<Ends>& ends = fault.ends;
    return std::visit(FaultWords{fault.kind, ends ? party_name(ends->sender) : "one host",
                                 ends ? party_name(ends->receiver) : "another"},
                      fault.event.what);
}

}  // namespace rdmascope::analysis
