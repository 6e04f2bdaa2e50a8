/* Stands in for a symbolizer, of which Debian has none for Windows. It names every address after
 * the size of the file that it was given. */
#include <stdio.h>

int main(int count, char **arguments) {
    FILE *binary = fopen(arguments[count - 1], "rb");
    if (!binary || fseek(binary, 0, SEEK_END) != 0)
        return 1;
    for (char line[64]; fgets(line, sizeof line, stdin);)
        printf("%sin_%ld_bytes\nC:\\work\\sub\\..\\app.c:7\n", line, ftell(binary));
    return 0;
}
