/* The crash handler of Linux and macOS. */
#ifndef ZTRACE__OS_POSIX_CRASH_H
#define ZTRACE__OS_POSIX_CRASH_H

ZTRACE__SMALL void ztrace__os_set_handler(int signal, ztrace__handler *handler) {
    ztrace__signal_action action;
    memset(&action, 0, sizeof action);
    action.handler = handler;
    action.flags = handler ? ZTRACE__SA_SIGINFO | ZTRACE__SA_ONSTACK : 0;
    ztrace__libc_sigaction(signal, &action, NULL);
}

ZTRACE__SMALL ztrace__handler *ztrace__os_handler(int signal, ztrace__signal_action *action) {
    memset(action, 0, sizeof *action);
    ztrace__libc_sigaction(signal, NULL, action);
    return action->handler;
}

/* Stands for the default action, also when a later handler passes the signal on to it. A fault
 * happens again on return, so the exit status and the core are as they would have been. */
ZTRACE__SMALL void ztrace__os_on_crash(int signal, ztrace__signal_info *info, void *context) {
    ztrace__signal_action action;
    int is_chained = ztrace__os_handler(signal, &action) != ztrace__os_on_crash;
    /* What went through signal() passes on one argument only. */
    int has_info = (action.flags & ZTRACE__SA_SIGINFO) && info, code = has_info ? info->code : 0;
    int is_fault = code > 0;
    ztrace__record_crash(signal, code, is_fault ? (uintptr_t)info->address : 0,
                         has_info ? context : NULL);
    ztrace__os_set_handler(signal, NULL);
    if (!is_fault || is_chained || !ztrace__os_fault_recurs(signal, code))
        ztrace__os_raise(signal);
}

/* Installs the handler where there is none, or removes it where it is still ours. */
ZTRACE__SMALL void ztrace__os_watch_crashes(int watch) {
    ztrace__signal_action action;
    for (int signal = 1; signal < 32; signal++)
        if ((ZTRACE__CRASH_SIGNALS & ZTRACE__SIGNAL_BIT(signal)) &&
            ztrace__os_handler(signal, &action) == (watch ? NULL : ztrace__os_on_crash))
            ztrace__os_set_handler(signal, watch ? ztrace__os_on_crash : NULL);
}

#endif
