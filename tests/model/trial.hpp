// One seed from start to end: simulated, captured as bytes, parsed, analysed and judged.
#pragma once

#include <string>

#include "dissector/analysis/engine.hpp"
#include "tests/model/truth.hpp"

namespace rdmascope::model {

enum class Property : std::uint8_t {
    no_false_alarm,
    right_side,
    right_pairing,
    exact_shortcuts,
    proven_is_true,
    loss_costs_a_round_trip
};
inline constexpr std::array property_names{"no alarm on a healthy run, however it is captured",
                                           "no loss on the wrong side of a complete capture",
                                           "no pairing wrong",
                                           "the engine's shortcuts change no result",
                                           "a proven finding is true",
                                           "a loss on a long link costs 0.8 to 2.5 round trips"};

struct Violation {
    Property property;
    std::string what;
};

struct Pairs {
    /// Connections with packets of both directions in the capture.
    std::size_t visible = 0;
    std::size_t right = 0;
    std::size_t wrong = 0;
};

/// A silent analyst stands in for an engine that flags and finds nothing, which the check must reject.
enum class Analyst : std::uint8_t { engine, silent };

struct Trial {
    explicit Trial(Scenario chosen, Analyst analyst = Analyst::engine);

    /// Whether the run has a cost of loss that is known: a few chosen packets are lost, and nothing else.
    bool prices_loss() const { return !scenario.link.doomed.empty() && scenario.tap.complete(); }
    void write_pcap(const std::string& path) const;

    Scenario scenario;
    History history;
    Truth truth;
    /// The engine's flags for each of `truth.frames`.
    std::vector<analysis::Flags> flags;
    analysis::Report report;
    Kinds found;
    Pairs pairs;
    std::vector<Violation> violations;
};

/// A brief listing of a long run leaves out packets that are like those around them.
enum class Listing : std::uint8_t { brief, all };

/// The run for a person: each packet with the truth beside the engine's flags, then connections and findings.
void show(const Trial& trial, Listing listing);

}  // namespace rdmascope::model
