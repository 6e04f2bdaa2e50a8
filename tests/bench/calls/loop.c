/* Times one call of the list that is linked in. usage: calls [LABEL ROUNDS]
 * Prints the caller's wall time for a round in ns, or nothing if the list has no such call.
 * With no arguments, lists the calls. */
#include "loop.h"

#include "../bench.h"

#include <pthread.h>
#include <string.h>

char texts[4096][48];
size_t text_sizes[4096];
uint32_t pixels[640 * 360];

static const struct call *calls[256];
static size_t call_count;

void add_call(const struct call *call) {
    calls[call_count++] = call;
}

void run_thread(void *(*body)(void *)) {
    pthread_t other;
    if (pthread_create(&other, NULL, body, NULL) == 0)
        pthread_join(other, NULL);
}

const char *fresh_text(void) {
    static char text[FRESH_SIZE + 1] = "GET /orders/0000000000000";
    for (char *digit = text + FRESH_SIZE - 1; ++*digit > '9'; digit--)
        *digit = '0';
    return text;
}

static void make_inputs(void) {
    static const char *const words[] = {"api",   "users",  "textures", "query", "shader",
                                        "level", "render", "v2",       "search"};
    for (long i = 0; i < 4096; i++) {
        int size = sprintf(texts[i], "/%04x", noise(i));
        for (long word = 0; word < 2 + i % 3 || size < 12; word++)
            size += sprintf(texts[i] + size, "/%s", words[noise(8 * i + word) % 9]);
        text_sizes[i] = (size_t)size;
    }
    for (long i = 0; i < 640 * 360; i++)
        pixels[i] = (uint32_t)(i % 640 / 3 | i / 640 / 2 << 8) ^ (noise(i) & 0x030303);
}

int main(int argc, char **argv) {
    for (size_t i = 0; i < call_count; i++) {
        const struct call *call = calls[i];
        if (argc < 3) {
            printf("%d %d %g %s\n", call->reads, call->rounds, call->target, call->label);
        } else if (strcmp(argv[1], call->label) == 0) {
            long rounds = strtol(argv[2], NULL, 10);
            make_inputs();
            call->loop(0, 1);
            double began = wall_seconds();
            call->loop(1, 1 + rounds);
            printf("%f\n", (wall_seconds() - began) * 1e9 / (double)(rounds ? rounds : 1));
        }
    }
    return 0;
}
