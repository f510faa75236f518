// One opening of /dev/infiniband/uverbsN.
//
// It is a memfd. The provider maps its UAR and clock pages from that, so the model sees the same pages.
#pragma once

#include "tests/mlx5/commands.hpp"

namespace rdmascope::mlx5model {

class DeviceFile {
public:
    DeviceFile(simnic::Accounts& accounts, Adapter& adapter, int memfd);
    DeviceFile(const DeviceFile&) = delete;
    DeviceFile& operator=(const DeviceFile&) = delete;
    /// Destroys whatever the program has left.
    ~DeviceFile();

    /// These two throw a Refusal to fail.
    void write(std::span<const std::uint8_t> command);
    void ioctl(unsigned long request, void* argument);

    /// Brings the clock page up to date.
    void refresh_clock();

    [[nodiscard]] const Caller& caller() const { return caller_; }

private:
    Context context_{};
    Caller caller_;
    std::span<std::uint8_t> pages_;
};

}  // namespace rdmascope::mlx5model
