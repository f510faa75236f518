#include "dissector/cli/report/annotate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "capture/format/commented_copy.hpp"
#include "capture/format/options.hpp"
#include "dissector/analysis/wording/headline.hpp"
#include "dissector/cli/report/sections.hpp"

namespace rdmascope::cli {
namespace {

using namespace analysis;

/// Begins each comment, so that one display filter finds them all.
constexpr std::string_view prefix = "rdmascope: ";
constexpr std::size_t max_file_comments = 20;

std::string finding_comment(const Finding& finding) {
    std::string text = fmt::format("{}{}. {}", prefix, finding_title(finding), finding.summary());
    if (!finding.suspect.empty()) text += "\nSuspect: " + finding.suspect;
    if (!finding.steps.empty()) text += "\nCheck:\n" + list_steps(finding.steps, "\n");
    if (!finding.frames.empty()) text += "\nFilter: " + finding.filter();
    return text;
}

std::vector<std::string> file_comments(const Diagnosis& diagnosis) {
    std::vector<std::string> comments{std::string(prefix) + headline(diagnosis.report, diagnosis.reading)};
    for (const Finding& finding : diagnosis.report.verdict) {
        if (comments.size() <= max_file_comments) comments.push_back(finding_comment(finding));
    }
    return comments;
}

std::string flag_comment(const FlagDefinition& flag, const Result& result) {
    std::string text = fmt::format("{}{} [{}]", prefix, flag.text, flag.name);
    const bool is_nak = Flags{Flag::nak_seq, Flag::nak_rnr, Flag::nak_fatal}.has(flag.flag);
    const bool is_repeat =
        Flags{Flag::retransmission, Flag::replayed_response, Flag::duplicate}.has(flag.flag);
    if (flag.flag == Flag::psn_gap && result.expected_psn != Result::unknown) {
        text += fmt::format(", expected PSN {}", result.expected_psn);
    } else if (is_nak && result.nak_for_frame != 0) {
        text += fmt::format(", for frame {}", result.nak_for_frame);
    } else if (is_repeat && result.original_frame != 0) {
        text += fmt::format(", first seen in frame {}", result.original_frame);
    }
    return text;
}

/// Decides the comments of each batch.
class Commentator {
public:
    explicit Commentator(const Report& report) {
        for (const Finding& finding : report.findings) {
            for (const FrameNumber frame : finding.frames) evidence_.emplace(frame, &finding);
        }
    }

    std::span<const capture::PacketComment> comment(const FrameReader& reader, std::span<const Frame> frames,
                                                    std::span<const Result> results) {
        comments_.clear();
        for (std::size_t i = 0; i < results.size(); ++i) {
            const FrameNumber frame = frames[i].number;
            const std::size_t before = comments_.size();
            add_findings(frame, frame - reader.batch().first_frame);
            if (results[i].flags.any()) add_flags(results[i], frame - reader.batch().first_frame);
            commented_packets_ += comments_.size() != before ? 1 : 0;
        }
        return comments_;
    }

    std::uint64_t commented_packets() const { return commented_packets_; }

private:
    void add_findings(FrameNumber frame, std::size_t record) {
        for (; !evidence_.empty() && evidence_.begin()->first <= frame; evidence_.erase(evidence_.begin())) {
            const auto& [evidence_frame, finding] = *evidence_.begin();
            if (evidence_frame != frame) continue;
            const FrameNumber first = finding->frames.front();
            comments_.push_back({record, frame == first ? finding_comment(*finding)
                                                        : fmt::format("{}{}: see frame {}", prefix,
                                                                      finding_title(*finding), first)});
        }
    }

    void add_flags(const Result& result, std::size_t record) {
        for (const FlagDefinition& flag : flag_definitions) {
            if (result.flags.has(flag.flag)) comments_.push_back({record, flag_comment(flag, result)});
        }
    }

    std::multimap<FrameNumber, const Finding*> evidence_;
    std::vector<capture::PacketComment> comments_;
    std::uint64_t commented_packets_ = 0;
};

}  // namespace

std::uint64_t write_annotated(const InputFile& file, const Options& options, const Diagnosis& diagnosis,
                              Output& out) {
    Commentator commentator(diagnosis.report);
    capture::CommentedCopy copy(file_comments(diagnosis));
    revisit({&file, 1}, options, "Writing",
            [&](const FrameReader& reader, std::span<const Frame> frames, std::span<const Result> results) {
                out.write(capture::as_text(
                    copy.copy(reader.file(), reader.batch(), commentator.comment(reader, frames, results))));
            });
    return commentator.commented_packets();
}

}  // namespace rdmascope::cli
