/* ZTRACE_AUTO: the hooks that -finstrument-functions calls. Each function gets a site that holds
 * only its address, which the tool turns into a name. */
#if defined(ZTRACE_AUTO) && !defined(ZTRACE__AUTO_H)
#define ZTRACE__AUTO_H

enum {
    ZTRACE__FUNCTION_SLOTS = 1 << 20
};

/* Sites by address, in the order of the code, so that few pages are touched. A slot holds the
 * complement of its key, with the site xored into the bits that chose the slot. */
static ztrace__shared64 ztrace__function_sites[ZTRACE__FUNCTION_SLOTS];

ZTRACE__INLINE ztrace__shared64 *ztrace__function_slot(uint64_t key) {
    return &ztrace__function_sites[key / 16 % ZTRACE__FUNCTION_SLOTS];
}

/* The site, or ZTRACE__FUNCTION_SLOTS or more if it is not there. */
ZTRACE__INLINE uint64_t ztrace__cached_function(uint64_t key) {
    uint64_t difference = ZTRACE__ACQUIRE(ztrace__function_slot(key)) ^ ~key;
    return difference >> 4 | difference << 60;
}

/* An address in a library that can be unloaded means nothing by itself, so its key is its frame. */
ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__function_site(uintptr_t address) {
    int is_permanent = 0;
    if (ztrace__is_muted(ztrace__this_ring) || !ztrace__set_up())
        return 0;
    uint64_t frame = ztrace__frame_of(address, &is_permanent),
             key = is_permanent ? address : frame | 1ULL << 61;
    uint64_t site = ztrace__cached_function(key);
    if (site >= ZTRACE__FUNCTION_SLOTS) {
        ztrace__entry entry;
        ztrace__new_entry(&entry, ZTRACE__SITE_ENTRY);
        entry.numbers[3] = frame;
        site = ztrace__define_site(&entry);
        if (site < ZTRACE__FUNCTION_SLOTS)
            ZTRACE__RELEASE(ztrace__function_slot(key), ~key ^ site << 4);
    }
    return (uint32_t)site;
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__enter_function(const void *function) {
    ztrace__begin(ztrace__function_site((uintptr_t)function), ZTRACE__BY_SCOPE, function, 0);
}

#ifdef __cplusplus
extern "C" {
#endif

ZTRACE__UNTRACED void __cyg_profile_func_enter(void *function, void *caller);
ZTRACE__UNTRACED void __cyg_profile_func_exit(void *function, void *caller);

__attribute__((used)) void __cyg_profile_func_enter(void *function, void *caller) {
    (void)caller;
    if (ztrace__is_off())
        return;
    uint64_t site = ztrace__cached_function((uintptr_t)function);
    if (ZTRACE__UNLIKELY(site >= ZTRACE__FUNCTION_SLOTS) ||
        ZTRACE__UNLIKELY(!ztrace__try_begin((uint32_t)site, ZTRACE__BY_SCOPE, function, 0)))
        ztrace__enter_function(function);
}

__attribute__((used)) void __cyg_profile_func_exit(void *function, void *caller) {
    (void)caller;
    ztrace__end_scope(function);
}

#ifdef __cplusplus
}
#endif

#endif
