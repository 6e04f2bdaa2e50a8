/* Runs a script in Duktape and prints its result. A second argument becomes the global ROWS. */
#include <duktape.h>

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    static char source[1 << 16];
    FILE *file = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (!file) {
        fprintf(stderr, "usage: %s SCRIPT [ROWS]\n", argv[0]);
        return 2;
    }
    size_t size = fread(source, 1, sizeof source, file);
    fclose(file);

    duk_context *context = duk_create_heap_default();
    duk_push_int(context, argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0);
    duk_put_global_string(context, "ROWS");
    int failed = duk_peval_lstring(context, source, size) != 0;
    puts(duk_safe_to_string(context, -1));
    duk_destroy_heap(context);
    return failed;
}
