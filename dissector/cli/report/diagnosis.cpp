#include "dissector/cli/report/diagnosis.hpp"

#include "dissector/analysis/wording/host.hpp"
#include "dissector/analysis/wording/printable.hpp"
#include "dissector/analysis/wording/report.hpp"
#include "dissector/cli/io/engine_pass.hpp"
#include "dissector/cli/io/several_hosts.hpp"
#include "dissector/cli/report/recording.hpp"

namespace rdmascope::cli {

analysis::Summary summarise(std::span<const InputFile> files, const Options& options, Diagnosis& diagnosis,
                            const std::function<void(EnginePass&)>& run) {
    CaptureSummary& capture = diagnosis.capture;
    // The engine goes before the report is made, so that the report can have its memory.
    analysis::Summary own = [&] {
        EnginePass pass(files, options, "Analysing");
        if (run) {
            run(pass);
        } else {
            while (pass.next()) {
            }
        }
        capture = pass.reader().summary();
        diagnosis.period = pass.period();
        return pass.finish();
    }();
    if (own.totals.rdma_packets == 0 && own.connections.empty() && own.notices.empty())
        capture.refuse_if_unreadable();
    diagnosis.reading = {.packets = capture.packets,
                         .omitted_packets = capture.omitted_packets,
                         .reported_drops = capture.reported_drops,
                         .host = analysis::printable(capture.host)};
    diagnosis.rdma_packets = own.totals.rdma_packets;
    diagnosis.warnings = capture.warnings();
    if (are_of_several_hosts(files, capture, options.parser))
        diagnosis.warnings.push_back(analysis::several_hosts_warning());
    return summary_of_whole(std::move(own), files, options, diagnosis);
}

void conclude(analysis::Summary summary, const Options& options, Diagnosis& diagnosis) {
    analysis::Reading& reading = diagnosis.reading;
    diagnosis.report = make_report(std::move(summary), reading.facts(), options.selection);
    name_owners(diagnosis.report, diagnosis.capture.host_log);
    for (std::string& warning : limit_warnings(diagnosis.report, reading, options.engine.max_flows))
        diagnosis.warnings.push_back(std::move(warning));
    reading.has_warnings = !diagnosis.warnings.empty();
}

Diagnosis diagnose(std::span<const InputFile> files, const Options& options,
                   const std::function<void(EnginePass&)>& run) {
    Diagnosis diagnosis;
    conclude(summarise(files, options, diagnosis, run), options, diagnosis);
    return diagnosis;
}

void revisit(std::span<const InputFile> files, const Options& options, std::string label,
             const BatchVisitor& visit) {
    FrameReader reader(files, options.parser, options.threads, std::move(label));
    analysis::Engine engine(options.engine);
    std::vector<analysis::Result> results(capture::max_batch_records);
    while (reader.next()) {
        const std::span<const analysis::Frame> frames = reader.parse();
        engine.analyse(frames, results);
        visit(reader, frames, std::span(results).first(frames.size()));
    }
}

}  // namespace rdmascope::cli
