/* Stands in for libFuzzer: runs a target on the files that are named. */
#include <stdio.h>

#include "fuzz.h"

int main(int argc, char **argv) {
    static uint8_t input[1 << 20];
    require(argc > 1);
    for (int i = 1; i < argc; i++) {
        puts(argv[i]);
        FILE *file = fopen(argv[i], "rbe");
        require(file);
        const size_t bytes = fread(input, 1, sizeof input, file);
        require(feof(file));
        fclose(file);
        LLVMFuzzerTestOneInput(input, bytes);
    }
    return 0;
}
