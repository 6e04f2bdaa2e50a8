/* Chooses a trace's name and creates it. The default name never replaces anything. A name that the
 * user gave replaces only a cleanly ended trace whose writer ended before this process began. In
 * every other case the newcomer takes a suffix. */
#ifndef ZTRACE__NAMING_H
#define ZTRACE__NAMING_H

#include "record/file.h"

#define ZTRACE__EXTENSION ".ztrace"

/* 20270102-063756, in UTC. */
ZTRACE__SMALL void ztrace__put_date(ztrace__out *out, uint64_t seconds) {
    uint32_t day = (uint32_t)(seconds / 86400), time = (uint32_t)(seconds % 86400), year = 1970,
             month = 1;
    for (;; year += month / 12, month = month % 12 + 1) {
        int is_leap = year % 4 == 0 && (year % 100 || year % 400 == 0);
        uint32_t length = month == 2 ? 28U + (uint32_t)is_leap : 30 + ((month + month / 8) & 1);
        if (day < length)
            break;
        day -= length;
    }
    ztrace__put_decimal(out, year * 10000 + month * 100 + day + 1, 8);
    ztrace__put_string(out, "-");
    ztrace__put_decimal(out, time / 3600 * 10000 + time / 60 % 60 * 100 + time % 60, 6);
}

ZTRACE__SMALL void ztrace__put_pattern(ztrace__out *out, const char *pattern) {
    for (; *pattern; pattern++) {
        int letter = pattern[0] == '%' ? pattern[1] : 0;
        if (letter == 'p')
            ztrace__put_decimal(out, ztrace__process->pid, 1);
        else if (letter == 't')
            ztrace__put_date(out, ztrace__os_wall() / ZTRACE__SECOND);
        else if (letter == 'h')
            ztrace__os_put_host(out);
        else
            ztrace__put_bytes(out, pattern, 1);
        pattern += letter && strchr("pth%", letter);
    }
}

/* Returns whether the name is the user's; a folder gets the default name in it. */
ZTRACE__SMALL int ztrace__expand_name(char path[ZTRACE__PATH_SIZE], const char *pattern) {
    ztrace__out out = ztrace__out_to(path, ZTRACE__PATH_SIZE - 64);
    ztrace__file_status status;
    ztrace__put_pattern(&out, pattern);
    *out.at = 0;
    if (path[0] && out.at[-1] != '/') {
        if (ztrace__os_status(-1, path, &status) != 0 || !status.is_directory)
            return 1;
        ztrace__put_string(&out, "/");
    }
    ztrace__text program = ztrace__cut(ztrace__os_program_name(), 128);
    ztrace__put_printable(&out, program.size ? program : ztrace__string("program"));
    ztrace__put_pattern(&out, "-%p" ZTRACE__EXTENSION);
    *out.at = 0;
    return 0;
}

/* Writes `name` with "-" + word + number before its extension; a number of 0 is left out. */
ZTRACE__COLD void ztrace__add_suffix(char path[ZTRACE__PATH_SIZE], const char *name,
                                     const char *word, unsigned number) {
    ztrace__out out = ztrace__out_to(path, ZTRACE__PATH_SIZE - 1);
    size_t size = strlen(name), extension = sizeof ZTRACE__EXTENSION - 1;
    int has_extension = size > extension && strcmp(name + size - extension, ZTRACE__EXTENSION) == 0;
    ztrace__put_bytes(&out, name, has_extension ? size - extension : size);
    ztrace__put_string(&out, "-");
    ztrace__put_string(&out, word);
    ztrace__put_decimal(&out, number, 0);
    ztrace__put_string(&out, has_extension ? ZTRACE__EXTENSION : "");
    *out.at = 0;
}

ZTRACE__COLD void ztrace__live_name(char path[ZTRACE__PATH_SIZE], const char *trace) {
    ztrace__out out = ztrace__out_to(path, ZTRACE__PATH_SIZE - 1);
    ztrace__put_string(&out, trace);
    ztrace__put_string(&out, ZTRACE__LIVE_SUFFIX);
    *out.at = 0;
}

