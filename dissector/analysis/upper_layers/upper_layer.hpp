// What is followed above the transport. Only a flow whose payloads look like a known protocol has one.
#pragma once

#include "dissector/analysis/summaries/boxed.hpp"
#include "dissector/analysis/summaries/upper_layer.hpp"
#include "dissector/analysis/upper_layers/clearances.hpp"
#include "dissector/analysis/upper_layers/commands.hpp"

namespace rdmascope::analysis {

struct UpperLayer {
    /// Those that this flow has sent.
    std::optional<Commands> commands;
    Clearances clearances;
    Boxed<UpperLayerSummary> summary;

    bool is_sure() const { return clearances.is_sure() || (commands && commands->is_sure()); }
};

/// Which of a flow's packets are looked into. These take the general way, so a flow that shows nothing is
/// soon left alone.
struct Listening {
    static constexpr std::uint8_t patience = 32;

    std::uint8_t tries_left = patience;
    /// Its peer sends NCCL's clear-to-send.
    bool wants_all_writes = false;

    /// For the first packet of a message.
    [[gnu::always_inline]] bool wants(const wire::OpcodeInfo& info, std::uint32_t payload_length) const {
        if (info.operation == wire::Operation::send) return tries_left != 0;
        return wants_all_writes ||
               (wire::has_size_of_clear_to_send(payload_length) && tries_left != 0 && info.ends_message());
    }
};

}  // namespace rdmascope::analysis
