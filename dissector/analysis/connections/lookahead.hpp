// Loads the state that some frames will need, before they are analysed. Nothing here changes a result.
//
// With many connections, a packet's state is a chain of cache misses: the table's slot, the flow, its peer,
// the peer's window. Each link is loaded for all the frames at once, so that the waits overlap.
#pragma once

#include <array>
#include <span>

#include "dissector/analysis/connections/pairer.hpp"

namespace rdmascope::analysis {

/// For a single packet. It waits for each link but the last.
void load_for_packet(const FlowTable& table, const wire::Packet& packet);

class Lookahead {
public:
    static constexpr std::size_t most_frames = 32;

    /// It follows the chains, and loads only the parts of a flow that they run through.
    Lookahead(const FlowTable& table, const Pairer& pairer, std::span<const Frame> frames);

    /// Before each frame is analysed. Returns its flow, or null if that is not known. It also loads the rest
    /// for a later frame, so that this overlaps with the work.
    Flow* turn_to(std::size_t frame) const {
        if (frame + lead < chains_.size()) load_rest(chains_[frame + lead]);
        const Chain& chain = chains_[frame];
        const bool is_known = chain.flow != nullptr && generation_ == table_.generation() &&
                              chain.flow->key == FlowKey::of(*chain.packet);
        return is_known ? chain.flow : nullptr;
    }

private:
    static constexpr std::size_t lead = 3;

    /// What has been found so far for one frame.
    struct Chain {
        const wire::Packet* packet = nullptr;
        /// That of its flow. If the flow is new, that of its listing.
        std::uint64_t hash = 0;
        Flow* flow = nullptr;
        /// For a flow's first packet: the candidates that it will join, or choose a peer from.
        const Pairer::Listing* listing = nullptr;
        /// For a response: the flow that it probably answers.
        const Flow* requester = nullptr;
    };

    void load_slot(Chain& chain) const;
    void load_flow(Chain& chain) const;
    void load_peer(Chain& chain) const;
    static void load_candidate(Chain& chain);
    void load_window(const Chain& chain) const;
    static void load_rest(const Chain& chain);

    const FlowTable& table_;
    const Pairer& pairer_;
    std::uint64_t generation_ = table_.generation();
    std::array<Chain, most_frames> chains_;
};

}  // namespace rdmascope::analysis
