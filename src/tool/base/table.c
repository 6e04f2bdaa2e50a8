#include "tool/base/table.h"

#include "tool/base/os.h"
#include "tool/base/progress.h"
#include "tool/base/text.h"

#include <math.h>

enum {
    COLUMN_GAP = 2,
    NARROWEST_TEXT = 24,
    WIDEST_PADDING = 100 /* one huge name does not widen every row */
};

static bool use_color(void) {
    static int answer = -1;
    if (answer < 0) {
        const char *refusal = getenv("NO_COLOR");
        answer = !(refusal && *refusal) && os_terminal_width(stdout);
    }
    return answer;
}

static void add_styled(struct buffer *out, enum style style, const char *text, size_t size) {
    static const int codes[] = {0, 1, 2, 31, 32, 33};
    bool styled = style != STYLE_PLAIN && size && use_color();
    if (styled)
        buffer_printf(out, "\033[%dm", codes[style]);
    text_add_safe(out, text, size);
    if (styled)
        buffer_text(out, "\033[0m");
}

static void end_line(struct buffer *line) {
    while (line->size && line->data[line->size - 1] == ' ')
        line->size--;
    progress_clear();
    puts(buffer_string(line));
    buffer_free(line);
}

static void print_styled(enum style style, const char *format, va_list arguments) {
    struct buffer text = {0}, line = {0};
    buffer_vprintf(&text, format, arguments);
    add_styled(&line, style, text.data, text.size);
    end_line(&line);
    buffer_free(&text);
}

void print_line(enum style style, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_styled(style, format, arguments);
    va_end(arguments);
}

void print_heading(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(STYLE_PLAIN, "%s", "");
    print_styled(STYLE_BOLD, format, arguments);
    va_end(arguments);
}

struct table table_start(const char *titles) {
    struct table table = {0};
    for (const char *next = titles; next; next = strchr(next, '|')) {
        next += table.columns.count > 0;
        struct table_column column = {.right = *next == '>'};
        next += column.right;
        size_t size = strcspn(next, "|");
        column.optional = size && next[size - 1] == '?';
        array_push(&table.columns, column);
        if (titles[strspn(titles, "|>?")]) {
            table_cell(&table, "%.*s", (int)(size - column.optional), next);
            table_style(&table, STYLE_BOLD);
        }
    }
    return table;
}

void table_text(struct table *table, const char *text) {
    struct buffer safe = {0};
    text_add_safe(&safe, text, strlen(text));
    array_push(&table->cells, (struct table_cell){buffer_string(&safe), STYLE_PLAIN});
}

void table_cell(struct table *table, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    table_text(table, buffer_string(&text));
    buffer_free(&text);
}

void table_duration(struct table *table, int64_t ns) {
    table_text(table, show_duration(ns).text);
}

void table_count(struct table *table, uint64_t count) {
    table_text(table, show_count(count).text);
}

void table_size(struct table *table, uint64_t bytes) {
    table_text(table, show_size(bytes).text);
}

void table_percent(struct table *table, double part, double whole) {
    table_text(table, show_percent(part, whole).text);
}

void table_bar(struct table *table, double part, double whole, size_t width) {
    struct buffer bar = {0};
    if (part > 0 && whole > 0)
        buffer_repeat(&bar, "#", (size_t)ceil(fmin(part / whole, 1) * (double)width));
    table_text(table, buffer_string(&bar));
    buffer_free(&bar);
}

void table_style(struct table *table, enum style style) {
    array_last(&table->cells)->style = style;
}

static void measure_columns(struct table *table) {
    for (size_t i = 0; i < table->cells.count; i++) {
        struct table_column *column = &table->columns.items[i % table->columns.count];
        size_t width = text_width(table->cells.items[i].text);
        column->width = ZTRACE__MAX(column->width, ZTRACE__MIN(width, WIDEST_PADDING));
    }
}

/* The table's width with no text column wider than `text_limit`. */
static size_t width_with(const struct table *table, size_t text_limit) {
    size_t total = 0;
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct table_column *column = &table->columns.items[i];
        if (!column->hidden)
            total += (column->right ? column->width : ZTRACE__MIN(column->width, text_limit)) +
                     COLUMN_GAP;
    }
    return total - COLUMN_GAP;
}

static void fit_columns(struct table *table, size_t limit) {
    struct table_column *columns = table->columns.items;
    for (size_t i = table->columns.count; i-- > 0 && width_with(table, NARROWEST_TEXT) > limit;)
        columns[i].hidden = columns[i].optional;
    size_t text_limit = WIDEST_PADDING;
    while (text_limit > NARROWEST_TEXT && width_with(table, text_limit) > limit)
        text_limit--;
    for (size_t i = 0; i < table->columns.count; i++)
        if (!columns[i].right)
            columns[i].width = ZTRACE__MIN(columns[i].width, text_limit);
}

static void add_cell(struct buffer *line, const struct table_cell *cell,
                     const struct table_column *column, bool may_shorten) {
    size_t size = strlen(cell->text), width = text_width(cell->text);
    bool shortened = may_shorten && width > column->width;
    if (shortened)
        size = text_fit(cell->text, column->width - 3);
    size_t padding = width < column->width ? column->width - width : 0;
    buffer_repeat(line, " ", column->right ? padding : 0);
    add_styled(line, cell->style, cell->text, size);
    buffer_text(line, shortened ? "..." : "");
    buffer_repeat(line, " ", (column->right ? 0 : padding) + COLUMN_GAP);
}

void table_print(struct table *table) {
    size_t terminal_width = os_terminal_width(stdout), columns = table->columns.count;
    struct buffer line = {0};
    measure_columns(table);
    if (terminal_width)
        fit_columns(table, terminal_width);
    for (size_t i = 0; i < table->cells.count; i++) {
        if (!table->columns.items[i % columns].hidden)
            add_cell(&line, &table->cells.items[i], &table->columns.items[i % columns],
                     terminal_width > 0);
        free(table->cells.items[i].text);
        if ((i + 1) % columns == 0 || i + 1 == table->cells.count)
            end_line(&line);
    }
    array_free(&table->cells);
    array_free(&table->columns);
}