enum {
    ZTRACE__NO_LIVE,
    ZTRACE__LIVE_OF_THE_DEAD,
    ZTRACE__LIVE_IN_USE
};

/* An empty one is about to be locked by its maker, who must not find the lock taken. */
ZTRACE__SMALL int ztrace__live_beside(const char *trace, char *scratch) {
    ztrace__live_name(scratch, trace);
    int live = ztrace__os_open(scratch, ZTRACE__OPEN_READ);
    ztrace__file_status status;
    /* Another user's is there but closed to us. In a closed folder, so is every name. */
    if (live < 0)
        return live == -EACCES && ztrace__os_status(-1, scratch, &status) == 0 ? ZTRACE__LIVE_IN_USE
                                                                               : ZTRACE__NO_LIVE;
    int in_use = ztrace__os_read(live, scratch, 1, 0) == 0 || ztrace__os_lock_file(live) != 0;
    ztrace__os_close(live);
    return in_use ? ZTRACE__LIVE_IN_USE : ZTRACE__LIVE_OF_THE_DEAD;
}

/* The wall time at which the trace was whole, if it ends with an end entry; else 0. */
ZTRACE__SMALL uint64_t ztrace__ended_at(int descriptor, uint64_t file_size) {
    uint8_t bytes[ZTRACE__END_ROOM];
    ztrace__chunk_frame frame;
    int size = ztrace__os_read(descriptor, bytes, sizeof bytes,
                               file_size - ZTRACE__MIN(file_size, sizeof bytes));
    for (int head = ZTRACE__CHUNK_FRAME_SIZE; head < size; head++) {
        ztrace__in in = ztrace__in_from(bytes + head, (size_t)(size - head));
        ztrace__entry end;
        if (ztrace__get_chunk_frame(bytes + head - ZTRACE__CHUNK_FRAME_SIZE, &frame) &&
            frame.head_size == (uint32_t)(size - head) && ztrace__get_entry(&in, &end) &&
            end.tag == ZTRACE__END_ENTRY && end.numbers[3] <= ZTRACE__ENDED_IN_SNAPSHOT)
            return end.numbers[4];
    }
    return 0;
}

/* When this process began, as far as the writer of another trace is concerned. The system's answer
 * can be 10 ms late, which matters if that was this process too, before an exec or a dlclose. If it
 * was our child, this process was then the shell that ran it. */
ZTRACE__SMALL uint64_t ztrace__process_began(const uint64_t *writer) {
    uint64_t age = ztrace__os_process_age(), pid = ztrace__process->pid;
    age += writer[ZTRACE__PROCESS_PID] == pid ? 10 * ZTRACE__MILLISECOND : 0;
    age = writer[ZTRACE__PROCESS_PARENT_PID] == pid ? 0 : age;
    return ZTRACE__MIN(ztrace__os_wall() - age, ztrace__lasting.began_wall);
}

/* What is in the way. */
enum {
    ZTRACE__OF_THIS_RUN, /* or of one at the same time */
    ZTRACE__LEFTOVER,
    ZTRACE__FINISHED_BEFORE
};

/* A rival's trace is empty for a moment, and a file's time can be a scheduler tick early. */
ZTRACE__SMALL int ztrace__judge_file(int descriptor) {
    uint8_t bytes[256] = {0};
    const size_t head = ZTRACE__FILE_HEADER_SIZE + ZTRACE__CHUNK_FRAME_SIZE;
    ztrace__in in = ztrace__in_from(bytes + head, sizeof bytes - head);
    ztrace__file_status status;
    ztrace__entry writer;
    ztrace__os_status(descriptor, NULL, &status);
    int size = ztrace__os_read(descriptor, bytes, sizeof bytes, 0);
    ztrace__get_entry(&in, &writer);
    uint64_t began = ztrace__process_began(writer.numbers);
    if (!ztrace__file_version(bytes))
        return size || status.modified_ns + 10 * ZTRACE__MILLISECOND < began ? ZTRACE__LEFTOVER
                                                                             : ZTRACE__OF_THIS_RUN;
    uint64_t ended = ztrace__ended_at(descriptor, status.size);
    if (ended)
        return ended < began ? ZTRACE__FINISHED_BEFORE : ZTRACE__OF_THIS_RUN;
    return writer.numbers[ZTRACE__PROCESS_WALL_NS] < began ? ZTRACE__LEFTOVER : ZTRACE__OF_THIS_RUN;
}

