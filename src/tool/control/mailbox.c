#include "tool/control/mailbox.h"

#include "format/live.h"
#include "tool/base/alloc.h"
#include "tool/base/message.h"
#include "tool/base/os.h"
#include "tool/read/os.h"

#include <errno.h>

#define PATIENCE_NS 5000000000LL
#define PLACE(field) (offsetof(ztrace__live_header, mailbox) + offsetof(ztrace__mailbox, field))

struct connection {
    const struct process *process;
    intptr_t reader;
    FILE *writer;
    ztrace__mailbox seen;
};

static void look(struct connection *connection, size_t size) {
    if (!os_read_at(connection->reader, PLACE(asked), &connection->seen, size))
        fatal("cannot read %s", connection->process->live_path);
}

static void put(struct connection *connection, size_t offset, const void *bytes, size_t size) {
    FILE *file = connection->writer;
    if (fseek(file, (long)offset, SEEK_SET) != 0 || fwrite(bytes, 1, size, file) != size ||
        fflush(file) != 0)
        fatal("cannot write %s: %s", connection->process->live_path, strerror(errno));
}

/* Returns false if the program has not even taken the command up in time. */
static bool await_answer(struct connection *connection) {
    const ztrace__mailbox *seen = &connection->seen;
    for (int64_t began = os_now();; os_sleep(2 * MILLISECOND)) {
        bool is_alive = os_writer_is_alive(connection->reader);
        look(connection, offsetof(ztrace__mailbox, text));
        if (seen->answered == seen->asked)
            return true;
        if (!is_alive)
            fatal("process %u ended before it answered", connection->process->pid);
        if (seen->taken != seen->asked && os_now() - began > PATIENCE_NS)
            return false;
    }
}

static char *exchange(struct connection *connection, const char *command) {
    ztrace__mailbox *seen = &connection->seen;
    uint32_t pid = connection->process->pid, size = (uint32_t)strlen(command);
    if (!await_answer(connection))
        fatal("process %u has not yet taken up an earlier command; it will at its next event", pid);
    uint32_t asked = seen->asked + 1;
    put(connection, PLACE(text), command, size);
    put(connection, PLACE(size), &size, sizeof size);
    put(connection, PLACE(asked), &asked, sizeof asked);
    if (!await_answer(connection))
        fatal("process %u is stopped or records nothing now; it will take up the command at its "
              "next event",
              pid);
    look(connection, sizeof *seen);
    char *reply = copy_bytes(seen->text, ZTRACE__MIN(seen->size, sizeof seen->text));
    if (seen->refused)
        fatal("process %u refused: %s", pid, reply);
    return reply;
}

char *mailbox_send(const struct process *process, const char *command) {
    struct connection connection = {.process = process};
    if (strlen(command) > ZTRACE__MAX_TEXT)
        fatal("the command is longer than %d bytes", ZTRACE__MAX_TEXT);
    if (!(connection.writer = os_open_to_update(process->live_path)) ||
        (connection.reader = os_open_to_read(process->live_path)) == OS_NO_FILE)
        fatal("cannot open %s: %s", process->live_path, strerror(errno));
    intptr_t turn = os_take_turn(process->path);
    char *reply = exchange(&connection, command);
    os_close_file(turn);
    os_close_file(connection.reader);
    fclose(connection.writer);
    return reply;
}
