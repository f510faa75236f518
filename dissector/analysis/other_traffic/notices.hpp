// What routers and switches say that they dropped, and whether the capture shows those packets to be lost.
#pragma once

#include <deque>
#include <map>

#include "dissector/analysis/sequence/psn.hpp"
#include "dissector/analysis/summaries/summary.hpp"

namespace rdmascope::analysis {

class Notices {
public:
    /// PSNs of one sender that were lost, or may have been sent again.
    struct Loss {
        wire::Address sender;
        wire::Address receiver;
        std::uint32_t receiver_qpn = 0;
        std::optional<std::uint32_t> sender_qpn;
        Psn from = 0;
        Psn to = 0;
    };

    /// `dropped` has a BTH, or is cut short before it.
    void note(const Event& event, const event::DropNotice& notice, const wire::Packet& dropped);
    /// A switch may take seconds to send its notice, so the latest losses are kept for it.
    void note(const Loss& loss);

    std::vector<NoticeSummary> summaries() const;

private:
    static constexpr std::size_t most_notices = 4096, most_psns = 256, most_losses = 65'536;

    struct Entry {
        NoticeSummary summary;
        /// The latest.
        std::deque<std::uint32_t> psns;
    };

    std::map<decltype(NoticeSummary{}.key()), Entry> entries_;
    std::deque<Loss> losses_;
};

}  // namespace rdmascope::analysis
