// --qp: keeps both directions of the connections that have one of the given QPs at either end, their
// CM messages, and pause frames, which belong to no QP but may be why it waits.
#pragma once

#include <deque>
#include <optional>

#include "capture/pipeline/record_ring.hpp"
#include "extcap/select/batch_analyser.hpp"
#include "extcap/select/handshake_selector.hpp"
#include "extcap/select/inherited_mark.hpp"
#include "extcap/select/outlet.hpp"

namespace rdmascope::extcap {

/// A packet names only the QP that it goes to. Its sender's QP is known once the analysis has paired the two
/// directions, usually at the first ACK, so packets are held back until then, in order and for a limited
/// time.
class QpSelector final : public capture::Sink {
public:
    QpSelector(std::vector<std::uint32_t> qpns, const capture::Feed& feed, const wire::Parser& parser,
               Sink& next);

    void write(std::span<const capture::Record> records) override;
    void idle(std::int64_t time) override;
    void finish() override;
    bool satisfied() const override { return outlet_.next().satisfied(); }

    /// For any thread.
    std::uint64_t left_out() const { return outlet_.left_out(); }

private:
    /// What a packet's headers tell.
    struct Clue {
        analysis::FlowId flow = 0;
        /// Empty if that hangs on the flow's source QP, or on the handshake.
        std::optional<bool> wanted;
        bool has_bth = true;
        /// For a CM message.
        std::shared_ptr<const HandshakeSelector::Handshake> handshake;
    };

    bool is_wanted(std::uint32_t qpn) const;
    Clue examine(const wire::Packet& packet, analysis::FlowId flow);
    std::optional<bool> decide(const Clue& clue) const;
    void settle(const capture::Record& record, const Clue& clue, bool wanted);
    void release(std::int64_t overdue_before, std::size_t at_least = 0);

    std::vector<std::uint32_t> qpns_;
    std::int64_t patience_;
    const capture::Feed& feed_;
    BatchAnalyser analyser_;
    HandshakeSelector handshakes_;
    Outlet outlet_;
    InheritedMark mark_;
    capture::RecordRing held_;
    /// One for each held packet.
    std::deque<Clue> clues_;
};

}  // namespace rdmascope::extcap
