/* Perfetto's protocol buffers. Each pass is a sequence of packets with a default track and a
 * running clock, so that a zone's begin is little more than a time step and an id. Times are
 * given as Perfetto's default clock, so it shows them unchanged. */
#include "format/options.h"
#include "tool/export/perfetto_fields.h"
#include "tool/export/perfetto_intern.h"
#include "tool/export/protobuf.h"
#include "tool/export/writer.h"

struct perfetto {
    struct writer writer;
    struct buffer *out;
    struct buffer packet;
    struct dictionary dictionary;
    int64_t origin, clock;
    uint32_t default_row;
    struct map cpu_times; /* sampled so far, by CPU */
};

static struct buffer *start_packet(struct perfetto *perfetto, unsigned flags) {
    perfetto->packet.size = 0;
    proto_number(&perfetto->packet, PACKET_SEQUENCE, perfetto->dictionary.sequence);
    proto_number(&perfetto->packet, PACKET_FLAGS, flags);
    return &perfetto->packet;
}

static struct buffer *start_packet_at(struct perfetto *perfetto, int64_t time) {
    struct buffer *packet = start_packet(perfetto, FLAG_NEEDS_STATE);
    if (time < perfetto->clock) {
        proto_number(packet, PACKET_CLOCK_ID, ABSOLUTE_CLOCK);
        proto_number(packet, PACKET_TIME, (uint64_t)time);
    } else {
        proto_number(packet, PACKET_TIME, (uint64_t)(time - perfetto->clock));
        perfetto->clock = time;
    }
    return packet;
}

static void finish_packet(struct perfetto *perfetto) {
    struct buffer *fresh = &perfetto->dictionary.fresh;
    if (fresh->size)
        proto_bytes(&perfetto->packet, PACKET_INTERNED, fresh->data, fresh->size);
    fresh->size = 0;
    proto_bytes(perfetto->out, TRACE_PACKET, perfetto->packet.data, perfetto->packet.size);
}

static void add_clock(struct buffer *packet, unsigned id, int64_t time) {
    size_t clock = proto_open(packet, CLOCKS_CLOCK);
    proto_number(packet, CLOCK_FIELD_ID, id);
    proto_number(packet, CLOCK_FIELD_TIME, (uint64_t)time);
    proto_number(packet, CLOCK_FIELD_INCREMENTAL, id == RUNNING_CLOCK);
    proto_close(packet, clock);
}

static void start_sequence(struct writer *writer, const struct row *row) {
    struct perfetto *perfetto = (struct perfetto *)writer;
    dictionary_restart(&perfetto->dictionary);
    perfetto->default_row = row ? row->id : 0;
    perfetto->clock = perfetto->origin;
    struct buffer *packet = start_packet(perfetto, FLAG_STATE_CLEARED);
    size_t defaults = proto_open(packet, PACKET_DEFAULTS);
    proto_number(packet, DEFAULTS_CLOCK_ID, RUNNING_CLOCK);
    if (row) {
        size_t event = proto_open(packet, DEFAULTS_EVENT);
        proto_number(packet, EVENT_TRACK, row->id);
        proto_close(packet, event);
    }
    proto_close(packet, defaults);
    size_t clocks = proto_open(packet, PACKET_CLOCKS);
    add_clock(packet, ABSOLUTE_CLOCK, perfetto->origin);
    add_clock(packet, RUNNING_CLOCK, perfetto->origin);
    proto_close(packet, clocks);
    finish_packet(perfetto);
}

static void describe_owner(struct buffer *packet, const struct row *row) {
    bool is_thread = row->kind == ROW_THREAD;
    size_t owner = proto_open(packet, is_thread ? DESCRIPTOR_THREAD : DESCRIPTOR_PROCESS);
    proto_number(packet, OWNER_PID, row->pid);
    if (is_thread)
        proto_number(packet, THREAD_TID, row->tid);
    proto_string(packet, is_thread ? THREAD_NAME : PROCESS_NAME, row->name);
    proto_close(packet, owner);
}

static void describe_counter(struct buffer *packet, uint64_t unit) {
    size_t counter = proto_open(packet, DESCRIPTOR_COUNTER);
    if (unit == ZTRACE_PERCENT)
        proto_string(packet, COUNTER_UNIT_NAME, "%");
    else if (unit)
        proto_number(packet, COUNTER_UNIT, unit == ZTRACE_BYTES ? UNIT_BYTES : UNIT_NANOSECONDS);
    proto_close(packet, counter);
}

