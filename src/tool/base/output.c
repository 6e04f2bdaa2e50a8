#include "tool/base/output.h"

#include "tool/base/alloc.h"
#include "tool/base/buffer.h"
#include "tool/base/message.h"
#include "tool/base/os.h"

#include <errno.h>

static _Noreturn void cannot_write(const char *path) {
    fatal("cannot write %s: %s", path, strerror(errno ? errno : EIO));
}

struct output output_open(const char *path, const char *const *inputs, size_t input_count) {
    if (strcmp(path, "-") == 0) {
        os_set_binary(stdout);
        return (struct output){.file = stdout, .path = copy_text("the output")};
    }
    for (size_t i = 0; i < input_count; i++)
        if (os_same_file(path, inputs[i]))
            fatal("%s is an input, and is never replaced: choose another output name", path);
    struct output output = {0};
    enum file_type type = os_file_type(path);
    if (type == FILE_FOLDER || type == FILE_SPECIAL) {
        output.path = copy_text(path);
        output.file = fopen(path, "wb");
    } else {
        output.path = os_real_path(path);
        output.file = os_create_beside(output.path, &output.temporary);
    }
    if (!output.file)
        cannot_write(path);
    os_remove_at_exit(output.temporary);
    return output;
}

static void release(struct output *output) {
    os_remove_at_exit(NULL);
    free(output->path);
    free(output->temporary);
    *output = (struct output){0};
}

void output_finish(struct output *output) {
    if (fflush(output->file) != 0 || ferror(output->file))
        cannot_write(output->path);
    if (output->file != stdout && fclose(output->file) != 0)
        cannot_write(output->path);
    if (output->temporary && !os_replace(output->temporary, output->path))
        cannot_write(output->path);
    release(output);
}

void output_discard(struct output *output) {
    if (output->file != stdout)
        fclose(output->file);
    if (output->temporary)
        remove(output->temporary);
    release(output);
}
