#include "tool/serve/os_net.h"

#ifdef _WIN32

#include "tool/base/os_windows.h"

#include <bcrypt.h>
#include <objbase.h>
#include <shellapi.h>
#include <stdlib.h>

bool os_random(void *bytes, size_t size) {
    return BCryptGenRandom(NULL, bytes, (ULONG)size, BCRYPT_USE_SYSTEM_PREFERRED_RNG) == 0;
}

void os_lower_thread_priority(void) {
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_BELOW_NORMAL);
}

bool os_open_browser(const char *address) {
    const char *arguments[] = {getenv("BROWSER"), address, NULL};
    if (arguments[0] && *arguments[0])
        return CloseHandle(windows_start(NULL, arguments, NULL));
    CoInitializeEx(NULL,
                   COINIT_APARTMENTTHREADED | COINIT_DISABLE_OLE1DDE); /* the shell needs it */
    return !getenv("SSH_CONNECTION") &&
           (intptr_t)ShellExecuteA(NULL, "open", address, NULL, NULL, SW_SHOWNORMAL) > 32;
}

#endif
