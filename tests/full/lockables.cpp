// The C++ side of events: lockables, guards, and macros in templates and lambdas.
#include "ztrace.h"

#include <chrono>
#include <condition_variable>
#include <mutex>

struct read_write_lock {
    void lock() {}
    void unlock() {}
    void lock_shared() {}
    void unlock_shared() {}
};

struct broken_lock {
    void lock() {
        throw 1;
    }
    void unlock() {}
};

static ztrace_lockable<std::timed_mutex> queue{"queue"};

template <class Number> static void plot(Number number) {
    [&] { ZTRACE_PLOT("number", number); }();
    ZTRACE_MESSAGE("%d bytes", static_cast<int>(sizeof number));
}

static void hold(read_write_lock &lock) {
    broken_lock broken;
    ZTRACE_SHARED_GUARD(lock);
    try {
        ZTRACE_LOCK_GUARD(broken, ZTRACE_STACK);
    } catch (int) {
        return;
    }
}

int main() {
    read_write_lock table;
    std::condition_variable_any changed;
    std::unique_lock<decltype(queue)> held(queue, std::chrono::seconds(1));
    changed.wait_for(held, std::chrono::milliseconds(1));
    held.unlock();
    hold(table);
    plot(-1);
    plot(0.5);
    return !held.try_lock();
}
