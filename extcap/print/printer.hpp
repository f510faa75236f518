// The output without -w: a line for each packet, on standard output.
#pragma once

#include "capture/output/output.hpp"
#include "extcap/print/packet_line.hpp"
#include "extcap/select/batch_analyser.hpp"

namespace rdmascope::extcap {

class Printer final : public capture::Output {
public:
    /// `feed` outlasts it.
    Printer(const capture::Feed& feed, const wire::Parser& parser, LineStyle style,
            std::uint64_t packet_limit)
        : Output(packet_limit), feed_(feed), analyser_(parser, {.is_endless = true}), style_(style) {}

    void write(std::span<const capture::Record> records) override;
    void idle(std::int64_t time) override;

private:
    /// Returns the errno value of a failure, or 0.
    static int print(std::string_view text);

    const capture::Feed& feed_;
    BatchAnalyser analyser_;
    LineStyle style_;
    std::string lines_;
};

}  // namespace rdmascope::extcap
