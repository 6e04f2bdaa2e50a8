/* Compiles only if the sampler's own definitions agree with the kernel's headers. */
#define ZTRACE_IMPLEMENTATION
#include "ztrace.h"

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <linux/prctl.h>
#include <sys/ioctl.h>

#define sched_param kernels_sched_param /* libc has defined it too */
#include <linux/sched/types.h>

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
#define SAME_FIELD(ours, theirs) \
    SAME(offsetof(ztrace__perf_request, ours), offsetof(struct perf_event_attr, theirs))

SAME(sizeof(ztrace__perf_request), PERF_ATTR_SIZE_VER3);
SAME_FIELD(period, sample_period);
SAME_FIELD(sample_type, sample_type);
SAME_FIELD(read_format, read_format);
SAME_FIELD(registers, sample_regs_user);
SAME_FIELD(stack_size, sample_stack_user);
SAME_FIELD(clock, clockid);
SAME(ZTRACE__PERF_HEAD * 8, offsetof(struct perf_event_mmap_page, data_head));
SAME(ZTRACE__PERF_TAIL * 8, offsetof(struct perf_event_mmap_page, data_tail));

SAME(sizeof(ztrace__scheduling), SCHED_ATTR_SIZE_VER0);
SAME(offsetof(ztrace__scheduling, nice), offsetof(struct sched_attr, sched_nice));
SAME(offsetof(ztrace__scheduling, slice), offsetof(struct sched_attr, sched_runtime));

SAME(ZTRACE__PERF_HARDWARE, PERF_TYPE_HARDWARE);
SAME(ZTRACE__PERF_SOFTWARE, PERF_TYPE_SOFTWARE);
SAME(ZTRACE__PERF_TRACEPOINT, PERF_TYPE_TRACEPOINT);
SAME(ZTRACE__PERF_CYCLES, PERF_COUNT_HW_CPU_CYCLES);
SAME(ZTRACE__PERF_INSTRUCTIONS, PERF_COUNT_HW_INSTRUCTIONS);
SAME(ZTRACE__PERF_CACHE_MISSES, PERF_COUNT_HW_CACHE_MISSES);
SAME(ZTRACE__PERF_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_MISSES);
SAME(ZTRACE__PERF_CPU_CLOCK, PERF_COUNT_SW_CPU_CLOCK);
SAME(ZTRACE__PERF_PAGE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS);
SAME(ZTRACE__PERF_CONTEXT_SWITCHES, PERF_COUNT_SW_CONTEXT_SWITCHES);

SAME(ZTRACE__PERF_IP_TID_TIME_PERIOD,
     PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD);
SAME(ZTRACE__PERF_RAW, PERF_SAMPLE_RAW);
SAME(ZTRACE__PERF_REGISTERS_AND_STACK, PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
SAME(ZTRACE__PERF_CLOEXEC, PERF_FLAG_FD_CLOEXEC);
SAME(ZTRACE__PERF_SET_OUTPUT, PERF_EVENT_IOC_SET_OUTPUT);
SAME(ZTRACE__PR_PERF_DISABLE, PR_TASK_PERF_EVENTS_DISABLE);
SAME(ZTRACE__PR_PERF_ENABLE, PR_TASK_PERF_EVENTS_ENABLE);

SAME(ZTRACE__PERF_LOST, PERF_RECORD_LOST);
SAME(ZTRACE__PERF_COMM, PERF_RECORD_COMM);
SAME(ZTRACE__PERF_EXIT, PERF_RECORD_EXIT);
SAME(ZTRACE__PERF_THROTTLE, PERF_RECORD_THROTTLE);
SAME(ZTRACE__PERF_SAMPLE, PERF_RECORD_SAMPLE);
SAME(ZTRACE__PERF_SWITCH, PERF_RECORD_SWITCH);
SAME(ZTRACE__PERF_SWITCH_OUT, PERF_RECORD_MISC_SWITCH_OUT);
SAME(ZTRACE__PERF_PREEMPTED, PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
SAME(ZTRACE__PERF_ABI_64, PERF_SAMPLE_REGS_ABI_64);

#ifdef __x86_64__
SAME(ZTRACE__PERF_PC, PERF_REG_X86_IP);
SAME(ZTRACE__PERF_REGISTER_MASK, ((2 << PERF_REG_X86_IP) - 1) | 0xff << PERF_REG_X86_R8);
#else
SAME(ZTRACE__PERF_PC, PERF_REG_ARM64_PC);
SAME(ZTRACE__SP, PERF_REG_ARM64_SP);
SAME(ZTRACE__PERF_REGISTERS, PERF_REG_ARM64_MAX);
#endif
