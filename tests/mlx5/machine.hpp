// The modelled host: its adapters, their sysfs tree and the report.
#pragma once

#include "tests/mlx5/adapter.hpp"

namespace rdmascope::mlx5model {

class Machine {
public:
    /// Null until the program first asks for devices. So the model does nothing in a program that never does.
    static Machine* find();
    /// Makes the machine from the environment if there is none, and points SYSFS_PATH at its tree.
    static Machine& get();
    /// Starts afresh, for tests of the model itself. No device may be open.
    static void reset();
    /// At exit: stops the adapters and removes the tree.
    static void power_off();

    explicit Machine(const std::filesystem::path& root);

    /// False in a forked child, which has neither the threads nor a claim to the files.
    [[nodiscard]] bool is_ours() const;
    /// The adapter whose device file this is, or null.
    [[nodiscard]] Adapter* adapter_at(std::string_view path) const;
    simnic::Accounts& accounts() { return accounts_; }

private:
    struct Latest {
        Figures figures;
        std::int64_t cpu_time;
    };

    void report(unsigned device, simnic::Report::When when, const Latest& latest);

    const Settings settings_ = simnic::read_settings();
    const pid_t process_;
    const std::filesystem::path root_;
    simnic::Accounts accounts_{settings_};
    std::vector<std::unique_ptr<Adapter>> adapters_;

    std::mutex report_mutex_;
    simnic::Report report_{settings_.report};
    std::map<unsigned, Latest> latest_;
};

}  // namespace rdmascope::mlx5model
