// What the rules for findings look at, and what they write.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "dissector/analysis/connections/flow.hpp"

namespace rdmascope::analysis {

/// All that went from one host to another, over all connections.
struct PathFacts {
    /// The network length of the largest request known to have arrived.
    std::uint32_t largest_delivered = 0;
    /// The payload of the largest READ response.
    std::uint32_t largest_response = 0;
    std::uint64_t requests = 0;
    std::uint64_t responses = 0;
    /// Those of them on flows without a peer.
    std::uint64_t unpaired_requests = 0;
    std::uint64_t unpaired_responses = 0;
};

/// One end's requests and the other's responses to them. A flow that was not seen, or not paired, is null.
struct Direction {
    const Connection& connection;
    const End& sender;
    const End& receiver;
    const Flow* requests;
    const Flow* responses;
    const PathFacts& out;
    const PathFacts& back;

    const Tally& clue(Clue clue) const;
    Tally clues(std::initializer_list<Clue> clues) const;
    /// The sender's frames, whether requests or responses, and the receiver's.
    const Tally& from_sender(Flag flag) const;
    const Tally& from_receiver(Flag flag) const;
    const Recovery* recovery() const {
        return requests != nullptr ? requests->requester.recovery() : nullptr;
    }
    bool answers_seen() const { return requests != nullptr && requests->requester.answered(); }
    bool on_ethernet() const { return connection.network != wire::Network::infiniband; }

    /// "192.0.2.1".
    std::string sending_host() const { return to_string(sender.address); }
    std::string receiving_host() const { return to_string(receiver.address); }
    /// "192.0.2.1 QP 0x2d", with the IPoIB address if there is one.
    std::string sending_qp() const;
    std::string receiving_qp() const;
    /// The stretch of path on that side of the capture point.
    std::string senders_side() const;
    std::string receivers_side() const;
    std::string whole_path() const;
};

/// A finding, with what the verdict needs to merge and rank it.
struct Draft {
    Finding finding;
    std::uint64_t events = 0;
    /// The two ends, in order of address.
    std::optional<std::pair<wire::Address, wire::Address>> path;
    /// The host at fault, or the one whose side of the capture point is.
    std::optional<wire::Address> blamed;
    /// It speaks of how the capture was taken, and so has one cause however many hosts show it.
    bool about_capture = false;
    std::vector<Draft> effects;

    Draft(FindingKind kind, Severity severity, Confidence confidence, const Tally& tally);
    void cite(std::span<const FrameNumber> frames);
    /// Takes in the other's counts, frames and time, but not its words.
    void absorb(const Draft& other);
    void adopt(Draft effect);
};

/// The findings of one connection, one of each kind.
class Case {
public:
    /// A second one of a kind comes from the other direction, and joins the first.
    void add(Draft draft);
    const Draft* find(FindingKind kind) const;
    /// Files `effect` under `cause`, if the connection has both.
    void subordinate(FindingKind effect, FindingKind cause);
    std::vector<Draft>& drafts() { return drafts_; }

private:
    std::vector<Draft> drafts_;
};

/// "once", "twice", "3 times".
std::string times(std::uint64_t count);
/// "0.12%", "45%".
std::string percent(std::uint64_t part, std::uint64_t whole);

}  // namespace rdmascope::analysis
