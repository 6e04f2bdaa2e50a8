/* The library's private copies of Linux's constants and structs agree with the real headers. */
#ifdef __linux__
#include "record/os.h"
#include "record/os_linux_loader.h"
#include "record/os_linux_machine.h"
#include "support/test.h"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <poll.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* musl comes without the kernel's headers. */
#ifdef __GLIBC__
#include <linux/close_range.h>
#include <linux/futex.h>
#endif

#define SAME(name) CHECK_EQ(ZTRACE__##name, name)
#define SAME_FIELD(ours, field, theirs, their_field)                 \
    (CHECK_EQ(offsetof(ours, field), offsetof(theirs, their_field)), \
     CHECK_EQ(sizeof((ours *)0)->field, sizeof((theirs *)0)->their_field))

ZTRACE__FN void ztrace__record_crash(int signal, int code, uintptr_t address, const void *context) {
    (void)signal, (void)code, (void)address, (void)context;
}

TEST(os_linux_memory_and_time) {
    SAME(MAP_ANONYMOUS), SAME(MAP_NORESERVE);
    SAME(MADV_DONTFORK), SAME(MADV_NOHUGEPAGE), SAME(MADV_WIPEONFORK);
    SAME(CLOCK_REALTIME), SAME(CLOCK_MONOTONIC), SAME(CLOCK_BOOTTIME);
    SAME(AT_CLKTCK), SAME(AT_SECURE), SAME(AT_PAGESZ);
    CHECK_EQ(ZTRACE__CLOCK_PROCESS_CPUTIME, CLOCK_PROCESS_CPUTIME_ID);
    SAME_FIELD(ztrace__timespec, ns, struct timespec, tv_nsec);
}

TEST(os_linux_files) {
    SAME(AT_FDCWD), SAME(AT_EMPTY_PATH), SAME(O_CLOEXEC), SAME(F_DUPFD_CLOEXEC);
    SAME(LOCK_UN), SAME(POLLOUT), SAME(RLIMIT_FSIZE);
    CHECK_EQ(ZTRACE__LOCK_EXCLUSIVE_NOW, LOCK_EX | LOCK_NB);
#ifdef __GLIBC__
    SAME(STATX_BASIC_STATS);
    CHECK_EQ(sizeof(ztrace__statx), sizeof(struct statx));
    SAME_FIELD(ztrace__statx, mode, struct statx, stx_mode);
    SAME_FIELD(ztrace__statx, inode, struct statx, stx_ino);
    SAME_FIELD(ztrace__statx, size, struct statx, stx_size);
    SAME_FIELD(ztrace__statx, modified_seconds, struct statx, stx_mtime.tv_sec);
    SAME_FIELD(ztrace__statx, modified_ns, struct statx, stx_mtime.tv_nsec);
    SAME_FIELD(ztrace__statx, device_major, struct statx, stx_dev_major);
    SAME_FIELD(ztrace__statx, device_minor, struct statx, stx_dev_minor);
#endif
    CHECK_EQ(ZTRACE__ENTRY_LENGTH_AT, offsetof(struct dirent, d_reclen));
    CHECK_EQ(ZTRACE__ENTRY_NAME_AT, offsetof(struct dirent, d_name));
}

TEST(os_linux_signals) {
    SAME(SIG_BLOCK), SAME(SIG_SETMASK), SAME(SA_SIGINFO), SAME(SA_ONSTACK);
    SAME(SS_ONSTACK), SAME(SS_DISABLE), SAME(SI_KERNEL);
#ifdef SEGV_MTEAERR
    SAME(SEGV_MTEAERR);
#endif
    CHECK_EQ(ZTRACE__LIBC_SIGNALS, ZTRACE__SIGNAL_BIT(SIGRTMIN) - ZTRACE__SIGNAL_BIT(32));
    SAME_FIELD(ztrace__signal_info, code, siginfo_t, si_code);
    SAME_FIELD(ztrace__signal_info, address, siginfo_t, si_addr);
    CHECK_EQ(sizeof(ztrace__signal_action), sizeof(struct sigaction));
    SAME_FIELD(ztrace__signal_action, handler, struct sigaction, sa_sigaction);
    SAME_FIELD(ztrace__signal_action, mask, struct sigaction, sa_mask);
    SAME_FIELD(ztrace__signal_action, flags, struct sigaction, sa_flags);
    SAME_FIELD(ztrace__signal_stack, base, stack_t, ss_sp);
    SAME_FIELD(ztrace__signal_stack, flags, stack_t, ss_flags);
    SAME_FIELD(ztrace__signal_stack, size, stack_t, ss_size);
}

