// The functions that LD_PRELOAD replaces. Each passes on, without taking a lock, what is not for the model.
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cstdarg>
#include <utility>

#include "tests/mlx5/device_file.hpp"
#include "tests/mlx5/machine.hpp"

// The replacements have names of their own in C++, since the system's headers may define the originals
// inline.
#pragma GCC visibility push(default)
extern "C" {
int model_socket(int domain, int type, int protocol) __asm__("socket");
int model_stat(const char* path, struct stat* status) __asm__("stat");
int model_fstat(int descriptor, struct stat* status) __asm__("fstat");
int model_open(const char* path, int flags, ...) __asm__("open");
ssize_t model_write(int descriptor, const void* data, std::size_t size) __asm__("write");
int model_ioctl(int descriptor, unsigned long request, ...) __asm__("ioctl");
int model_close(int descriptor) __asm__("close");
ibv_device** model_get_device_list(int* count) __asm__("ibv_get_device_list");
ibv_context* model_open_device(ibv_device* device) __asm__("ibv_open_device");
}
#pragma GCC visibility pop

using namespace rdmascope::mlx5model;

namespace {

/// By descriptor.
std::array<std::atomic<DeviceFile*>, 1 << 16> open_files;
std::atomic<decltype(verbs_context::query_rt_values)> providers_query_rt_values;

DeviceFile* file_of(int descriptor) {
    DeviceFile* file =
        static_cast<std::size_t>(descriptor) < open_files.size() ? open_files[descriptor].load() : nullptr;
    return file != nullptr && Machine::find()->is_ours() ? file : nullptr;
}

Adapter* adapter_of(const char* path) {
    const Machine* machine = Machine::find();
    return machine != nullptr && path != nullptr ? machine->adapter_at(path) : nullptr;
}

/// The function that `replacement` hides.
template <auto replacement, typename... Arguments>
auto call_original(const char* name, Arguments... arguments) {
    static std::atomic<void*> original;
    if (original == nullptr) {
        // libibverbs also has these functions in a version for programs of before 2007.
        original = std::string_view(name).starts_with("ibv_") ? dlvsym(RTLD_NEXT, name, "IBVERBS_1.1")
                                                              : dlsym(RTLD_NEXT, name);
        if (original == nullptr) misuse(std::string("the mlx5 model cannot find ") + name);
    }
    return reinterpret_cast<decltype(replacement)>(original.load())(arguments...);
}

/// Turns a Refusal into errno and `failure`.
template <typename Result, typename Action>
Result or_errno(Result failure, Action action) {
    try {
        return action();
    } catch (const Refusal& refusal) {
        errno = refusal.error;
        return failure;
    }
}

void check_verb(std::string_view verb) {
    const int error = Machine::get().accounts().fault(verb);
    require(error == 0, error);
}

int describe_device_file(const Adapter& adapter, struct stat& status) {
    status = {};
    status.st_mode = S_IFCHR | DEFFILEMODE;
    status.st_rdev = makedev(device_major, first_device_minor + adapter.index);
    return 0;
}

int open_device_file(Adapter& adapter) {
    const int descriptor = memfd_create("uverbs", MFD_CLOEXEC);
    if (descriptor < 0) return -1;
    try {
        require(static_cast<std::size_t>(descriptor) < open_files.size(), EMFILE);
        open_files[descriptor] = new DeviceFile(Machine::get().accounts(), adapter, descriptor);
        return descriptor;
    } catch (const Refusal& refusal) {
        close(descriptor);
        errno = refusal.error;
        return -1;
    }
}

/// The provider reads the clock straight from a mapped page, where nothing would advance it.
int query_fresh_clock(ibv_context* context, ibv_values_ex* values) {
    if (const int error = Machine::get().accounts().fault("query_rt_values")) return error;
    if (DeviceFile* file = file_of(context->cmd_fd)) file->refresh_clock();
    return providers_query_rt_values.load()(context, values);
}

[[gnu::destructor]] void at_exit() { Machine::power_off(); }

}  // namespace

// Without RDMA netlink, libibverbs looks for devices under SYSFS_PATH.
int model_socket(int domain, int type, int protocol) {
    if (domain != AF_NETLINK || protocol != NETLINK_RDMA)
        return call_original<model_socket>("socket", domain, type, protocol);
    errno = EPROTONOSUPPORT;
    return -1;
}

int model_stat(const char* path, struct stat* status) {
    const Adapter* adapter = adapter_of(path);
    return adapter != nullptr ? describe_device_file(*adapter, *status)
                              : call_original<model_stat>("stat", path, status);
}

int model_fstat(int descriptor, struct stat* status) {
    const DeviceFile* file = file_of(descriptor);
    return file != nullptr ? describe_device_file(file->caller().adapter, *status)
                           : call_original<model_fstat>("fstat", descriptor, status);
}

int model_open(const char* path, int flags, ...) {
    if (Adapter* adapter = adapter_of(path)) return open_device_file(*adapter);
    std::va_list rest;
    va_start(rest, flags);
    const mode_t mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return call_original<model_open>("open", path, flags, mode);
}

ssize_t model_write(int descriptor, const void* data, std::size_t size) {
    DeviceFile* file = file_of(descriptor);
    if (file == nullptr) return call_original<model_write>("write", descriptor, data, size);
    return or_errno<ssize_t>(-1, [&] {
        file->write({static_cast<const std::uint8_t*>(data), size});
        return size;
    });
}

int model_ioctl(int descriptor, unsigned long request, ...) {
    std::va_list rest;
    va_start(rest, request);
    void* argument = va_arg(rest, void*);
    va_end(rest);
    DeviceFile* file = file_of(descriptor);
    if (file == nullptr) return call_original<model_ioctl>("ioctl", descriptor, request, argument);
    return or_errno(-1, [&] {
        file->ioctl(request, argument);
        return 0;
    });
}

int model_close(int descriptor) {
    if (file_of(descriptor) != nullptr) delete open_files[descriptor].exchange(nullptr);
    return call_original<model_close>("close", descriptor);
}

ibv_device** model_get_device_list(int* count) {
    return or_errno<ibv_device**>(nullptr, [&] {
        check_verb("get_device_list");
        return call_original<model_get_device_list>("ibv_get_device_list", count);
    });
}

ibv_context* model_open_device(ibv_device* device) {
    return or_errno<ibv_context*>(nullptr, [&] {
        check_verb("open_device");
        ibv_context* context = call_original<model_open_device>("ibv_open_device", device);
        if (context != nullptr)
            providers_query_rt_values =
                std::exchange(verbs_get_ctx(context)->query_rt_values, query_fresh_clock);
        return context;
    });
}
