/* Starts ztrace view and asks it questions. The harness ends it with the test. */
#ifndef TESTS_SUPPORT_VIEW_CLIENT_H
#define TESTS_SUPPORT_VIEW_CLIENT_H

struct viewer {
    unsigned port;
    char secret[33];
};

struct viewer start_viewer(const char *environment, const char *arguments);

/* Writes t.ztrace: zones that wander up to 40 deep, in bursts and lulls. */
void write_calls(int count);

/* Views t.ztrace, which is a few calls unless it is there already. */
struct viewer view_calls(const char *options);

int connect_to(struct viewer viewer);

/* The whole response; any bytes after its JSON are as good as cut off at their first NUL. */
char *exchange(struct viewer viewer, const char *request);
char *get_from(struct viewer viewer, const char *host, const char *path);
char *get(struct viewer viewer, const char *name);

/* Waits until the index is finished. */
char *settled_info(struct viewer viewer);

#endif
