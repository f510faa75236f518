#include "dissector/cli/report/diagnosis.hpp"

#include <fmt/format.h>

#include "dissector/analysis/wording/units.hpp"

namespace rdmascope::cli {

Diagnosis diagnose(std::span<const InputFile> files, const Options& options) {
    FrameReader reader(files, options.parser, "Analysing");
    analysis::Engine engine(options.engine);
    reader.feed(engine);

    const CaptureSummary& capture = reader.summary();
    Diagnosis diagnosis{
        .capture = capture,
        .report = engine.report({.reported_drops = capture.reported_drops}, options.selection),
        .narrowed = !options.selection.empty(),
        .warnings = capture.warnings()};
    if (diagnosis.report.rdma_packets == 0) capture.refuse_if_unreadable();
    if (diagnosis.report.evicted_flows != 0) {
        diagnosis.warnings.push_back(fmt::format(
            "{} had to be forgotten to stay within the limit of {}; their packets count in the totals only",
            analysis::format_count(diagnosis.report.evicted_flows, "idle flow"),
            fmt::group_digits(options.engine.max_flows)));
    }
    return diagnosis;
}

void revisit(std::span<const InputFile> files, const Options& options, std::string label,
             const BatchVisitor& visit) {
    FrameReader reader(files, options.parser, std::move(label));
    analysis::Engine engine(options.engine);
    std::vector<analysis::Result> results(capture::max_batch_records);
    while (reader.next()) {
        engine.analyse(reader.frames(), results);
        visit(reader, std::span(results).first(reader.frames().size()));
    }
}

}  // namespace rdmascope::cli
