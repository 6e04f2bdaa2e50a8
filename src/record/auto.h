/* ZTRACE_AUTO: the hooks that -finstrument-functions calls. Each function gets a site that holds
 * only its address, which the tool turns into a name. */
#if defined(ZTRACE_AUTO) && !defined(ZTRACE__AUTO_H)
#define ZTRACE__AUTO_H

enum {
    ZTRACE__FUNCTION_SLOTS = 1 << 20
};

/* Sites by address, in the order of the code, so that few pages are touched. A slot has the rest of
 * its key above the site. */
static ztrace__shared64 ztrace__function_sites[ZTRACE__FUNCTION_SLOTS];

ZTRACE__INLINE ztrace__shared64 *ztrace__function_slot(uint64_t key) {
    return &ztrace__function_sites[key / 16 % ZTRACE__FUNCTION_SLOTS];
}

ZTRACE__INLINE uint64_t ztrace__function_tag(uint64_t key) {
    return (key / 16 / ZTRACE__FUNCTION_SLOTS * 16 + key % 16) * ZTRACE__SITE_LIMIT;
}

/* Returns 0 if it is not there. */
ZTRACE__INLINE uint32_t ztrace__cached_function(uint64_t key) {
    uint64_t site = ZTRACE__ACQUIRE(ztrace__function_slot(key)) ^ ztrace__function_tag(key);
    return site < ZTRACE__SITE_LIMIT ? (uint32_t)site : 0;
}

/* An address in a library that can be unloaded means nothing by itself, so its key is its frame. */
ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__function_site(uintptr_t address) {
    int is_permanent = 0;
    if (ztrace__is_muted(ztrace__this_ring) || !ztrace__set_up())
        return 0;
    uint64_t frame = ztrace__frame_of(address, &is_permanent),
             key = is_permanent ? address : frame | 1ULL << 61;
    uint32_t site = ztrace__cached_function(key);
    if (!site) {
        ztrace__entry entry;
        ztrace__new_entry(&entry, ZTRACE__SITE_ENTRY);
        entry.numbers[3] = frame;
        site = ztrace__define_site(&entry);
        ZTRACE__RELEASE(ztrace__function_slot(key), ztrace__function_tag(key) | site);
    }
    return site;
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__enter_function(const void *function) {
    uint32_t site = ztrace__cached_function((uintptr_t)function);
    ztrace__begin((site ? site : ztrace__function_site((uintptr_t)function)), ZTRACE__BY_SCOPE,
                  function, 0);
}

#ifdef __cplusplus
extern "C" {
#endif

ZTRACE__UNTRACED void __cyg_profile_func_enter(void *function, void *caller);
ZTRACE__UNTRACED void __cyg_profile_func_exit(void *function, void *caller);

__attribute__((used)) void __cyg_profile_func_enter(void *function, void *caller) {
    (void)caller;
    if (!ztrace__is_off() &&
        ZTRACE__UNLIKELY(!ztrace__try_begin(ztrace__cached_function((uintptr_t)function),
                                            ZTRACE__BY_SCOPE, function, 0)))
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
