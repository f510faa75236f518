// Threads that read, decompress and decode a file and check its ICRCs, ahead of the one that analyses it.
#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "capture/format/piece_reader.hpp"
#include "dissector/wire/parser.hpp"

namespace rdmascope::cli {

struct CheckedPiece {
    capture::Piece piece;
    /// One for each record. The parsed headers are not kept: they cost more to hand to another core than to
    /// parse again.
    std::vector<wire::Icrc> icrcs;
};

/// The caller gets the same pieces in the same order, however many threads there are.
class ReadAhead {
public:
    /// `threads` includes the caller's, which lends a hand whenever it would have to wait. The reader and the
    /// parser must outlast it; see capture::PieceReader for what may be asked of the reader meanwhile.
    ReadAhead(capture::Reader& reader, const wire::Parser& parser, unsigned threads);
    ~ReadAhead();
    ReadAhead(const ReadAhead&) = delete;
    ReadAhead& operator=(const ReadAhead&) = delete;

    /// Null at the end. The piece lasts until the next call. An error is thrown in the place of its piece.
    const CheckedPiece* next();

private:
    /// A piece goes through these in turn. It is `busy` between any two, while a thread works on it.
    enum class Stage : std::uint8_t { free, loaded, decoded, ready, busy };
    /// The helpers count from 1.
    using Worker = std::size_t;
    static constexpr Worker caller = 0;
    struct Slot {
        std::unique_ptr<CheckedPiece> work;
        /// The thread that has loaded it, and so has its bytes in the cache.
        Worker owner = caller;
        Stage stage = Stage::free;
        std::exception_ptr error;
    };
    using Lock = std::unique_lock<std::mutex>;

    Slot& slot_of(std::uint64_t number) { return slots_[number % slots_.size()]; }
    void help(Worker worker);
    /// These do one step for one piece. They return false if there is none for this worker to do.
    bool step(Lock& lock, Worker worker);
    bool load_next(Lock& lock, Worker worker);
    bool decode_next(Lock& lock, Worker worker);
    bool check_next(Lock& lock, Worker worker);
    static void run_unlocked(Lock& lock, Slot& slot, Stage then, const auto& job);

    capture::PieceReader reader_;
    const wire::Parser& parser_;

    /// Guards all below, but for the work and the error of a busy slot.
    std::mutex mutex_;
    std::vector<Slot> slots_;
    /// By their last owner. Memory that another core has written is slow to write again.
    std::vector<std::vector<std::unique_ptr<CheckedPiece>>> spares_;
    std::condition_variable helper_needed_;
    std::condition_variable caller_needed_;
    /// Counts of pieces: those whose loading has begun, that are decoded, that the caller has been given, and
    /// that it has given back.
    std::uint64_t loading_ = 0;
    std::uint64_t decoded_ = 0;
    std::uint64_t taken_ = 0;
    std::uint64_t returned_ = 0;
    /// No piece follows those that are decoded.
    bool has_ended_ = false;
    bool is_closing_ = false;
    std::size_t helpers_awake_ = 0;
    std::vector<std::thread> helpers_;
};

}  // namespace rdmascope::cli
