#include "tests/mlx5/device_file.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace rdmascope::mlx5model {
namespace {

/// The page number of an mmap call is a command and an 8-bit index.
std::size_t offset_of(unsigned mmap_command) { return (mmap_command << 8) * sysconf(_SC_PAGESIZE); }

}  // namespace

DeviceFile::DeviceFile(simnic::Accounts& accounts, Adapter& adapter, int memfd)
    : caller_{accounts, adapter, context_} {
    const std::size_t size = offset_of(MLX5_IB_MMAP_CORE_CLOCK + 1);
    require(ftruncate(memfd, static_cast<off_t>(size)) == 0, ENOMEM);
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
    require(pages != MAP_FAILED, ENOMEM);
    pages_ = {static_cast<std::uint8_t*>(pages), size};
    context_.cq_doorbell =
        reinterpret_cast<std::uint64_t*>(&pages_[offset_of(MLX5_IB_MMAP_REGULAR_PAGE) + MLX5_CQ_DOORBELL]);
    const auto lock = adapter.enter();
    adapter.attach(context_);
}

DeviceFile::~DeviceFile() {
    const auto lock = caller_.adapter.enter();
    caller_.adapter.detach(context_);
    munmap(pages_.data(), pages_.size());
}

void DeviceFile::write(std::span<const std::uint8_t> command) {
    const auto lock = caller_.adapter.enter();
    Command(caller_, command).execute();
}

void DeviceFile::ioctl(unsigned long request, void* argument) {
    require(request == RDMA_VERBS_IOCTL, ENOTTY);
    auto& call = *static_cast<ib_uverbs_ioctl_hdr*>(argument);
    // With this answer, libibverbs sends the command by `write`.
    require(call.object_id == UVERBS_OBJECT_CQ && call.method_id == UVERBS_METHOD_CQ_CREATE, EPROTONOSUPPORT);
    const auto lock = caller_.adapter.enter();
    create_cq(caller_, call);
}

void DeviceFile::refresh_clock() {
    const Adapter& adapter = caller_.adapter;
    auto& counter = *reinterpret_cast<std::uint64_t*>(&pages_[offset_of(MLX5_IB_MMAP_CORE_CLOCK)]);
    std::atomic_ref(counter).store(htobe64(adapter.clock.ticks(simnic::now() + adapter.settings.clock_skew)));
}

}  // namespace rdmascope::mlx5model
