/* Turns a config and the environment into settings. A bad value gets a line and the default. */
#ifndef ZTRACE__SETTINGS_H
#define ZTRACE__SETTINGS_H

#include "format/sampling.h"
#include "record/site_mode.h"

enum {
    ZTRACE__LEAST_SIZE = 64 << 10
};

ZTRACE__SMALL int ztrace__parse_choice(ztrace__text text, const char *choices, int *choice) {
    int found = ztrace__find_word(text, choices);
    *choice = ZTRACE__MAX(found, 0);
    return found >= 0;
}

ZTRACE__SMALL int ztrace__parse_budget(ztrace__text text, uint64_t *bytes) {
    uint64_t size;
    if (!ztrace__parse_size(text, &size) || size < ZTRACE__LEAST_SIZE)
        return 0;
    *bytes = size;
    return 1;
}

ZTRACE__SMALL int ztrace__parse_time(ztrace__text text, uint64_t *ns) {
    uint64_t time;
    if (!ztrace__parse_duration(text, &time))
        return 0;
    *ns = time;
    return 1;
}

/* 5M is a size, as everywhere; 5m could as well be minutes. */
ZTRACE__SMALL int ztrace__parse_keep(ztrace__text text, ztrace__settings *settings) {
    uint64_t bytes;
    if (ztrace__parse_size(text, &bytes))
        return text.data[text.size - 1] != 'm' && ztrace__parse_budget(text, &settings->keep_bytes);
    if (!ztrace__parse_time(text, &settings->keep_ns) || !settings->keep_ns)
        return 0;
    settings->keep_bytes = 1 << 30;
    return 1;
}

ZTRACE__SMALL int ztrace__parse_trigger(ztrace__text item, ztrace__settings *settings) {
    ztrace__text limit;
    if (ztrace__split_trigger(&item, &limit))
        return item.size && settings->trigger_count < ZTRACE__MAX_TRIGGERS &&
               ztrace__parse_time(limit, &settings->trigger_limits[settings->trigger_count++]);
    switch (ztrace__find_word(ztrace__take_item(&item, '='), ",cooldown,after,files")) {
    case 0:
        return !item.size;
    case 1:
        return ztrace__parse_time(item, &settings->cooldown);
    case 2:
        return ztrace__parse_time(item, &settings->trigger_after);
    case 3:
        return ztrace__parse_count(item, &settings->trigger_files);
    default:
        return 0;
    }
}

ZTRACE__SMALL int ztrace__parse_list(int which, ztrace__text list) {
    if (list.size <= ZTRACE__MAX_TEXT)
        ztrace__set_list(which, list);
    return list.size <= ZTRACE__MAX_TEXT;
}

ZTRACE__SMALL int ztrace__parse_triggers(ztrace__text list, ztrace__settings *settings) {
    int good = 1;
    for (ztrace__text rest = list; rest.size && good;)
        good = ztrace__parse_trigger(ztrace__take_item(&rest, ','), settings);
    if (good && ztrace__parse_list(ZTRACE__TRIGGER_LIST, list))
        return 1;
    settings->trigger_count = 0;
    return 0;
}

/* Makes it absolute, as the program may change directory. In a pattern a % of the directory's is
 * doubled. */
ZTRACE__SMALL int ztrace__parse_path(ztrace__text text, const char *directory, int is_pattern,
                                     char path[ZTRACE__PATH_SIZE]) {
    ztrace__out out = ztrace__out_to(path, ZTRACE__PATH_SIZE - 256);
    if (directory[0] && !(text.size && ztrace__os_is_absolute(text.data))) {
        for (; *directory; directory++)
            ztrace__put_bytes(&out, *directory == '%' ? "%%" : directory,
                              *directory == '%' && is_pattern ? 2 : 1);
        ztrace__put_string(&out, directory[-1] == '/' ? "" : "/");
    }
    ztrace__put_bytes(&out, text.data, text.size);
    *(out.failed ? (uint8_t *)path : out.at) = 0;
    return !out.failed;
}

