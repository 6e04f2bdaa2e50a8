/* The plain functions for other languages, interpreters and JITs. What api.h says of its functions
 * holds for these. */
#ifndef ZTRACE__LANGUAGE_API_H
#define ZTRACE__LANGUAGE_API_H

#include "record/event_api.h"

/* As the functions without _n, for strings that are a pointer and a size and need no NUL. */
ZTRACE__FUNCTION(ztrace_site_id ztrace_site_n(const char *name, size_t name_size,
                                              const char *function, size_t function_size,
                                              const char *file, size_t file_size, uint32_t line,
                                              const char *category, size_t category_size,
                                              uint64_t options),
                 (void)name, (void)name_size, (void)function, (void)function_size, (void)file,
                 (void)file_size, (void)line, (void)category, (void)category_size, (void)options;
                 return 0);
ZTRACE__FUNCTION(void ztrace_zone_text_n(const char *text, size_t size), (void)text, (void)size);
ZTRACE__FUNCTION(void ztrace_zone_name_n(const char *name, size_t size), (void)name, (void)size);
ZTRACE__FUNCTION(void ztrace_message_n(ztrace_site_id site, const char *text, size_t size),
                 (void)site, (void)text, (void)size);
ZTRACE__FUNCTION(void ztrace_app_info_n(const char *key, size_t key_size, const char *value,
                                        size_t value_size),
                 (void)key, (void)key_size, (void)value, (void)value_size);
ZTRACE__FUNCTION(void ztrace_lock_name_n(uint64_t lock, const char *name, size_t size), (void)lock,
                 (void)name, (void)size);
ZTRACE__FUNCTION(void ztrace_thread_name_n(const char *name, size_t size), (void)name, (void)size);
ZTRACE__FUNCTION(ztrace_fiber_id ztrace_fiber_n(const char *name, size_t size), (void)name,
                 (void)size;
                 return 0);
ZTRACE__FUNCTION(ztrace_track_id ztrace_gpu_n(const char *name, size_t size), (void)name,
                 (void)size;
                 return 0);
ZTRACE__FUNCTION(ztrace_track_id ztrace_track_in_n(ztrace_track_id group, const char *name,
                                                   size_t size),
                 (void)group, (void)name, (void)size;
                 return 0);
ZTRACE__FUNCTION(void ztrace_track_begin_n(ztrace_track_id track, const char *name, size_t size,
                                           uint64_t ns),
                 (void)track, (void)name, (void)size, (void)ns);

/* Events with a script's stack in place of the machine's: a site for each frame, innermost first.
 * A site of 0 says that the stack goes on. */
ZTRACE__FUNCTION(void ztrace_script_begin(ztrace_site_id site, const ztrace_site_id *stack,
                                          size_t depth),
                 (void)site, (void)stack, (void)depth);
ZTRACE__FUNCTION(void ztrace_script_message(ztrace_site_id site, const char *text, size_t size,
                                            const ztrace_site_id *stack, size_t depth),
                 (void)site, (void)text, (void)size, (void)stack, (void)depth);
ZTRACE__FUNCTION(void ztrace_script_alloc(ztrace_site_id pool, uint64_t address, uint64_t size,
                                          const ztrace_site_id *stack, size_t depth),
                 (void)pool, (void)address, (void)size, (void)stack, (void)depth);
/* A sample that stands for this much of the thread's time. */
ZTRACE__FUNCTION(void ztrace_script_sample(uint64_t ns, const ztrace_site_id *stack, size_t depth),
                 (void)ns, (void)stack, (void)depth);

/* How many zones are open on this thread or fiber; and closes those above that many. */
ZTRACE__FUNCTION(uint32_t ztrace_depth(void), return 0);
ZTRACE__FUNCTION(void ztrace_unwind_to(uint32_t depth), (void)depth);

/* Frames in this generated code get the site's name, file and line. Takes a lock. */
ZTRACE__FUNCTION(void ztrace_code(ztrace_site_id site, uint64_t address, uint64_t size), (void)site,
                 (void)address, (void)size);
/* The text of a file that sites name and that is on no disk. Kept for good, each text once. */
ZTRACE__FUNCTION(void ztrace_source(const char *file, size_t file_size, const char *text,
                                    size_t size),
                 (void)file, (void)file_size, (void)text, (void)size);

#endif
