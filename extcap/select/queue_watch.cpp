#include "extcap/select/queue_watch.hpp"

#include <utility>

namespace rdmascope::extcap {

QueueWatch::QueueWatch(const CutOptions& cut, const TriggerOptions& trigger, const wire::Parser& parser,
                       const capture::format::InterfaceDescription& link)
    : cutter_(cut, static_cast<wire::LinkType>(link.link_type)), watch_(trigger, parser) {
    watch_.analyser().add_link(link);
}

void QueueWatch::begin(std::int64_t start_time) {
    const auto lock = claim();
    watch_.begin(start_time);
}

void QueueWatch::measure_and_watch(std::span<const capture::Record> records,
                                   std::span<std::uint32_t> lengths) {
    BatchAnalyser& analyser = watch_.analyser();
    const bool one_by_one = analyser.takes_plain();
    std::uint32_t* next_length = lengths.data();
    for (const capture::Record& record : records) {
        const std::uint8_t* const ip = cutter_.find_plain(record);
        const std::uint32_t length = *next_length++ = cutter_.measure(record, ip);
        if (wire::rarely(length == capture::Cutter::reject)) continue;
        const wire::Bytes bytes(record.data.data(), length);
        if (one_by_one && ip != nullptr && analyser.take_plain(bytes, ip, record.time)) [[likely]]
            continue;
        kept_.emplace_back(record).data = bytes;
        if (one_by_one) watch_kept();
    }
    if (!kept_.empty()) watch_kept();
}

void QueueWatch::watch_kept() {
    watch(kept_);
    kept_.clear();
}

void QueueWatch::watch(std::span<const capture::Record> records) {
    watch_.watch(
        records, [](const capture::Record&) {},
        [this](const capture::Record& record, analysis::FrameNumber frame, const Cause& cause) {
            raise({frame, record.time, cause});
        });
}

void QueueWatch::advance(std::int64_t time) {
    watch_.analyser().advance(time);
    if (const Cause cause = watch_.take_unplaced()) raise({0, time, cause});
}

void QueueWatch::raise(const Alarm& alarm) {
    alarms_.push_back(alarm);
    // The buffer publishes its packets after this, and so makes it visible.
    has_alarms_.store(true, std::memory_order_relaxed);
}

std::unique_lock<std::mutex> QueueWatch::claim() {
    ++claims_;
    std::unique_lock lock(mutex_);
    --claims_;
    return lock;
}

std::vector<Alarm> QueueWatch::take_alarms() {
    if (!has_alarms_.load(std::memory_order_relaxed)) return {};
    const auto lock = claim();
    has_alarms_.store(false, std::memory_order_relaxed);
    return std::exchange(alarms_, {});
}

std::pair<analysis::Summary, std::uint64_t> QueueWatch::summary() {
    const auto lock = claim();
    return {watch_.analyser().engine().summary(), watch_.analyser().frame_count()};
}

analysis::Meters QueueWatch::meters() {
    const auto lock = claim();
    return watch_.analyser().engine().meters();
}

}  // namespace rdmascope::extcap