static void add_row(struct writer *writer, const struct row *row) {
    struct perfetto *perfetto = (struct perfetto *)writer;
    struct buffer *packet = start_packet_at(perfetto, perfetto->origin);
    size_t track = proto_open(packet, PACKET_TRACK);
    proto_number(packet, DESCRIPTOR_UUID, row->id);
    if (row->kind == ROW_PROCESS || row->kind == ROW_THREAD) {
        describe_owner(packet, row);
    } else {
        proto_number(packet, DESCRIPTOR_PARENT, row->parent);
        proto_string(packet, DESCRIPTOR_NAME, row->name);
    }
    if (row->kind == ROW_COUNTER)
        describe_counter(packet, row->unit);
    proto_close(packet, track);
    finish_packet(perfetto);
}

static void add_argument(struct perfetto *perfetto, const struct argument *argument) {
    struct buffer *packet = &perfetto->packet;
    size_t annotation = proto_open(packet, EVENT_ARGUMENT);
    proto_number(packet, ANNOTATION_NAME_ID,
                 dictionary_text(&perfetto->dictionary, INTERNED_KEY, argument->key));
    if (argument->type == ARGUMENT_TEXT)
        proto_text(packet, ANNOTATION_TEXT, argument->text, (size_t)argument->bits);
    else if (argument->type == ARGUMENT_STACK)
        proto_number(packet, ANNOTATION_TEXT_ID,
                     dictionary_stack_text(&perfetto->dictionary, (uint32_t)argument->bits));
    else if (argument->type == ARGUMENT_DOUBLE)
        proto_fixed64(packet, ANNOTATION_DOUBLE, argument->bits);
    else
        proto_number(packet,
                     argument->type == ARGUMENT_FLAG     ? ANNOTATION_FLAG
                     : argument->type == ARGUMENT_SIGNED ? ANNOTATION_SIGNED
                                                         : ANNOTATION_UNSIGNED,
                     argument->bits);
    proto_close(packet, annotation);
}

static void add_identity(struct perfetto *perfetto, const struct mark *mark) {
    struct buffer *packet = &perfetto->packet;
    struct dictionary *dictionary = &perfetto->dictionary;
    struct interned_site site = {0};
    if (mark->site)
        site = *dictionary_site(dictionary, mark->site);
    if (mark->category)
        site.category = dictionary_text(dictionary, INTERNED_CATEGORY, mark->category);
    if (mark->name)
        proto_text(packet, EVENT_NAME, mark->name, mark->name_size);
    else if (mark->site)
        proto_number(packet, EVENT_NAME_ID, mark->site);
    if (site.category)
        proto_number(packet, EVENT_CATEGORY_ID, site.category);
    if (site.source)
        proto_number(packet, EVENT_SOURCE_ID, site.source);
}

static void add_counter_value(struct buffer *packet, struct argument value) {
    if (value.type == ARGUMENT_UNSIGNED && value.bits > INT64_MAX) {
        double real = (double)value.bits;
        memcpy(&value.bits, &real, sizeof real);
        value.type = ARGUMENT_DOUBLE;
    }
    proto_number(packet, EVENT_TYPE, TYPE_COUNTER);
    if (value.type == ARGUMENT_DOUBLE)
        proto_fixed64(packet, EVENT_DOUBLE, value.bits);
    else
        proto_number(packet, EVENT_INTEGER, value.bits);
}

/* The newer flow fields hang on a slice's begin or end, and take that time for the arrow's. */
static void add_flow(struct perfetto *perfetto, const struct mark *mark) {
    struct buffer *packet = &perfetto->packet;
    add_identity(perfetto, mark);
    size_t legacy = proto_open(packet, EVENT_LEGACY);
    proto_number(packet, LEGACY_PHASE, (uint64_t)mark_phase(mark));
    proto_number(packet, LEGACY_ID, mark->flow);
    proto_number(packet, LEGACY_BIND_TO_ENCLOSING, true);
    proto_close(packet, legacy);
}

static void add_slice_part(struct perfetto *perfetto, const struct mark *mark) {
    proto_number(&perfetto->packet, EVENT_TYPE,
                 mark->type == MARK_BEGIN ? TYPE_BEGIN
                 : mark->type == MARK_END ? TYPE_END
                                          : TYPE_INSTANT);
    if (mark->type != MARK_END)
        add_identity(perfetto, mark);
    for (size_t i = 0; i < mark->argument_count; i++)
        add_argument(perfetto, &mark->arguments[i]);
}

