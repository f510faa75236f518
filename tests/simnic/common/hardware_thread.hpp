// A thread that stands for hardware: it takes none of the program's signals, and holds no capabilities.
#pragma once

#include <pthread.h>

#include <csignal>
#include <thread>

#include "tests/simnic/common/accounts.hpp"

namespace rdmascope::simnic {

template <typename Work>
std::thread start_hardware_thread(const char* name, Work work) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    std::thread thread([name, work] {
        drop_capabilities_of_this_thread();
        pthread_setname_np(pthread_self(), name);
        work();
    });
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return thread;
}

}  // namespace rdmascope::simnic
