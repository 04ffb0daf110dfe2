/* `qcoll report` runs a Python package to draw the page. It tries several Python interpreters, and
 * uses the first that is recent enough and has matplotlib. */
#include "commands/report/report.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"

/* The package exits with this status if Python or matplotlib is too old, or matplotlib is missing.
 * It must match harness/commands/report/__main__.py. */
enum { EXIT_CANNOT_DRAW = 3 };

/* This script starts the package. Its syntax is simple enough for an old Python to reach the
 * version check. The package's folder replaces the current folder in sys.path, so that no stray
 * file is imported. */
static const char starter[] = "import runpy, sys\n"
                              "if sys.version_info < (3, 10): sys.exit(3)\n"
                              "sys.path[0] = sys.argv.pop(1)\n"
                              "runpy.run_module('report', run_name='__main__')\n";

static bool has_package(const char *folder) {
    AUTO_FREE char *entry = text_printf("%s/report/__main__.py", folder);
    return access(entry, R_OK) == 0;
}

/* Returns the folder that holds the package. The caller frees it. */
static char *find_package(problem *why) {
    /* The three places are for an installed program, a build inside the checkout, and a build
     * outside it. */
    const int source_length = (int)(sizeof __FILE__ - sizeof "harness/commands/report/report.c");
    AUTO_FREE char *in_source = text_printf("%.*sharness/commands", source_length, __FILE__);
    const char *places[] = {"../share/qcoll", "../harness/commands", in_source};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *folder = beside_program(places[i]);
        if (folder && has_package(folder)) return folder;
        free(folder);
    }
    problem_set(why, "the report's files are missing: there is no '%s/report' beside this program",
                places[0]);
    return NULL;
}

/* Runs the package in one Python, with the JSON in `feed` as its input. Returns EXIT_FINE if `page`
 * now holds the HTML, EXIT_CANNOT_DRAW if another Python should be tried, or else EXIT_USAGE. */
static int draw_with(const char *python, const char *folder, FILE *feed, FILE *page) {
    const char *argv[] = {python, "-B", "-c", starter, folder, NULL};
    rewind(feed);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(feed), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(page), STDOUT_FILENO);
    pid_t child;
    const int error = posix_spawnp(&child, python, &actions, NULL, (char **)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error) return EXIT_CANNOT_DRAW;

    int status = -1;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    const int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    if (code == EXIT_CANNOT_DRAW) return code;
    if (code == EXIT_FINE && lseek(fileno(page), 0, SEEK_END) > 0) return code;
    say("'%s' failed to draw the report", python);
    return EXIT_USAGE;
}

static int draw(const char *folder, FILE *feed, FILE *page) {
    const char *chosen = getenv("QCOLL_PYTHON");
    if (chosen && !*chosen) chosen = NULL;
    AUTO_FREE char *checkout = text_printf("%s/../../.venv/bin/python", folder);
    /* Debian's matplotlib is installed for /usr/bin/python3, which may not be the python3 on the
     * PATH if pyenv or conda is in use. */
    const char *usual[] = {checkout, "python3", "/usr/bin/python3"};
    int status = EXIT_CANNOT_DRAW;
    for (size_t i = 0; i < (chosen ? 1 : COUNT_OF(usual)) && status == EXIT_CANNOT_DRAW; i++)
        status = draw_with(chosen ? chosen : usual[i], folder, feed, page);
    if (status != EXIT_CANNOT_DRAW) return status;

    say("the report needs Python 3.10 or later with matplotlib 3.6 or later");
    if (chosen)
        say("QCOLL_PYTHON is '%s', which cannot draw the report. Run its `pip install matplotlib`",
            chosen);
    else
        say("install it with\n"
            "    sudo apt install python3-matplotlib\n"
            "or, without root,\n"
            "    python3 -m venv ~/.qcoll && ~/.qcoll/bin/pip install matplotlib\n"
            "    export QCOLL_PYTHON=~/.qcoll/bin/python");
    return EXIT_USAGE;
}

static void print_page(FILE *stream, const void *context) {
    FILE *page = (FILE *)context;
    rewind(page);
    char block[BUFSIZ];
    for (size_t bytes; (bytes = fread(block, 1, sizeof block, page)) > 0;)
        fwrite(block, 1, bytes, stream);
}

static bool check_files(const request *asked, const char *path, problem *why) {
    if (asked->operands.count == 0) return fail(why, "report needs a result file");
    if (!asked->output && isatty(STDOUT_FILENO))
        return fail(why, "say where the page goes: -o REPORT.html");
    return check_output(asked, path, why);
}

static FILE *scratch_file(problem *why) {
    FILE *file = fdopen(memfd_create("qcoll", MFD_CLOEXEC), "w+");
    if (!file) problem_set(why, "cannot make a temporary file: %s", strerror(errno));
    return file;
}

/* Writes the page for the result files that the command line names. */
static int draw_report(request *asked) {
    problem why;
    const char *path = asked->output ? asked->output : "-";
    AUTO_FREE char *folder = check_files(asked, path, &why) ? find_package(&why) : NULL;
    FILE *feed = folder ? scratch_file(&why) : NULL, *page = feed ? scratch_file(&why) : NULL;
    int status =
        page && report_feed_write(feed, asked, &why) ? draw(folder, feed, page) : refuse(&why);
    const output out = {path, print_page, .context = page};
    AUTO_FREE char *saved = status == EXIT_FINE ? output_save(&out, &why) : NULL;
    if (status == EXIT_FINE && !saved) status = refuse(&why);
    if (feed) fclose(feed);
    if (page) fclose(page);
    return status;
}

const command report_command = {
    .name = "report",
    .operands = "RESULT.json...",
    .summary = "Draw the best settings, whether to quantize, and the evidence, as one HTML file",
    .details = "Three or more results of one sweep and CPU model are a rack, whose slow hosts are\n"
               "named, or one host's history. Other files stand side by side, and a file of peers\n"
               "joins the sweeps of its machine. The page needs no network. Drawing needs Python\n"
               "with matplotlib; QCOLL_PYTHON names the interpreter.\n"
               "A format is advised only with --accuracy or --min-snr.\n"
               "\n"
               "Examples:\n"
               "  qcoll report result.json -o report.html\n"
               "  qcoll report result.json --accuracy accuracy.json -o report.html\n"
               "  qcoll report xeon.json graviton.json -o machines.html\n"
               "  qcoll report rack/*.json -o rack.html\n",
    .takes = TAKES_OUTPUT | TAKES_BOUNDS,
    .run = draw_report,
};
