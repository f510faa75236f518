// Finds the flow whose requests a response answers, where no CM exchange has said so.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "dissector/analysis/connections/fit.hpp"
#include "dissector/analysis/connections/flow_table.hpp"
#include "dissector/analysis/connections/ranking.hpp"

namespace rdmascope::analysis {

class Pairer {
public:
    /// The candidates from one host to another, by their block of PSNs and by their UDP source port.
    struct Listing {
        explicit Listing(const FlowKey& path) : key(path) {}

        /// It has no QP number.
        FlowKey key;
        Ranking by_psn;
        Ranking by_port;
    };
    using Listings = HashIndex<Listing, SpreadHash>;

    explicit Pairer(FlowTable& table) : table_(table) {}
    Pairer(const Pairer&) = delete;
    Pairer& operator=(const Pairer&) = delete;
    ~Pairer() { drop_listings(); }

    static std::uint16_t block_of(std::uint32_t psn) { return psn >> 8; }
    /// For each packet of a flow that is not settled.
    static void watch_port(Flow& flow, const wire::Packet& packet) {
        if (flow.traffic.packets > 0 && flow.search.port != 0 && packet.source_port != flow.search.port) {
            flow.search.port_varies = true;
        } else if (!flow.search.listed_block) {
            flow.search.port = packet.source_port;
        }
    }
    /// Lists a requester as a candidate, under the PSN that it has just sent.
    void offer(Flow& flow, std::uint32_t psn) {
        if (flow.search.listed_block != block_of(psn)) list(flow, block_of(psn));
    }
    /// Whether watch_port() and offer() would change nothing for this request.
    [[gnu::always_inline]] static bool has_noted(const Flow& flow, const PlainPacket& request) {
        const PairingState& search = flow.search;
        return search.listed_block == block_of(request.psn) &&
               (search.port_varies || search.port == request.source_port);
    }
    void withdraw(Flow& flow);
    /// The same for both flows of many connections, and faster.
    void withdraw(const std::vector<FlowTable::Connection>& connections);
    /// Only to free memory, when no frame will follow.
    void drop_listings();
    const Listings& listings() const { return listings_; }

    /// For a response on a flow that is not settled. True if its peer is now the one to show it to.
    bool pair(Flow& responder, const Step& step);
    /// A flow other than the peer that the response is plainly meant for.
    Flow* find_rival(const Flow& responder, const Step& step);
    /// A settled flow that, by this response on a new flow, has been reset and connected anew.
    Flow* find_restarted(const Flow& responder, const Step& step);
    /// Whether the pairing rests on too little to outweigh a rival.
    static bool is_young(const Flow& flow) {
        return flow.pairing != Pairing::cm && flow.traffic.responses < enough_proof;
    }
    /// How strongly the UDP source ports speak for the two being one connection; 0 if not at all.
    static int affinity(const Flow& one, const Flow& other);

    void link(Flow& responder, Flow& requester, Pairing pairing);
    /// Undoes a wrong pairing.
    void separate(Flow& flow);

private:
    static constexpr std::uint8_t enough_proof = 8;
    /// However many flows are open between two hosts, one response looks at no more than this.
    static constexpr std::size_t most_candidates = 64;

    struct Candidate {
        Flow* flow;
        Fit fit;
        int affinity;
    };

    void list(Flow& flow, std::uint16_t block);
    void drop_if_empty(Listing& listing);
    void gather(const Flow& responder, const Step& step);
    void gather_by_port(const Flow& responder, const Step& step, const Ranking& ranking);
    void gather_by_psn(const Flow& responder, const Step& step, const Ranking& ranking);
    void drop_other_tenants(const Flow& responder);
    void consider(Flow& flow, const Flow& responder, const Step& step);
    static Fit fit_of(const Flow& flow, const Flow& responder, const Step& step);
    bool port_proves(const Flow& responder, const Flow& requester) const;
    bool is_contested(const Flow& requester, const Step& step) const;
    void note_port(const Flow& newcomer);
    bool shares_port(const Flow& flow) const;
    void weigh(Flow& responder, const Step& step, bool contested, bool alone);
    bool review(Flow& responder, const Step& step);
    bool choose(Flow& responder, const Step& step);
    void warn_of_nak(const Step& step);

    FlowTable& table_;
    Arena arena_;
    Pool<Listing> pool_{arena_};
    Listings listings_;
    std::size_t listed_ = 0;
    /// The latest flow to use each port on each path, as far as they fit. A shared port proves nothing.
    struct PortUse {
        std::size_t hash = 0;
        std::uint32_t qpn = 0;
        bool shared = false;
    };
    std::array<PortUse, 256> port_uses_{};
    /// What the last gather() found, and whether there was more than it could look at.
    std::vector<Candidate> found_;
    /// How many of them, at the front, were found by their port.
    std::size_t found_by_port_ = 0;
    bool crowded_ = false;
    bool port_is_shared_ = false;
};

}  // namespace rdmascope::analysis
