#pragma once

#include "dissector/analysis/engine.hpp"
#include "dissector/wire/parser.hpp"
#include "tests/model/slow/job_run.hpp"

namespace rdmascope::model {

/// Calls play(sink), and returns what the engine makes of the frames that the sink gets.
analysis::Summary summary_of(const auto& play, bool has_fast_way = true) {
    analysis::Engine engine({.has_fast_way = has_fast_way});
    wire::Parser parser;
    parser.check_icrc(false);
    analysis::Frame frame;
    play([&](Nanoseconds time, const testing::Bytes& bytes, std::uint32_t) {
        ++frame.number;
        frame.time = time;
        parser.parse(wire::LinkType::ethernet, bytes, frame.packet);
        engine.analyse(frame);
    });
    return std::move(engine).finish();
}

}  // namespace rdmascope::model
