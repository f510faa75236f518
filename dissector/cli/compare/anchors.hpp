// The first pass: a bounded sample of the packets that both captures have.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "dissector/cli/compare/comparison.hpp"
#include "dissector/cli/io/inputs.hpp"
#include "dissector/wire/parser.hpp"

namespace rdmascope::cli {

/// One capture's packets with one position_hash(). The values are those of the first.
struct Sample {
    wire::Address from;
    wire::Address to;
    analysis::Nanoseconds time = 0;
    analysis::FrameNumber frame = 0;
    std::uint64_t extension = 0;
    std::uint32_t count = 0;
    /// Those of them that a mirror may have made.
    std::uint32_t copies = 0;
    std::uint16_t ip_id = 0;
    /// The TTL; 0 where no router would lower it.
    std::uint8_t hop_limit = 0;
    /// It came again with another IP ID.
    bool resent = false;
    bool is_tcp = false;
};

/// The same packets at A and at B.
using Anchor = std::array<Sample, 2>;

struct Survey {
    std::array<CaptureSummary, 2> captures;
    std::array<bool, 2> has_rdma{};
    /// In the order of A's frames; never empty.
    std::vector<Anchor> anchors;
};

/// Throws if the captures have no packet in common.
Survey survey(std::span<const InputFile, 2> files, wire::Parser parser, unsigned threads);

}  // namespace rdmascope::cli
