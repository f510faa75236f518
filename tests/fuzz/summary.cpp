// The input is the JSON of a recorder's summary. It may be refused. If it is not, it must give a report.
#include "dissector/analysis/report.hpp"
#include "dissector/analysis/summaries/stored_runs.hpp"
#include "tests/fuzz/require.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace rdmascope::analysis;
    using rdmascope::testing::require;
    try {
        const StoredSummary stored = summary_from_json({reinterpret_cast<const char*>(data), size});
        require(summary_from_json(summary_to_json(stored)) == stored, "a summary is stored whole");
        // As two runs, so that they are merged.
        StoredSummary other = stored;
        ++other.run;
        StoredRuns runs;
        runs.add(stored, 0);
        runs.add(std::move(other), std::nullopt);
        make_report(runs.combine(stored.summary));
    } catch (const BadSummary& error) {
        require(*error.what() != '\0', "a refusal has a cause");
    }
    return 0;
}
