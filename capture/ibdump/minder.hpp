// ibdump switches the firmware's sniffer on, and only ibdump switches it off again. So it must never be
// killed, and must be told to stop even if we are. A small process of ours, its minder, sees to both.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "capture/system/descriptor.hpp"

namespace rdmascope::capture::ibdump {

/// Only in the system's own folders. PATH is the caller's to set, and is never searched.
std::optional<std::filesystem::path> find_program();

class Minder {
public:
    /// Forks. The child calls `give_up_rights`, and waits for start() or for our end.
    Minder(const std::filesystem::path& program, const std::function<void()>& give_up_rights);
    Minder(const Minder&) = delete;
    Minder& operator=(const Minder&) = delete;
    ~Minder();

    void start(const std::string& device, unsigned port);
    /// Has ibdump interrupted, as by Ctrl-C. It returns at once.
    void stop() { orders_ = Descriptor(); }
    /// ibdump's exit status, as a shell gives it. Nothing if it still runs after `limit`.
    std::optional<int> wait(std::chrono::milliseconds limit);

    /// ibdump's standard output and standard error. Reading them never blocks.
    int packets() const { return packets_.get(); }
    int messages() const { return messages_.get(); }

private:
    Descriptor orders_;
    Descriptor packets_;
    Descriptor messages_;
    pid_t pid_ = -1;
    std::optional<int> status_;
};

/// ibdump needs all of root's rights, which rdmadump gives up before it looks at any port. So the minders are
/// made before that, while there is one thread. Without ibdump this does nothing.
void prepare_minders(std::size_t count, const std::function<void()>& give_up_rights);
/// Null if none is left.
std::unique_ptr<Minder> take_minder();
void dismiss_spare_minders();

}  // namespace rdmascope::capture::ibdump
