#include "dissector/analysis/sequence/path_mtu.hpp"

namespace rdmascope::analysis {

std::optional<std::uint32_t> PathMtu::value() const {
    if (certain() != 0) return certain();
    return votes_ > 0 && guess_ >= floor_ ? std::optional<std::uint32_t>(guess_) : std::nullopt;
}

std::uint32_t PathMtu::explain(std::uint32_t length, std::int64_t step) {
    if (certain() != 0) return span(length, certain());
    // Loss only lengthens a step, so a larger MTU overrules a guess, and a smaller one does not.
    const bool trusted = votes_ >= 2 && guess_ >= floor_;
    const std::uint32_t lowest = trusted ? guess_ : floor_;
    std::uint32_t mtu = largest;
    while (mtu > lowest && span(length, mtu / 2) <= step) mtu /= 2;
    const std::uint32_t psns = span(length, mtu);
    if (psns != step) return trusted ? psns : fewest_psns(length);

    const bool alone = mtu == largest || span(length, mtu * 2) != step;
    if (alone && mtu >= guess_) {
        votes_ = mtu == guess_ ? 2 : 1;
        guess_ = mtu;
    }
    return psns;
}

}  // namespace rdmascope::analysis
