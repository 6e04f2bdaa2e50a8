/* How long it takes to name 100,000 distinct addresses of a binary.
 *
 * usage: symbols BINARY TITLE */
#include "tool/symbols/symbols.h"
#include "tool/base/os.h"
#include "tool/symbols/object_file.h"
#include "tool/symbols/symbolizer.h"

enum {
    ADDRESSES = 100000,
    TARGET_SECONDS = 10
};

/* Spread evenly over its functions. */
static size_t pick_addresses(const struct module *module, struct code_address *addresses) {
    struct extents extents;
    uint64_t total = 0, end = 0;
    size_t count = 0;
    object_file_extents(module->path, &extents);
    for (size_t i = 0; i < extents.sorted.count; i++)
        total += extents.sorted.items[i].size;
    uint64_t step = total / ADDRESSES ? total / ADDRESSES : 1;
    for (size_t i = 0; i < extents.sorted.count; i++) {
        struct extent function = extents.sorted.items[i];
        for (end = ZTRACE__MAX(end, function.start);
             end < function.start + function.size && count < ADDRESSES; end += step)
            addresses[count++] = (struct code_address){module, end};
    }
    array_free(&extents.sorted);
    return count;
}

int main(int argc, char **argv) {
    static struct code_address addresses[ADDRESSES];
    static struct object_file object;
    static struct module module;
    if (argc != 3 || !symbolizer_name())
        return fprintf(stderr, "usage: symbols BINARY TITLE, with a symbolizer installed\n"), 2;
    object_file_inspect(argv[1], "", &object);
    module = (struct module){argv[1], object.build_id, object.stamp.size, object.stamp.time};
    size_t count = pick_addresses(&module, addresses), with_lines = 0;
    int64_t start = os_now();
    symbols_resolve(addresses, count);
    double seconds = (double)(os_now() - start) * 1e-9;
    for (size_t i = 0; i < count; i++)
        with_lines += symbols_find(&module, addresses[i].address)->locations[0].file != NULL;
    bool met = count == ADDRESSES && with_lines > count * 9 / 10 && seconds < TARGET_SECONDS;
    printf("%zu addresses (%zu with a file), %s, %s: %.2f s, target %d s: %s\n", count, with_lines,
           symbolizer_name(), argv[2], seconds, TARGET_SECONDS, met ? "met" : "MISSED");
    return 0;
}
