#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/signals.h"
#include "base/words.h"
#include "cases/options/parse.h"
#include "machine/machine.h"

extern const command sweep_command, show_command, compare_command, tune_command, run_command,
    report_command, check_command, topo_command, layout_command;

static const command *const commands[] = {
    &sweep_command,  &show_command,  &compare_command, &tune_command,   &run_command,
    &report_command, &check_command, &topo_command,    &layout_command, NULL,
};

const program qcoll_program = {commands, place_is_valid};

static const command *find_command(const char *name, problem *why) {
    const char *names[COUNT_OF(commands)] = {0};
    for (size_t i = 0; commands[i]; i++)
        names[i] = commands[i]->name;
    const int index = word_index(names, name);
    if (index < 0) unknown_word(why, "command", name, names);
    return index < 0 ? NULL : commands[index];
}

static bool is_help_flag(const char *word) {
    return !strcmp(word, "--help") || !strcmp(word, "-h");
}

static bool asks_for_help(int argc, char **argv) {
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (is_help_flag(argv[i])) return true;
    return false;
}

static int dispatch(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], "--version")) {
        printf("qcoll %s\n", QC_VERSION);
        return EXIT_FINE;
    }
    if (argc < 2) {
        say("name a command, such as 'qcoll sweep'; 'qcoll --help' lists them");
        return EXIT_USAGE;
    }
    const bool help_first = !strcmp(argv[1], "help") || is_help_flag(argv[1]);
    if (help_first && (argc == 2 || is_help_flag(argv[2]))) {
        print_program_help(&qcoll_program);
        return EXIT_FINE;
    }

    problem why;
    const command *cmd = find_command(argv[help_first ? 2 : 1], &why);
    if (!cmd) return refuse(&why);
    if (help_first || asks_for_help(argc, argv)) {
        print_command_help(cmd);
        return EXIT_FINE;
    }
    request asked;
    const bool parsed = request_parse(&qcoll_program, cmd, argc, argv, NULL, &asked, &why);
    const int status = parsed ? cmd->run(&asked) : refuse(&why);
    request_free(cmd, &asked);
    return status;
}

int main(int argc, char **argv) {
    survive_lost_output();
    const int status = dispatch(argc, argv);
    /* It is no error if the reader closed the pipe early, as `head` does. */
    if ((fflush(stdout) == 0 && !ferror(stdout)) || a_reader_has_gone()) return status;
    say("cannot write to standard output: %s", strerror(errno));
    return status == EXIT_FINE ? EXIT_USAGE : status;
}
