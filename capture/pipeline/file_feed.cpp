#include "capture/pipeline/file_feed.hpp"

#include <fcntl.h>
#include <poll.h>
#include <algorithm>

#include <array>
#include <utility>

#include "capture/format/input.hpp"
#include "capture/system/descriptor.hpp"

namespace rdmascope::capture {
namespace {

/// While a pipe is silent, asks again and again whether to wait on.
class PatientInput final : public Input {
public:
    PatientInput(const std::filesystem::path& path, std::function<bool()> keep_waiting)
        : descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)),
          keep_waiting_(std::move(keep_waiting)) {
        if (!descriptor_) throw ReadError(std::generic_category().message(errno));
    }

    std::size_t read(std::span<std::uint8_t> into) override {
        for (pollfd input{descriptor_.get(), POLLIN, 0}; poll(&input, 1, 20) <= 0;) {
            if (!keep_waiting_()) return 0;
        }
        const ssize_t count = ::read(descriptor_.get(), into.data(), into.size());
        if (count < 0) throw ReadError(std::generic_category().message(errno));
        bytes_read_ += count;
        return count;
    }
    std::uint64_t bytes_read() const override { return bytes_read_; }

private:
    Descriptor descriptor_;
    std::function<bool()> keep_waiting_;
    std::uint64_t bytes_read_ = 0;
};

/// What the file says was dropped stands in for the source's ring.
SourceDrops drops_of(std::span<const FileInterface> interfaces) {
    const DropCount drops = count_drops(interfaces);
    return drops.complete ? SourceDrops{.ring = drops.known} : SourceDrops{.at_least = drops.known};
}

}  // namespace

FileFeed::FileFeed(const std::filesystem::path& path, MakeCutter make_cutter)
    : name_(path == "-" ? "standard input" : path.string()), make_cutter_(std::move(make_cutter)) {
    try {
        reader_.emplace(std::make_unique<PatientInput>(path, [this] { return keep_waiting(); }));
        do read_batch();
        while (batch_ && batch_->records.empty());
    } catch (const ReadError& error) {
        throw ReadError(name_ + ": " + error.what());
    }
    if (batch_) start_time_ = latest_time_ = batch_->records.front().time;
}

bool FileFeed::keep_waiting() {
    if (sink_ == nullptr) return true;
    sink_->idle(latest_time_);
    return !stopping_ && !sink_->satisfied();
}

void FileFeed::read_batch() {
    batch_ = reader_->next();
    for (const FileInterface& found : reader_->interfaces().subspan(lanes_.size())) {
        std::unique_ptr<Cutter>& cutter = cutters_[found.link_type];
        if (!cutter) cutter = make_cutter_(found.link_type);
        Lane lane{.description = {found.link_type, found.snap_length, found.name},
                  .cutter = cutter.get(),
                  .opening_comment_count = found.description_comment_count};
        lane.description.bits_per_second = found.bits_per_second;
        if (found.fcs_bytes != 0) lane.description.fcs_length = found.fcs_bytes;
        cutter->amend(lane.description);
        lanes_.push_back(std::move(lane));
    }
}

void FileFeed::run(Sink& sink) {
    sink_ = &sink;
    std::string warning;
    try {
        while (batch_ && !stopping_) {
            const std::span<const Record> kept = select(batch_->records);
            {
                const std::lock_guard lock(mutex_);
                totals_.received += batch_->records.size();
                totals_.filtered += batch_->records.size() - kept.size();
            }
            sink.write(kept);
            if (sink.satisfied()) break;
            sink.idle(latest_time_);
            read_batch();
        }
        if (!stopping_ && !sink.satisfied()) warning = reader_->warning();
    } catch (const ReadError& error) {
        throw ReadError(name_ + ": " + error.what());
    }
    const std::lock_guard lock(mutex_);
    totals_.source = drops_of(reader_->interfaces());
    if (!warning.empty()) events_.push_back({name_ + ": " + warning});
}

Record FileFeed::cut(const Record& record) const {
    std::uint32_t length = 0;
    lanes_[record.interface_id].cutter->measure({&record, 1}, {&length, 1});
    Record kept = record;
    kept.data = record.data.first(std::min<std::size_t>(length, record.data.size()));
    return kept;
}

std::span<const Record> FileFeed::select(std::span<const Record> records) {
    const auto may_reject = [](const Lane& lane) { return lane.cutter->may_reject(); };
    if (defers_cutting_ && std::ranges::none_of(lanes_, may_reject)) {
        for (const Record& record : records) ++lanes_[record.interface_id].received;
        if (!records.empty()) latest_time_ = records.back().time;
        return records;
    }
    kept_.clear();
    new_options_.clear();
    for (const Record& record : records) {
        Lane& lane = lanes_[record.interface_id];
        std::uint32_t length = 0;
        lane.cutter->measure({&record, 1}, {&length, 1});
        ++lane.received;
        lane.untold_drops += record.dropped_before;
        latest_time_ = record.time;
        format::Buffer options = lane.cutter->carry_options(record, length != Cutter::reject);
        if (length == Cutter::reject) {
            ++lane.filtered;
            continue;
        }
        Record& kept = kept_.emplace_back(record);
        if (!defers_cutting_) kept.data = record.data.first(length);
        if (!options.empty()) kept.options = new_options_.emplace_back(std::move(options));
        kept.dropped_before = std::exchange(lane.untold_drops, 0);
    }
    return kept_;
}

const format::InterfaceDescription& FileFeed::description(std::uint32_t interface_id) const {
    return lanes_[interface_id].description;
}

std::vector<std::string> FileFeed::opening_comments(std::uint32_t interface_id) const {
    const std::vector<std::string>& all = reader_->interfaces()[interface_id].comments;
    return {all.begin(),
            all.begin() + static_cast<std::ptrdiff_t>(lanes_[interface_id].opening_comment_count)};
}

std::vector<std::string> FileFeed::closing_comments(std::uint32_t interface_id) const {
    const std::vector<std::string>& all = reader_->interfaces()[interface_id].comments;
    return {all.begin() + static_cast<std::ptrdiff_t>(lanes_[interface_id].opening_comment_count), all.end()};
}

FeedCounts FileFeed::counts(std::uint32_t interface_id) const {
    const Lane& lane = lanes_[interface_id];
    return {lane.received, lane.filtered, 0, drops_of(reader_->interfaces().subspan(interface_id, 1))};
}

std::vector<format::Buffer> FileFeed::summary_parts() const {
    const std::span<const FileSummaryParts> all = reader_->summaries();
    if (all.size() != 1 || all[0].frames_before != 0 || all[0].last_frame != reader_->frames()) return {};
    return all[0].parts;
}

std::vector<format::Buffer> FileFeed::take_host_notes() {
    const std::span<const format::Buffer> all = reader_->host_notes();
    const std::span<const format::Buffer> fresh = all.subspan(std::exchange(taken_notes_, all.size()));
    return {fresh.begin(), fresh.end()};
}

std::vector<SourceEvent> FileFeed::supervise() {
    const std::lock_guard lock(mutex_);
    return std::exchange(events_, {});
}

FeedCounts FileFeed::totals() const {
    const std::lock_guard lock(mutex_);
    return totals_;
}

}  // namespace rdmascope::capture
