/* Holds the library's private declarations for macOS against Apple's headers, and uses enough of it
 * to be linked. */
#define ZTRACE_IMPLEMENTATION
#include "ztrace.h"

#include <libproc.h>
#include <mach-o/loader.h>
#include <mach/mach.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/proc_info.h>
#include <sys/ucontext.h>
#include <time.h>

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
#define NAMED(name) SAME(ZTRACE__##name, name)
#define SIZE(ours, theirs) SAME(sizeof(ours), sizeof(theirs))
#define PLACE(ours, field, theirs, their_field) \
    SAME(offsetof(ours, field), offsetof(theirs, their_field))

NAMED(MAP_ANONYMOUS);
NAMED(CLOCK_REALTIME);
NAMED(CLOCK_UPTIME_RAW);
NAMED(SA_ONSTACK);
NAMED(SA_SIGINFO);
NAMED(SS_ONSTACK);
NAMED(SS_DISABLE);
NAMED(O_CLOEXEC);
NAMED(F_DUPFD_CLOEXEC);
NAMED(F_SETNOSIGPIPE);
NAMED(F_GETNOSIGPIPE);
NAMED(LOCK_UN);
NAMED(MNT_LOCAL);
NAMED(VM_INHERIT_NONE);
NAMED(TASK_DYLD_INFO);
SAME(ZTRACE__LOCK_EXCLUSIVE_NOW, LOCK_EX | LOCK_NB);
SAME(ZTRACE__SIGNAL_BIT(SIGBUS), sigmask(SIGBUS));
SAME(5, TASK_DYLD_INFO_COUNT);
SAME(0, offsetof(struct task_dyld_info, all_image_info_addr));

SAME(ZTRACE__PROCESS_DETAILS, PROC_PIDTBSDINFO);
SAME(ZTRACE__TASK_DETAILS, PROC_PIDTASKINFO);
SAME(ZTRACE__THREAD_DETAILS, PROC_PIDTHREADID64INFO);
SIZE(ztrace__process_details, struct proc_bsdinfo);
PLACE(ztrace__process_details, start_seconds, struct proc_bsdinfo, pbi_start_tvsec);
PLACE(ztrace__process_details, start_us, struct proc_bsdinfo, pbi_start_tvusec);
SIZE(ztrace__task_details, struct proc_taskinfo);
PLACE(ztrace__task_details, thread_count, struct proc_taskinfo, pti_threadnum);
SIZE(ztrace__thread_details, struct proc_threadinfo);
PLACE(ztrace__thread_details, name, struct proc_threadinfo, pth_name);

PLACE(ztrace__signal_info, code, siginfo_t, si_code);
PLACE(ztrace__signal_info, address, siginfo_t, si_addr);
SIZE(ztrace__signal_action, struct sigaction);
PLACE(ztrace__signal_action, flags, struct sigaction, sa_flags);
SIZE(ztrace__signal_stack, stack_t);
PLACE(ztrace__signal_stack, size, stack_t, ss_size);
PLACE(ztrace__signal_stack, flags, stack_t, ss_flags);
SAME(8 * ZTRACE__MACHINE_CONTEXT, offsetof(ucontext_t, uc_mcontext));
#ifdef __x86_64__
SAME(8 * ZTRACE__CONTEXT_FP, offsetof(_STRUCT_MCONTEXT, __ss.__rbp));
SAME(8 * ZTRACE__CONTEXT_PC, offsetof(_STRUCT_MCONTEXT, __ss.__rip));
#else
SAME(8 * ZTRACE__CONTEXT_FP, offsetof(_STRUCT_MCONTEXT, __ss.__fp));
SAME(8 * ZTRACE__CONTEXT_PC, offsetof(_STRUCT_MCONTEXT, __ss.__pc));
#endif

SIZE(ztrace__disk, struct statfs);
PLACE(ztrace__disk, block_size, struct statfs, f_bsize);
PLACE(ztrace__disk, blocks, struct statfs, f_blocks);
PLACE(ztrace__disk, available_blocks, struct statfs, f_bavail);
PLACE(ztrace__disk, flags, struct statfs, f_flags);

SAME(ZTRACE__MACH_MAGIC, MH_MAGIC_64);
SAME(ZTRACE__IN_SHARED_CACHE, MH_DYLIB_IN_CACHE);
SAME(ZTRACE__MACH_PROGRAM, MH_EXECUTE);
SAME(ZTRACE__MACH_SEGMENT, LC_SEGMENT_64);
SAME(ZTRACE__MACH_UUID, LC_UUID);
SIZE(ztrace__mach_header, struct mach_header_64);
PLACE(ztrace__mach_header, type, struct mach_header_64, filetype);
PLACE(ztrace__mach_header, command_count, struct mach_header_64, ncmds);
PLACE(ztrace__mach_header, flags, struct mach_header_64, flags);
PLACE(ztrace__mach_command, name, struct segment_command_64, segname);
PLACE(ztrace__mach_command, name, struct uuid_command, uuid);
PLACE(ztrace__mach_command, length, struct segment_command_64, vmsize);

int main(void) {
    ZONE_SCOPED("main", ZTRACE_STACK);
    ZTRACE_MESSAGE("%d", ztrace_snapshot(NULL));
    return 0;
}
