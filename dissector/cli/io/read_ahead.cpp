#include "dissector/cli/io/read_ahead.hpp"

namespace rdmascope::cli {
namespace {

constexpr std::size_t spare_slots = 24, slots_for_each = 4;

/// A helper rests until half the slots are free, because waking it costs as much as loading a piece.
std::size_t slots_for(unsigned threads) { return spare_slots + slots_for_each * threads; }

void check_icrcs(const wire::Parser& parser, CheckedPiece& work) {
    const std::span<const capture::Record> records = work.piece.records();
    work.icrcs.assign(records.size(), wire::Icrc::unchecked);
    if (!parser.checks_icrc()) return;
    wire::Packet packet;
    for (std::size_t i = 0; i < records.size(); ++i) {
        const auto link = static_cast<wire::LinkType>(work.piece.links()[records[i].interface_id].type);
        if (parser.parse(link, records[i].data, packet) == wire::Content::transport)
            work.icrcs[i] = packet.icrc;
    }
}

}  // namespace

ReadAhead::ReadAhead(capture::Reader& reader, const wire::Parser& parser, unsigned threads)
    : reader_(reader), parser_(parser), slots_(slots_for(threads)), spares_(threads) {
    helpers_.reserve(threads - 1);
    const Lock lock(mutex_);
    try {
        while (helpers_.size() + 1 < threads)
            helpers_.emplace_back(&ReadAhead::help, this, helpers_.size() + 1);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
        // The system allows no more threads. Fewer do the same work.
    }
    helpers_awake_ = helpers_.size();
}

ReadAhead::~ReadAhead() {
    {
        const Lock lock(mutex_);
        is_closing_ = true;
    }
    helper_needed_.notify_all();
    for (std::thread& helper : helpers_) helper.join();
}

const CheckedPiece* ReadAhead::next() {
    Lock lock(mutex_);
    if (returned_ != taken_) {
        Slot& done = slot_of(returned_++);
        if (spares_[done.owner].size() < 2 * slots_.size() / spares_.size())
            spares_[done.owner].push_back(std::move(done.work));
        done = {};
    }
    if (has_ended_ && taken_ == decoded_) return nullptr;
    if (helpers_awake_ == 0 && !has_ended_ && loading_ - returned_ <= slots_.size() / 2)
        helper_needed_.notify_one();
    // All later pieces wait for one that the caller has loaded.
    if (reader_.loads_in_parallel() && decode_next(lock, caller)) check_next(lock, caller);

    Slot& slot = slot_of(taken_);
    while (slot.stage != Stage::ready) {
        // Those that are awake do not keep up.
        helper_needed_.notify_one();
        if (!step(lock, caller)) caller_needed_.wait(lock);
    }
    ++taken_;
    if (slot.error) std::rethrow_exception(slot.error);
    return slot.work.get();
}

void ReadAhead::help(Worker worker) {
    Lock lock(mutex_);
    while (!is_closing_) {
        if (step(lock, worker)) continue;
        --helpers_awake_;
        helper_needed_.wait(lock);
        ++helpers_awake_;
    }
}

bool ReadAhead::step(Lock& lock, Worker worker) {
    if (decode_next(lock, worker)) return true;
    // Decompression cannot be shared, so it must never rest. Else a piece is best finished while it is
    // cached.
    if (!reader_.loads_in_parallel()) return load_next(lock, worker) || check_next(lock, worker);
    return check_next(lock, worker) || load_next(lock, worker);
}

void ReadAhead::run_unlocked(Lock& lock, Slot& slot, Stage then, const auto& job) {
    slot.stage = Stage::busy;
    lock.unlock();
    try {
        if (!slot.error) job();
    } catch (...) {
        slot.error = std::current_exception();
    }
    lock.lock();
    slot.stage = then;
}

bool ReadAhead::load_next(Lock& lock, Worker worker) {
    if (has_ended_ || loading_ - returned_ == slots_.size()) return false;
    // A pipe is never read past the place where the capture ends in damage, for it might block there.
    if (!reader_.loads_in_parallel() && (loading_ != decoded_ || (worker == caller && !helpers_.empty())))
        return false;
    const std::uint64_t number = loading_++;
    Slot& slot = slot_of(number);
    slot.owner = worker;
    if (!spares_[worker].empty()) {
        slot.work = std::move(spares_[worker].back());
        spares_[worker].pop_back();
    }
    run_unlocked(lock, slot, Stage::loaded, [&] {
        if (!slot.work) slot.work = std::make_unique<CheckedPiece>();
        reader_.load(number, slot.work->piece);
    });
    return true;
}

bool ReadAhead::decode_next(Lock& lock, Worker worker) {
    Slot& slot = slot_of(decoded_);
    if (has_ended_ || slot.stage != Stage::loaded || slot.owner != worker) return false;
    bool goes_on = false;
    run_unlocked(lock, slot, Stage::decoded, [&] { goes_on = reader_.decode(slot.work->piece); });
    has_ended_ = !goes_on;
    if (const Slot& following = slot_of(++decoded_);
        following.stage == Stage::loaded && following.owner != worker)
        following.owner == caller ? caller_needed_.notify_one() : helper_needed_.notify_all();
    // This thread goes back to loading, and leaves the piece to the others.
    if (!reader_.loads_in_parallel()) caller_needed_.notify_one();
    return true;
}

bool ReadAhead::check_next(Lock& lock, Worker worker) {
    for (std::uint64_t number = taken_; number < decoded_; ++number) {
        Slot& slot = slot_of(number);
        if (slot.stage != Stage::decoded || (slot.owner != worker && reader_.loads_in_parallel())) continue;
        run_unlocked(lock, slot, Stage::ready, [&] { check_icrcs(parser_, *slot.work); });
        caller_needed_.notify_one();
        return true;
    }
    return false;
}

}  // namespace rdmascope::cli
