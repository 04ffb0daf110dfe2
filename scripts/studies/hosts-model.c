/* For hosts-model: what the report's model makes of a result from one host, on any network. For
 * each pair it prints the quantized row's name, the break-even, and both ways' seconds. */
#include <stdio.h>
#include <stdlib.h>

#include "report/network.h"

int main(int argc, char **argv) {
    result_file file = {0};
    problem why = {"usage: hosts-model RESULT.json HOSTS BITS_PER_SECOND"};
    if (argc != 4 || !result_file_read(argv[1], &file, &why)) return refuse(&why);
    const int hosts = (int)strtol(argv[2], NULL, 10);
    const double speed = strtod(argv[3], NULL);
    comparison found = compare_against_impl(&file, 1, impls[IMPL_UNQUANTIZED].name);
    for (size_t i = 0; i < found.pair_count; i++) {
        host_pair work;
        if (!host_pair_of(&found.pairs[i], &work)) continue;
        printf("%s %g %g %g\n", found.pairs[i].new->name, network_break_even(&work, hosts),
               network_seconds(&work.quantized, hosts, speed),
               network_seconds(&work.floats, hosts, speed));
    }
    comparison_free(&found);
    result_file_free(&file);
    return EXIT_FINE;
}
