#include "tool/export/export.h"

#include "tool/export/drain.h"
#include "tool/export/gzip.h"

void export_flush(struct export *export) {
    if (export->gzip)
        gzip_wrap(export->gzip, &export->out);
    export->bytes += export->out.size;
    export->failed = !drain_take(export->drain, &export->out);
}

void export_run(struct export *export, void (*format)(struct export *export), FILE *file) {
    export->drain = drain_start(file);
    format(export);
    export_flush(export);
    buffer_free(&export->out);
    drain_finish(export->drain);
}
