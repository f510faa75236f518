#include "extcap/anonymize/anonymizer.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <boost/algorithm/string/trim.hpp>
#include <system_error>

#include "dissector/analysis/wording/printable.hpp"
#include "extcap/anonymize/notes.hpp"

namespace rdmascope::extcap {
namespace {

std::system_error failure_of(std::string_view action, const std::string& path) {
    return {errno, std::generic_category(), fmt::format("cannot {} {}", action, path)};
}

/// Both the key and the map undo the work, so only their owner may read them. False if the file is there.
bool create_private(const std::string& path) {
    const capture::Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file && errno != EEXIST) throw failure_of("create", path);
    return static_cast<bool>(file);
}

std::string secret_in(const std::string& path) {
    if (path.empty()) return Pseudonyms::make_secret();
    if (create_private(path) && !(std::ofstream(path) << Pseudonyms::make_secret() << std::endl))
        throw failure_of("write", path);
    constexpr std::size_t shortest = 16, longest = 1024;
    std::ifstream file(path);
    std::string secret(longest + 1, '\0');
    secret.resize(file.read(secret.data(), longest + 1).gcount());
    if (!file.is_open() || file.bad()) throw failure_of("read", path);
    // Copying a key to another host may change its line end.
    if (secret.size() <= longest) boost::algorithm::trim(secret);
    if (secret.size() < shortest || secret.size() > longest) {
        throw std::runtime_error(
            fmt::format("{} is no key, which has {} to {} characters. Name a file that does "
                        "not exist yet, and rdmadump makes one.",
                        path, shortest, longest));
    }
    return secret;
}

}  // namespace

Anonymizer::Anonymizer(const AnonymizeOptions& options, const capture::Feed& feed, const wire::Parser& parser)
    : feed_(feed),
      map_path_(options.map_path),
      pseudonyms_(secret_in(options.key_path),
                  [this](const std::string& original, const std::string& stand_in) {
                      if (map_.is_open()) map_ << stand_in << '\t' << analysis::printable(original) << '\n';
                  }),
      scrubber_(pseudonyms_, parser) {
    if (map_path_.empty()) return;
    if (!create_private(map_path_))
        throw std::runtime_error(map_path_ +
                                 " exists, and may be the only map of another capture: choose another name.");
    map_.open(map_path_);
}

void Anonymizer::guard(capture::WriterOptions& writer) {
    writer.section.os.clear();
    filter(writer.section.comments);
    writer.edit_interface = [this](capture::format::InterfaceDescription& description) {
        scrub_interface(description, pseudonyms_);
        filter(description.comments);
    };
    writer.edit_statistics = [this](capture::format::InterfaceStatistics& block) { filter(block.comments); };
    writer.host_notes = [this, notes = std::move(writer.host_notes)](capture::NoteRequest request) {
        return scrub_host_notes(notes(request), pseudonyms_);
    };
}

capture::Summariser Anonymizer::guard(capture::Summariser summariser) {
    return [this, summariser = std::move(summariser)](const capture::ClosingFile& file) {
        return scrub_summary(summariser(file), file.room, pseudonyms_);
    };
}

std::optional<std::string> Anonymizer::filter(std::string_view comment) {
    std::optional<std::string> safe = safe_comment(comment, pseudonyms_);
    if (!safe) ++comments_left_out_;
    return safe;
}

void Anonymizer::filter(std::vector<std::string>& comments) {
    for (const std::string& comment : std::exchange(comments, {})) {
        if (std::optional<std::string> safe = filter(comment)) comments.push_back(std::move(*safe));
    }
}

capture::format::Buffer Anonymizer::safe_options(std::span<const std::uint8_t> options) {
    capture::format::Buffer kept;
    capture::for_each_option(options, [&](std::uint16_t code, std::span<const std::uint8_t> value) {
        using namespace capture::pcapng;
        if (code == epb_flags || code == epb_dropcount || code == epb_queue)
            capture::format::append_option(kept, code, value);
        if (code != opt_comment) return;
        if (const auto safe = filter(capture::as_text(value))) capture::format::append_comment(kept, *safe);
    });
    return kept;
}

void Anonymizer::write(std::span<const capture::Record> records) {
    records_.assign(records.begin(), records.end());
    bytes_.resize(std::max(bytes_.size(), records.size()));
    for (std::size_t i = 0; i < records_.size(); ++i) {
        capture::Record& record = records_[i];
        capture::format::Buffer& bytes = bytes_[i];
        bytes.assign(record.data.begin(), record.data.end());
        const auto link_type = static_cast<wire::LinkType>(feed_.description(record.interface_id).link_type);
        const std::size_t length = scrubber_.scrub(link_type, bytes);
        bytes.resize(length);
        std::ranges::copy(safe_options(record.options), std::back_inserter(bytes));
        record.data = std::span(bytes).first(length);
        record.options = std::span(bytes).subspan(length);
    }
    next_->write(records_);
    map_.flush();
}

std::string Anonymizer::close() {
    if (map_path_.empty()) return {};
    map_.close();
    return map_ ? "" : "cannot write " + map_path_ + ".";
}

}  // namespace rdmascope::extcap