/* field, variable, how to take it from `text`, what is wrong if that fails */
/* clang-format off */
#define ZTRACE__SETTINGS(X) \
    X(file, "FILE", ztrace__parse_path(text, directory, 1, settings->file), "is too long") \
    X(mode, "MODE", ztrace__parse_choice(text, "stream,flight,idle,off", &settings->mode), "is not stream, flight, idle or off") \
    X(categories, "CATEGORIES", ztrace__parse_list(ZTRACE__CATEGORIES_LIST, text), "is too long") \
    X(stacks, "STACKS", ztrace__parse_list(ZTRACE__STACKS_LIST, text), "is too long") \
    X(min_duration, "MIN_DURATION", ztrace__parse_time(text, &settings->min_duration), "is not a time such as 10us") \
    X(keep, "KEEP", settings->keeps = ztrace__parse_keep(text, settings), "is not a time such as 60s or 5min, or a size such as 256M or 5MB, from 64K up") \
    X(trigger, "TRIGGER", ztrace__parse_triggers(text, settings), "is not up to 16 items such as request>200ms, with cooldown=10s, after=250ms or files=32") \
    X(max_size, "MAX_SIZE", ztrace__parse_budget(text, &settings->max_size), "is not a size such as 1G, from 64K up") \
    X(buffer, "BUFFER", ztrace__parse_budget(text, &settings->buffer), "is not a size such as 64M, from 64K up") \
    X(live_dir, "LIVE_DIR", ztrace__parse_path(text, directory, 0, settings->live_dir), "is too long") \
    X(when_full, "WHEN_FULL", ztrace__parse_choice(text, "wait,drop", &settings->drop), "is not wait or drop") \
    X(flush, "FLUSH", ztrace__parse_choice(text, "thread,inline", &settings->inline_flush), "is not thread or inline") \
    X(clock, "CLOCK", ztrace__parse_choice(text, "auto,os", &settings->os_clock), "is not auto or os") \
    X(sample_hz, "SAMPLE_HZ", ztrace__parse_sample_rate(text, &settings->sample_hz), "is not a rate such as 1000, up to 100kHz") \
    X(counters, "COUNTERS", ztrace__parse_counters(text, &settings->counters), "is not a list of " ZTRACE__COUNTER_NAMES)
/* clang-format on */

/* A set-uid program takes no orders from its caller. */
ZTRACE__COLD const char *ztrace__variable(const char *name) {
    return ztrace__os_is_privileged() ? NULL : ztrace__os_variable(name);
}

/* `field` is its offset in a config. Returns whether the text is good. */
ZTRACE__SMALL int ztrace__parse_setting(size_t field, ztrace__text text, const char *directory) {
    ztrace__settings *settings = &ztrace__lasting.settings;
#define ZTRACE__CASE(field, variable, parse, complaint) \
    case offsetof(ztrace_config, field):                \
        return parse;
    switch (field) {
        ZTRACE__SETTINGS(ZTRACE__CASE)
    default:
        return 0;
    }
#undef ZTRACE__CASE
}

ZTRACE__SMALL void ztrace__parse_settings(const ztrace_config *config, const char *directory) {
#define ZTRACE__ROW(field, variable, parse, complaint)   \
    {offsetof(ztrace_config, field), "ZTRACE_" variable, \
     "ZTRACE_" variable " '%s' " complaint "; using the default"},
    static const struct {
        size_t field;
        const char *variable, *complaint;
    } rows[] = {ZTRACE__SETTINGS(ZTRACE__ROW)};
#undef ZTRACE__ROW
    for (size_t i = 0; i < ZTRACE__COUNT(rows); i++) {
        const char *value = NULL;
        if (config)
            memcpy(&value, (const char *)config + rows[i].field, sizeof value);
        value = value ? value : ztrace__variable(rows[i].variable);
        ztrace__text text = ztrace__trim(ztrace__string(value));
        if (text.size && !ztrace__parse_setting(rows[i].field, text, directory))
            ztrace__report(rows[i].complaint, value, 0);
    }
}

/* Relative paths are taken from `directory`. */
ZTRACE__COLD void ztrace__configure(const ztrace_config *config, const char *directory) {
    ztrace__settings *settings = &ztrace__lasting.settings;
    memset(settings, 0, offsetof(ztrace__settings, file));
    settings->keep_bytes = 16 << 20;
    settings->buffer = 64 << 20;
    settings->cooldown = 10 * ZTRACE__SECOND;
    settings->trigger_after = 250 * ZTRACE__MILLISECOND;
    settings->trigger_files = 32;
    settings->file[0] = settings->live_dir[0] = 0;
    for (int list = 0; list < ZTRACE__LISTS; list++)
        ztrace__set_list(list, ztrace__string(""));
    ztrace__parse_settings(config, directory);
    if (!settings->file[0] && ztrace__os_is_privileged())
        settings->mode = ZTRACE__OFF_MODE;
    if (!settings->file[0])
        ztrace__parse_path(ztrace__string(""), directory, 1, settings->file);
    ztrace__lasting.is_paused = settings->mode == ZTRACE__IDLE_MODE;
    ZTRACE__RELEASE(&ztrace__lasting.is_configured, 1);
}

#endif