TEST(os_linux_threads) {
    SAME(PR_SET_NAME), SAME(PR_GET_NAME);
#ifdef __GLIBC__
    SAME(FUTEX_WAIT_PRIVATE), SAME(FUTEX_WAKE_PRIVATE), SAME(CLOSE_RANGE_UNSHARE);
    CHECK_EQ(ZTRACE__SYS_CLOSE_RANGE, SYS_close_range);
#endif
}

TEST(os_linux_images) {
    CHECK(ZTRACE__SEGMENT_LOAD == PT_LOAD && ZTRACE__SEGMENT_DYNAMIC == PT_DYNAMIC);
    CHECK(ZTRACE__SEGMENT_NOTE == PT_NOTE && ZTRACE__SEGMENT_HEADERS == PT_PHDR);
    CHECK(ZTRACE__SEGMENT_UNWIND_INDEX == PT_GNU_EH_FRAME && ZTRACE__DYNAMIC_DEBUG == DT_DEBUG);
    CHECK(ZTRACE__SEGMENT_EXECUTABLE == PF_X && ZTRACE__SEGMENT_READABLE == PF_R);
    CHECK(ZTRACE__NOTE_BUILD_ID == NT_GNU_BUILD_ID && ZTRACE__AUX_VDSO == AT_SYSINFO_EHDR);
    CHECK(ZTRACE__AUX_PROGRAM_HEADERS == AT_PHDR && ZTRACE__AUX_PROGRAM_HEADER_COUNT == AT_PHNUM);
    CHECK(ZTRACE__AUX_LOADER == AT_BASE && ZTRACE__AUX_RANDOM == AT_RANDOM);
    CHECK_EQ(ZTRACE__AUX_PROGRAM_PATH, AT_EXECFN);
    CHECK_EQ(sizeof(ztrace__elf_header), sizeof(ElfW(Ehdr)));
    CHECK_EQ(sizeof(ztrace__elf_segment), sizeof(ElfW(Phdr)));
    CHECK_EQ(offsetof(struct r_debug, r_map), sizeof(uintptr_t));
    SAME_FIELD(ztrace__elf_section, size, ElfW(Shdr), sh_size);
    SAME_FIELD(ztrace__elf_header, sections, ElfW(Ehdr), e_shoff);
    SAME_FIELD(ztrace__elf_header, section_names, ElfW(Ehdr), e_shstrndx);
    SAME_FIELD(ztrace__elf_segment, flags, ElfW(Phdr), p_flags);
    SAME_FIELD(ztrace__elf_segment, size, ElfW(Phdr), p_memsz);
    SAME_FIELD(ztrace__elf_section, entry_size, ElfW(Shdr), sh_entsize);
    SAME_FIELD(ztrace__link, dynamic, struct link_map, l_ld);
    SAME_FIELD(ztrace__link, next, struct link_map, l_next);
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    CHECK(sizeof(ztrace__found_object) >= sizeof(struct dl_find_object));
    SAME_FIELD(ztrace__found_object, start, struct dl_find_object, dlfo_map_start);
    SAME_FIELD(ztrace__found_object, link, struct dl_find_object, dlfo_link_map);
#endif
}
#else
typedef int nothing_to_compare;
#endif
