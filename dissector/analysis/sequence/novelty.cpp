// How a message that failed differs from those before it.
#include "dissector/analysis/sequence/rules.hpp"

namespace rdmascope::analysis {

Novelty find_novelty(const PsnSpace& space, Psn psn) {
    const Window& window = space.window();
    std::optional<Window::Position> at = psn < space.next_psn() ? window.find(psn) : std::nullopt;
    if (!at || !window[*at].is_packet()) return {};
    while (*at != window.begin() && window[*at].is_packet() && !window[*at].info().starts_message()) --*at;
    const Sent& failed = window[*at];
    if (!failed.is_packet()) return {};

    const auto is_long = [&](const Sent& entry) {
        return entry.info().position != wire::Position::only ||
               space.end_of_request(entry.psn) > entry.psn + 1;
    };
    Novelty novelty{.is_first_long = is_long(failed), .is_first_of_operation = true};
    for (Window::Position before = *at; before != window.begin() && window[before - 1].is_packet();
         --before) {
        const Sent& entry = window[before - 1];
        novelty.messages_before += entry.messages;
        novelty.is_first_long &= !is_long(entry);
        novelty.is_first_of_operation &= entry.info().operation != failed.info().operation;
    }
    return novelty;
}

}  // namespace rdmascope::analysis
