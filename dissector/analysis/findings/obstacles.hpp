// The traffic that could not be judged, and why.
#pragma once

#include "dissector/analysis/findings/case.hpp"

namespace rdmascope::analysis {

enum class Obstacle : std::uint8_t {
    one_direction,
    sample,
    sflow,
    /// UD, and UC with gaps: no ACK shows what arrived.
    no_acknowledgements,
    iwarp,
    dc,
    mrc,
    unknown_opcodes,
    ultra_ethernet,
    esp,
    psp,
    // These two hold for the capture as a whole.
    omissions,
    empty_selection,
};

struct Unjudged {
    Obstacle obstacle{};
    std::uint64_t packets = 0;
    std::uint64_t connections = 0;
    /// One of the opcodes that the analysis does not know.
    std::optional<std::uint8_t> opcode;

    bool operator==(const Unjudged&) const = default;
};

class Obstacles {
public:
    void add(const Direction& direction, const Case& found);
    void add_foreign(const Totals& totals);

    /// The most packets first.
    std::vector<Unjudged> all() const;
    bool hide_most_packets() const;
    /// The connections that none of them touches.
    std::uint64_t judged_connections() const { return judged_connections_; }

private:
    Unjudged& count(Obstacle obstacle, std::uint64_t packets);

    std::uint64_t packets_ = 0;
    std::uint64_t judged_connections_ = 0;
    std::map<Obstacle, Unjudged> counts_;
};

}  // namespace rdmascope::analysis
