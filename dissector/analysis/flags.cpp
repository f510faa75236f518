#include "dissector/analysis/flags.hpp"

#include <bit>

namespace rdmascope::analysis {

Flags signals_of(const wire::Packet& packet) {
    Flags flags;
    if (packet.congestion_experienced()) flags.set(Flag::ecn_ce);
    if (packet.info.operation == wire::Operation::cnp) flags.set(Flag::cnp);
    if (!packet.is_nak()) return flags;
    if (packet.aeth.type() == wire::AckType::rnr_nak) flags.set(Flag::nak_rnr);
    if (packet.aeth.type() == wire::AckType::nak)
        flags.set(packet.aeth.code() == 0 ? Flag::nak_seq : Flag::nak_fatal);
    return flags;
}

void FlagCounts::add(Flags flags) {
    for (std::uint32_t bits = flags.bits(); bits != 0; bits &= bits - 1) ++counts_[std::countr_zero(bits)];
}

void FlagCounts::add(const FlagCounts& other) {
    for (std::size_t i = 0; i < flag_count; ++i) counts_[i] += other.counts_[i];
}

}  // namespace rdmascope::analysis
