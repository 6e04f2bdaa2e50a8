/* Text for people, on stdout: everything is made safe for the terminal, and colour is used only
 * on one (and not if NO_COLOR is set). */
#ifndef TOOL_BASE_TABLE_H
#define TOOL_BASE_TABLE_H

#include "tool/base/alloc.h"
#include "tool/base/buffer.h"
#include "tool/base/units.h"

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_RED,
    STYLE_GREEN,
    STYLE_YELLOW
};

/* One line; the newline is added. */
void print_line(enum style style, const char *format, ...) ZTRACE__PRINTF(2, 3);

/* An empty line, then a bold one. */
void print_heading(const char *format, ...) ZTRACE__PRINTF(1, 2);

struct table {
    ARRAY(struct table_column {
        size_t width;
        bool right, optional, hidden;
    })
    columns;
    ARRAY(struct table_cell {
        char *text;
        enum style style;
    })
    cells;
};

/* Titles are parted by |, and > before one aligns its column right: "Zone|>Count". A ? after one
 * lets a narrow terminal leave the column out. If all are empty there is no title row. Cells are
 * then added row by row. */
struct table table_start(const char *titles);
void table_cell(struct table *table, const char *format, ...) ZTRACE__PRINTF(2, 3);
void table_text(struct table *table, const char *text);
void table_duration(struct table *table, int64_t ns);
void table_count(struct table *table, uint64_t count);
void table_size(struct table *table, uint64_t bytes);
void table_percent(struct table *table, double part, double whole);

/* A bar of up to `width` columns. */
void table_bar(struct table *table, double part, double whole, size_t width);

/* Styles the cell added last. */
void table_style(struct table *table, enum style style);

/* Prints and frees it. On a terminal, wide text columns are shortened to fit. */
void table_print(struct table *table);

#endif
