#include "dissector/analysis/summaries/host_turns.hpp"

namespace rdmascope::analysis {

GapSums& HostTurns::edit_octave(std::uint32_t octave) {
    if (octaves.empty()) first_octave = octave;
    if (octave < first_octave) {
        octaves.insert(octaves.begin(), first_octave - octave, {});
        first_octave = octave;
    }
    if (octave - first_octave >= octaves.size()) octaves.resize(octave - first_octave + 1);
    return octaves[octave - first_octave];
}

void HostTurns::merge(const HostTurns& later) {
    // The time between the two parts is left out.
    active = {elapsed(active.length(), later.active.from), later.active.to};
    messages += later.messages;
    clearances += later.clearances;
    sent_bytes += later.sent_bytes;
    received_bytes += later.received_bytes;
    for (std::uint32_t i = 0; i < later.octaves.size(); ++i)
        edit_octave(later.first_octave + i) += later.octaves[i];
    recent = later.recent;
    open = later.open;
    train_time = add_time(train_time, later.train_time);
    train_bytes += later.train_bytes;
}

}  // namespace rdmascope::analysis
