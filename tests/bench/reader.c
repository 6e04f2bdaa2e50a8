/* How long a trace of an extreme shape takes to open and to scan, and in how much memory.
 * usage: reader ZTRACE */
#include "bench.h"

#include "format/kinds.h"
#include "tool/write/writer.h"

#define TRACE "shape.ztrace"

struct shape {
    const char *name;
    uint32_t streams, chunks, zones, sites; /* chunks of a stream, and zones of a chunk */
};

static void write_sites(struct writer *writer, uint32_t count) {
    for (uint32_t id = 1; id <= count; id++) {
        char name[32];
        snprintf(name, sizeof name, "request number %u", id);
        writer_entry(writer, &(ztrace__entry){ZTRACE__SITE_ENTRY,
                                              {id, id},
                                              {ztrace__string(name), ztrace__string("serve"),
                                               ztrace__string("server.c")}});
    }
}

/* The streams run at once, and each chunk has a plot point. */
static void write_stream(struct writer *writer, const struct shape *shape, uint32_t id) {
    uint64_t ticks = 1000 + id, zone = id;
    writer_begin_stream(writer, &(ztrace__block_header){.stream = id, .tid = id});
    for (uint32_t chunk = 0; chunk < shape->chunks; chunk++) {
        for (uint32_t i = 0; i < shape->zones; i++) {
            writer_event(writer,
                         &(struct raw_event){ticks += 20, ZTRACE__ZONE,
                                             .site = (uint32_t)(1 + zone++ % shape->sites)});
            writer_event(writer, &(struct raw_event){.ticks = ticks += 30});
        }
        writer_event(writer, &(struct raw_event){ticks, ZTRACE__PLOT, 1, &zone, .count = 1});
        writer_flush(writer);
    }
}

static void write_shape(const struct shape *shape) {
    FILE *file = fopen(TRACE, "wb");
    if (!file)
        exit(1);
    struct writer *writer = writer_open(file);
    writer_entry(writer, &(ztrace__entry){ZTRACE__PROCESS_ENTRY,
                                          .numbers = {1, 0, 1000, 1000, 1000, ZTRACE__OS_CLOCK}});
    write_sites(writer, shape->sites);
    for (uint32_t id = 1; id <= shape->streams; id++)
        write_stream(writer, shape, id);
    writer_entry(writer, &(ztrace__entry){.tag = ZTRACE__END_ENTRY});
    writer_close(writer);
    fclose(file);
}

static void time_command(const char *tool, const char *label, const char *command) {
    struct measured run = measure(3, "exec '%s' %s " TRACE " > /dev/null", tool, command);
    print_figure(label, run.wall, "s");
    print_figure("    memory", run.memory, "MB");
}

int main(int argc, char **argv) {
    static const struct shape shapes[] = {{"30,000 chunks", 1, 30000, 100, 10},
                                          {"100,000 threads", 100000, 1, 10, 10},
                                          {"2,000 threads at once", 2000, 15, 100, 10},
                                          {"a million sites", 1, 40, 25000, 1000000}};
    if (argc != 2)
        return 2;
    for (size_t i = 0; i < ZTRACE__COUNT(shapes); i++) {
        write_shape(&shapes[i]);
        printf("%s\n", shapes[i].name);
        time_command(argv[1], "  open and verify", "info");
        time_command(argv[1], "  scan zones, then events", "dump --name none 2> /dev/null");
        time_command(argv[1], "  cut 1 us", "pack --from 1us --to 2us -o /dev/null 2> /dev/null");
    }
    return remove(TRACE) != 0;
}
