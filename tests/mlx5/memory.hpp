// The program's memory, as the adapter may reach it.
#pragma once

#include <memory>
#include <vector>

#include "tests/mlx5/abi.hpp"
#include "tests/simnic/common/accounts.hpp"

namespace rdmascope::mlx5model {

/// Pages that are locked for the adapter, and count against the process's limit.
class PinnedPages {
public:
    PinnedPages(simnic::Accounts& accounts, std::uint64_t address, std::size_t length, bool writable = true)
        : accounts_(accounts), data_(at_address<std::uint8_t>(address)) {
        const auto [error, bytes] = accounts.pin_pages(data_, length, writable);
        require(error == 0, error);
        bytes_ = bytes;
    }
    PinnedPages(const PinnedPages&) = delete;
    PinnedPages& operator=(const PinnedPages&) = delete;
    ~PinnedPages() { accounts_.unpin(bytes_); }

    [[nodiscard]] std::uint8_t* data() const { return data_; }

private:
    simnic::Accounts& accounts_;
    std::uint8_t* data_;
    std::size_t bytes_;
};

/// Where a key allows the adapter to write.
struct Window {
    std::uint32_t key;
    std::uint64_t iova;
    std::uint64_t length;
    std::uint8_t* data;
};

struct ProtectionDomain {
    std::vector<Window> windows;
};

struct MemoryRegion {
    std::shared_ptr<ProtectionDomain> pd;
    std::uint32_t key;
    std::unique_ptr<PinnedPages> pages;
};

}  // namespace rdmascope::mlx5model
