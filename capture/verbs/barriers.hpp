// Ordering between the CPU and an adapter. C++'s fences order only CPUs among themselves.
// Each is at least as strong as its match in rdma-core's util/udma_barrier.h.
#pragma once

namespace rdmascope::capture::verbs::barrier {

// from_device():  loads that follow see all that the adapter wrote before what was just loaded.
// to_device():    earlier loads and stores are done before the adapter sees a store that follows.
// around_mmio():  earlier stores, to the adapter's registers too, leave the CPU before later ones.

#if defined(__x86_64__)
inline constexpr bool is_known = true;
inline void from_device() { asm volatile("lfence" ::: "memory"); }
inline void to_device() { asm volatile("" ::: "memory"); }
inline void around_mmio() { asm volatile("sfence" ::: "memory"); }
#elif defined(__aarch64__)
inline constexpr bool is_known = true;
inline void from_device() { asm volatile("dsb ld" ::: "memory"); }
inline void to_device() { asm volatile("dsb sy" ::: "memory"); }
inline void around_mmio() { asm volatile("dsb st" ::: "memory"); }
#elif defined(__PPC64__)
inline constexpr bool is_known = true;
inline void from_device() { asm volatile("lwsync" ::: "memory"); }
inline void to_device() { asm volatile("sync" ::: "memory"); }
inline void around_mmio() { asm volatile("sync" ::: "memory"); }
#else
/// The verbs are used instead.
inline constexpr bool is_known = false;
inline void from_device() {}
inline void to_device() {}
inline void around_mmio() {}
#endif

}  // namespace rdmascope::capture::verbs::barrier
