// One adapter with one port.
#pragma once

#include <mutex>
#include <optional>

#include "tests/simnic/common/clock.hpp"
#include "tests/simnic/common/sysfs.hpp"
#include "tests/simnic/flow.hpp"

namespace rdmascope::simnic {

/// Hold `mutex` for every call but `publish` and `tally`.
class Device : public ibv_device {
public:
    Device(const std::filesystem::path& root, const Settings& all_settings, unsigned device_index);

    static Device& of(ibv_context* context) { return *Context::of(context).owner; }

    Flow* attach(Qp& qp);
    void detach(Flow* flow);
    void detach_all(const ibv_context* context);
    [[nodiscard]] bool is_sniffed() const { return !flows_.empty(); }

    /// Settles every frame that is due.
    void settle();
    /// Settles, and tells the channels.
    void advance();
    /// Settles a few frames for a CQ that has run empty.
    void refill(Cq& cq);
    /// Makes the channel's descriptor readable when it has an event, or the next one falls due.
    void schedule(Channel& channel);
    void schedule_all();

    void raise(const ibv_async_event& event);
    void set_link(bool up);
    [[nodiscard]] bool link_is_up() const { return link_up_; }

    /// Brings the counter files up to date.
    void publish();
    /// Of the last flow whose CQ was polled: one that was only tried does not count.
    std::optional<Tally> tally();

    const Settings& settings;
    const unsigned index;
    const Clock clock;
    Sysfs sysfs;
    std::mutex mutex;
    std::vector<Context*> contexts;
    std::uint32_t next_handle = 0x100;

private:
    std::vector<std::unique_ptr<Flow>> flows_;
    /// The sum over the flows that are gone.
    Tally past_;
    std::optional<Tally> last_polled_;
    std::int64_t last_refill_ = 0;
    std::uint32_t link_downs_ = 0;
    bool link_up_;
};

}  // namespace rdmascope::simnic