/* Empties the file and returns 0 if the rule allows; -EAGAIN if another newcomer is at it. The lock
 * settles that race: once emptied it is no cleanly ended trace. */
ZTRACE__SMALL int ztrace__replace_old_trace(ztrace__file *file) {
    int descriptor = ztrace__open_file(file, ZTRACE__OPEN_EXISTING);
    int error = descriptor < 0 ? descriptor : ztrace__os_lock_file(descriptor);
    if (!error) {
        error = ztrace__judge_file(descriptor) == ZTRACE__FINISHED_BEFORE
                    ? ztrace__os_truncate(descriptor, 0)
                    : -EEXIST;
        ztrace__os_unlock_file(descriptor);
        file->status.size = 0;
    }
    if (error)
        ztrace__close_file(file);
    return error;
}

ZTRACE__SMALL int ztrace__is_leftover(const char *path) {
    int descriptor = ztrace__os_open(path, ZTRACE__OPEN_READ);
    if (descriptor < 0)
        return 1;
    int verdict = ztrace__judge_file(descriptor);
    ztrace__os_close(descriptor);
    return verdict != ZTRACE__OF_THIS_RUN;
}

/* Creates the first of `name`-`word`N that is free, counting on from the file's last suffix.
 * Adding the pid keeps thousands of forked children from each trying every name. */
ZTRACE__COLD int ztrace__create_numbered(ztrace__file *file, const char *name, const char *word,
                                         char *scratch) {
    int result = -EEXIST;
    for (unsigned tries = 0; result == -EEXIST; tries++) {
        file->suffix += tries == 100 ? ztrace__process->pid : 0;
        ztrace__add_suffix(file->path, name, word, ++file->suffix);
        if (ztrace__live_beside(file->path, scratch) == ZTRACE__NO_LIVE)
            result = ztrace__open_file(file, ZTRACE__CREATE);
    }
    return result;
}

/* Leaves the file open and empty, and returns its descriptor or an error. `scratch` holds two
 * paths. */
ZTRACE__COLD int ztrace__create_trace(ztrace__file *file, const char *pattern, char *scratch) {
    char *wanted = scratch + ZTRACE__PATH_SIZE;
    int is_given = ztrace__expand_name(wanted, pattern),
        live = ztrace__live_beside(wanted, scratch);
    ztrace__file_status found;
    memcpy(file->path, wanted, strlen(wanted) + 1);
    int result = live == ZTRACE__NO_LIVE ? ztrace__open_file(file, ZTRACE__CREATE) : -EEXIST;
    if (result != -EEXIST)
        return result;
    int exists = ztrace__os_status(-1, wanted, &found) == 0;
    if (is_given && exists && found.is_stream)
        return ztrace__open_file(file, ZTRACE__OPEN_STREAM);
    if (is_given && exists && live == ZTRACE__NO_LIVE && found.is_regular &&
        (result = ztrace__replace_old_trace(file)) == 0)
        return ztrace__descriptor_of(file);
    int is_leftover =
        result != -EAGAIN && live != ZTRACE__LIVE_IN_USE && ztrace__is_leftover(wanted);
    file->suffix = 1;
    result = ztrace__create_numbered(file, wanted, "", scratch);
    if (result >= 0 && is_leftover)
        ztrace__report("the name is taken by an earlier file that must not be replaced; writing %s",
                       file->path, 0);
    return result;
}

#endif
