#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "base/words.h"
#include "cases/axes.h"
#include "cases/options/options.h"
#include "cases/options/parse.h"

enum { HELP_COLUMN = 28, HELP_WIDTH = 100 };

/* Prints a flag and its help, which is wrapped in a column of its own. A newline in the help starts
 * a new line in that column. */
static void print_item(const char *term, const char *text) {
    int column = printf("  %s  ", term);
    while (*text) {
        const int length = (int)strcspn(text, " \n");
        if (column > HELP_COLUMN && column + length >= HELP_WIDTH) column = printf("\n") - 1;
        const int gap = column < HELP_COLUMN ? HELP_COLUMN - column : column > HELP_COLUMN;
        column += printf("%*s%.*s", gap, "", length, text);
        text += length;
        if (*text == '\n') column = printf("\n") - 1;
        if (*text) text++;
    }
    printf("\n");
}

static void print_option(const command *cmd, const option *row) {
    AUTO_FREE char *term = row->letter ? text_printf("-%c, ", row->letter) : NULL;
    text_append(&term, "--%s", row->name);
    if (row->kind != OPTION_SWITCH)
        text_append(&term, " %s", row->value_name ? row->value_name : "VALUE");

    request defaults = request_defaults;
    const void *field = option_field(cmd, row, &defaults);
    AUTO_FREE char *text = text_printf("%s", row->help);
    if (row->kind == OPTION_INTEGER && *(const int64_t *)field > 0)
        text_append(&text, " (default: %s)", show_count(*(const uint64_t *)field).text);
    if (row->kind == OPTION_NUMBER && *(const double *)field > 0)
        text_append(&text, " (default: %g)", *(const double *)field);
    if (row->kind == OPTION_TEXT && *(const char *const *)field)
        text_append(&text, " (default: %s)", *(const char *const *)field);
    if (row->kind == OPTION_TEXTS) text_append(&text, " (may be repeated)");
    print_item(term, text);
}

static char *axis_values(const command *cmd, axis which) {
    if (which == AXIS_IMPL && cmd->impls) return text_printf("%s", cmd->impls);
    if (which != AXIS_OP || !cmd->takes_op) return axis_allowed(which);
    const char *names[OP_COUNT + 1] = {0}, **next = names;
    for (bench_case c = {0}; c.op < OP_COUNT; c.op++)
        if (cmd->takes_op(&c)) *next++ = ops[c.op].name;
    return join_words(names);
}

static char *axis_default(const command *cmd, const entry_list *own_defaults, axis which) {
    if (cmd->leaves_open && cmd->leaves_open(which)) return text_printf("%s", cmd->open_default);
    FOR_EACH (e, own_defaults->items, own_defaults->count)
        if (e->key && axis_find(e->key) == which) return text_printf("%s", e->value);
    if (axes[which].default_text) return text_printf("%s", axes[which].default_text);
    return case_axis_label(&default_case, which);
}

static void print_axes(const command *cmd) {
    entry_list own_defaults = {0};
    problem why;
    if (cmd->axis_defaults) read_config(cmd->axis_defaults, cmd->name, &own_defaults, &why);
    printf("\nAxes:\n");
    for (axis which = 0; which < AXIS_FIRST_PARAM; which++) {
        if (cmd->hides && cmd->hides(which)) continue;
        AUTO_FREE char *term =
            text_printf("--%s %s", axes[which].name, cmd->single_values ? "VALUE" : "LIST");
        AUTO_FREE char *allowed = axis_values(cmd, which);
        AUTO_FREE char *usual = axis_default(cmd, &own_defaults, which);
        AUTO_FREE char *text =
            text_printf("%s (default: %s)\nValues: %s", axes[which].help, usual, allowed);
        print_item(term, text);
    }
    entry_list_free(&own_defaults);
    if (cmd->single_values) return;
    printf("\nA list is comma-separated. 1K..32M doubles from one end to the other, and 2..16+2 "
           "steps.\nK, M and G are powers of 1024. Elements can be given in bytes, as in "
           "4KiB..32MiB,\nand a shape can hold ranges, as in 1..64x8192.\n");
}

void print_command_help(const command *cmd) {
    const char *operands = cmd->operands ? cmd->operands : "";
    printf("Usage: qcoll %s [OPTION]...%s%s\n\n%s\n\nOptions:\n", cmd->name, *operands ? " " : "",
           operands, cmd->summary);
    for (size_t i = 0; option_at(cmd, i); i++)
        print_option(cmd, option_at(cmd, i));
    print_item("-h, --help", "Show this help");
    if (cmd->takes & TAKES_AXES) print_axes(cmd);
    if (cmd->takes & TAKES_CONFIG)
        printf("A config file has the same keys as the flags, a [global] section, and one section "
               "per sweep.\nFlags win.\n");
    if (!cmd->details || !*cmd->details) return;
    printf("\n%s%s", cmd->details, cmd->details[strlen(cmd->details) - 1] == '\n' ? "" : "\n");
}

void print_program_help(const program *all) {
    printf("Usage: qcoll COMMAND [OPTION]... [OPERAND]...\n\n"
           "Measure, compare and tune quantized collectives on CPUs\n\nCommands:\n");
    for (const command *const *cmd = all->commands; *cmd; cmd++)
        printf("  %-10s%s\n", (*cmd)->name, (*cmd)->summary);
    printf("\nOptions:\n");
    print_item("-h, --help", "Show this help; 'qcoll help COMMAND' shows a command's");
    print_item("--version", "Show the version");
    printf("\nEnvironment:\n");
    print_item("QCOLL_PROFILE", "The tuning profile, unless --profile names one");
    print_item("QCOLL_RESULTS", "The folder for results saved without -o");
    print_item("QCOLL_PYTHON", "The Python that draws reports");
    printf("\nExit status: 0 fine, 1 a finding (wrong result, regression, race, lost rank),\n"
           "2 bad usage or input, 130 interrupted.\n");
}
