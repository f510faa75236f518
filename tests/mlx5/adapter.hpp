// One adapter with one port, and the thread that does the hardware's work.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "tests/mlx5/context.hpp"
#include "tests/mlx5/wire.hpp"
#include "tests/simnic/common/report.hpp"
#include "tests/simnic/common/sysfs.hpp"

namespace rdmascope::mlx5model {

/// Hold the lock from `enter` for every call but `stop`.
class Adapter {
public:
    /// Is given the figures, and the CPU time of the adapter's thread in nanoseconds.
    using Reporter = std::function<void(simnic::Report::When, const Figures&, std::int64_t)>;

    Adapter(const std::filesystem::path& root, const Settings& all_settings, unsigned device_index,
            Reporter reporter);

    /// Holds the thread between two bursts. Afterwards it looks at what has changed.
    [[nodiscard]] std::unique_lock<std::mutex> enter();
    /// Does nothing if the thread runs already.
    void start();
    /// Ends the thread, and gives the last report.
    void stop();

    void attach(Context& context) { contexts_.push_back(&context); }
    /// Also removes its rules.
    void detach(Context& context);
    void add_rule(const Rule& rule);
    void remove_rule(const Rule& rule);

    /// For a queue or a key. It is never 0, and never used again.
    std::uint32_t new_number() { return next_number_++; }
    [[nodiscard]] bool link_is_up() const { return link_up_; }
    /// In network order.
    [[nodiscard]] std::uint64_t guid() const { return htobe64(0x0200'00ff'fe00'0001 + 2 * index); }

    const Settings& settings;
    const unsigned index;
    const simnic::Clock clock;

private:
    void run();
    void move_frames(std::int64_t time);
    void disturb();
    void set_link(bool up);
    void raise(ibv_event_type event, std::uint64_t element = 0);
    /// Flushes dead queues and sends completion events. Returns whether the program may soon need that again.
    bool serve_queues();
    void publish(simnic::Report::When when);
    [[nodiscard]] std::int64_t cpu_time();

    simnic::Sysfs sysfs_;
    Reporter reporter_;
    std::vector<Context*> contexts_;
    std::uint32_t next_number_ = 0x100;
    Steering steering_;

    std::optional<Wire> wire_;
    std::uint64_t flap_at_ = never;
    /// A flow that was only tried is not reported.
    bool attended_ = false;
    std::optional<Figures> reported_;
    bool end_is_reported_ = false;
    /// The sum over the traffic of earlier rules.
    simnic::Tally past_;
    bool link_up_;
    std::uint32_t link_downs_ = 0;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::atomic<unsigned> entering_ = 0;
    bool stopped_ = false;
    std::thread thread_;
};

}  // namespace rdmascope::mlx5model