static ZTRACE__NOINLINE void add_any_mark(struct perfetto *perfetto, const struct row *row,
                                          const struct mark *mark) {
    struct buffer *packet = start_packet_at(perfetto, mark->time);
    size_t event = proto_open(packet, PACKET_EVENT);
    if (row->id != perfetto->default_row)
        proto_number(packet, EVENT_TRACK, row->id);
    if (mark->type == MARK_COUNTER)
        add_counter_value(packet, mark->arguments[0]);
    else if (mark->type >= MARK_FLOW_START)
        add_flow(perfetto, mark);
    else
        add_slice_part(perfetto, mark);
    proto_close(packet, event);
    finish_packet(perfetto);
}

/* The same bytes as add_any_mark, straight into the output. `site` is NULL for an end. Both
 * lengths fit in one byte. */
ZTRACE__INLINE void add_plain_mark(struct perfetto *perfetto, const struct row *row,
                                   const struct mark *mark, const struct interned_site *site) {
    char *packet = buffer_reserve(perfetto->out, 10 * PROTO_LONGEST_FIELD);
    char *at = packet = put_field(packet, TRACE_PACKET, PROTO_BYTES, 0);
    at = put_field(at, PACKET_SEQUENCE, PROTO_VARINT, perfetto->dictionary.sequence);
    at = put_field(at, PACKET_FLAGS, PROTO_VARINT, FLAG_NEEDS_STATE);
    at = put_field(at, PACKET_TIME, PROTO_VARINT, (uint64_t)(mark->time - perfetto->clock));
    char *event = put_field(at, PACKET_EVENT, PROTO_BYTES, 0);
    at = row->id == perfetto->default_row ? event
                                          : put_field(event, EVENT_TRACK, PROTO_VARINT, row->id);
    at = put_field(at, EVENT_TYPE, PROTO_VARINT, site ? TYPE_BEGIN : TYPE_END);
    if (site) {
        at = put_field(at, EVENT_NAME_ID, PROTO_VARINT, mark->site);
        if (site->category)
            at = put_field(at, EVENT_CATEGORY_ID, PROTO_VARINT, site->category);
        if (site->source)
            at = put_field(at, EVENT_SOURCE_ID, PROTO_VARINT, site->source);
    }
    event[-1] = (char)(at - event);
    packet[-1] = (char)(at - packet);
    perfetto->out->size = (size_t)(at - perfetto->out->data);
    perfetto->clock = mark->time;
}

static void add_mark(struct writer *writer, const struct row *row, const struct mark *mark) {
    struct perfetto *perfetto = (struct perfetto *)writer;
    const struct dictionary *known = &perfetto->dictionary;
    bool plain = mark->time >= perfetto->clock && !mark->argument_count;
    if (plain && mark->type == MARK_END)
        add_plain_mark(perfetto, row, mark, NULL);
    else if (plain && mark->type == MARK_BEGIN && !mark->name && mark->site < known->sites.count &&
             known->sites.items[mark->site].sequence == known->sequence)
        add_plain_mark(perfetto, row, mark, &known->sites.items[mark->site]);
    else
        add_any_mark(perfetto, row, mark);
}

static void add_sample(struct writer *writer, const struct row *thread, const struct event *event) {
    struct perfetto *perfetto = (struct perfetto *)writer;
    uint32_t cpu = (uint32_t)event_value(event, 1);
    uint64_t cpu_time = *map_at(&perfetto->cpu_times, cpu) += event_value(event, 0);
    struct buffer *packet = start_packet_at(perfetto, event->time);
    size_t sample = proto_open(packet, PACKET_SAMPLE);
    proto_number(packet, SAMPLE_CPU, cpu);
    proto_number(packet, SAMPLE_PID, thread->pid);
    proto_number(packet, SAMPLE_TID, thread->tid);
    proto_number(packet, SAMPLE_STACK, dictionary_stack(&perfetto->dictionary, event->stack));
    proto_number(packet, SAMPLE_CPU_TIME, cpu_time);
    proto_number(packet, SAMPLE_MODE, MODE_USER);
    proto_close(packet, sample);
    finish_packet(perfetto);
}

void export_perfetto(struct export *export) {
    int64_t origin = timeline_origin(export->trace);
    struct perfetto perfetto = {.writer = {add_row, add_mark, start_sequence, add_sample},
                                .out = &export->out,
                                .dictionary.trace = export->trace,
                                .origin = ZTRACE__MAX(origin, 0)};
    export->shift = perfetto.origin - origin; /* Perfetto drops negative times */
    start_sequence(&perfetto.writer, NULL);
    timeline_write(export, &perfetto.writer);
    buffer_free(&perfetto.packet);
    map_free(&perfetto.cpu_times);
    dictionary_free(&perfetto.dictionary);
}
