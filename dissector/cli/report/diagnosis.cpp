#include "dissector/cli/report/diagnosis.hpp"

#include "dissector/analysis/wording/report.hpp"
#include "dissector/cli/report/recording.hpp"

namespace rdmascope::cli {

Diagnosis diagnose(std::span<const InputFile> files, const Options& options) {
    FrameReader reader(files, options.parser, "Analysing");
    // The engine goes before the report is made, so that the report can have its memory.
    analysis::Summary own = [&] {
        analysis::Engine engine(options.engine);
        reader.feed(engine);
        return engine.summary();
    }();
    const CaptureSummary& capture = reader.summary();
    if (own.totals.rdma_packets == 0) capture.refuse_if_unreadable();
    Diagnosis diagnosis{.capture = capture,
                        .reading = {.packets = capture.packets,
                                    .omitted_packets = capture.omitted_packets,
                                    .reported_drops = capture.reported_drops},
                        .rdma_packets = own.totals.rdma_packets,
                        .warnings = capture.warnings()};
    analysis::Summary whole = summary_of_whole(std::move(own), files, options, diagnosis);
    analysis::Reading& reading = diagnosis.reading;
    diagnosis.report = make_report(std::move(whole), reading.facts(), options.selection);
    for (std::string& warning : limit_warnings(diagnosis.report, reading, options.engine.max_flows))
        diagnosis.warnings.push_back(std::move(warning));
    reading.has_warnings = !diagnosis.warnings.empty();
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
