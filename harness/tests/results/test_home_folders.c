/* A result names no home folder, and the paths in one's own come back for a replay. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#undef fail /* cmocka's; base.h has its own */

#include "base/words.h"
#include "platform/random.h"
#include "results/home_folders.h"

static void names_go_and_the_rest_stays(void **state) {
    (void)state;
    static const char *const examples[][2] = {
        {"/nfs/ada", "~"},
        {"--data=/nfs/ada/a.npy,/nfs/ada/b.npy", "--data=~/a.npy,~/b.npy"},
        {"cannot load '/nfs/ada/k.so': no", "cannot load '~/k.so': no"},
        {"-o/nfs/ada/r.json", "-o/nfs/$USER/r.json"},
        {"/scratch/ada/x ../ada ada/x", "/scratch/$USER/x ../$USER $USER/x"},
        {"/home/bob/x,/home//eve.k/y,/var/home/joe", "/home/.../x,/home//.../y,/var/home/..."},
        {"/home/./bob/x", "/home/./.../x"},
        {"/mnt/c/Users/Bob O'Neil/x", "/mnt/c/Users/.../x"},
        {"/nfs/adam/x", "/nfs/adam/x"},
        {"ada is a word", "ada is a word"},
        {"/home/rank0.npy", "/home/rank0.npy"},
        {"/homework/x", "/homework/x"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        AUTO_FREE char *hidden = hide_home_folders(examples[i][0]);
        assert_string_equal(hidden, examples[i][1]);
    }
}

static void own_paths_come_back(void **state) {
    (void)state;
    static const char *const pieces[] = {"/nfs/ada", "/ada", "/nfs", "/x.npy", "/", ",", " ", "="};
    uint64_t random = 1;
    for (int trial = 0; trial < 2000; trial++) {
        AUTO_FREE char *text = NULL;
        for (int i = 0; i < 8; i++)
            text_append(&text, "%s", pieces[qc_random_below(&random, COUNT_OF(pieces))]);
        AUTO_FREE char *hidden = hide_home_folders(text);
        AUTO_FREE char *restored = restore_home_folder(hidden);
        assert_null(strstr(hidden, "ada"));
        assert_string_equal(restored, text);
    }
}

int main(void) {
    setenv("HOME", "/nfs/ada/", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_go_and_the_rest_stays),
        cmocka_unit_test(own_paths_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
