// Verbs on protection domains and memory regions.
#include "tests/simnic/host.hpp"
#include "tests/simnic/verbs.hpp"

#undef ibv_reg_mr

using namespace rdmascope::simnic;

namespace {

ibv_mr* add_region(ibv_pd* pd, Mr* region) {
    Device& device = Device::of(pd->context);
    const std::lock_guard lock(device.mutex);
    region->context = pd->context;
    region->pd = pd;
    region->lkey = region->rkey = device.next_handle++;
    static_cast<Pd*>(pd)->regions.push_back(region);
    return region;
}

/// Buffers that are still posted lose their key.
void revoke(Qp& qp, const Mr& region) {
    const auto* begin = static_cast<const std::uint8_t*>(region.addr);
    for (std::uint64_t index = qp.filled; index != qp.posted; ++index) {
        Receive& receive = qp.receive(index);
        for (const Segment& segment : std::span(qp.segments_of(index), receive.segment_count)) {
            if (!region.is_null && segment.data >= begin && segment.data < begin + region.length) {
                receive.permitted = false;
            }
        }
    }
}

}  // namespace

ibv_pd* ibv_alloc_pd(ibv_context* context) {
    if (const int error = Host::get().fault("alloc_pd")) return refuse(error);
    return new Pd{{context, 0}};
}

int ibv_dealloc_pd(ibv_pd* handle) {
    auto* pd = static_cast<Pd*>(handle);
    const std::lock_guard lock(Device::of(pd->context).mutex);
    if (!pd->regions.empty() || !pd->qps.empty()) return EBUSY;
    delete pd;
    return 0;
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* address, std::size_t length, std::uint64_t iova, unsigned access) {
    Host& host = Host::get();
    if (const int error = host.fault("reg_mr")) return refuse(error);
    const bool writable = (access & IBV_ACCESS_LOCAL_WRITE) != 0;
    if (length == 0 || (!writable && (access & IBV_ACCESS_REMOTE_WRITE) != 0)) return refuse(EINVAL);

    const auto [error, pinned] = host.pin_pages(address, length, writable);
    if (error != 0) return refuse(error);
    return add_region(pd, new Mr{{.addr = address, .length = length}, false, writable, iova, pinned});
}

ibv_mr* ibv_reg_mr(ibv_pd* pd, void* address, std::size_t length, int access) {
    return ibv_reg_mr_iova2(pd, address, length, reinterpret_cast<std::uintptr_t>(address), access);
}

ibv_mr* rdmascope::simnic::alloc_null_mr(ibv_pd* pd) {
    if (const int error = Host::get().fault("alloc_null_mr")) return refuse(error);
    return add_region(pd, new Mr{{.length = SIZE_MAX}, true, true, 0, 0});
}

int ibv_dereg_mr(ibv_mr* handle) {
    const std::unique_ptr<Mr> region(static_cast<Mr*>(handle));
    auto& pd = *static_cast<Pd*>(region->pd);
    Device& device = Device::of(pd.context);
    const std::lock_guard lock(device.mutex);
    device.advance();
    for (Qp* qp : pd.qps) revoke(*qp, *region);
    std::erase(pd.regions, region.get());
    Host::get().unpin(region->pinned);
    return 0;
}
