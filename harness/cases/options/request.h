/* What the user asked for, from flags and a config file. */
#ifndef HARNESS_CASES_OPTIONS_REQUEST_H
#define HARNESS_CASES_OPTIONS_REQUEST_H

#include "base/words.h"
#include "cases/options/host_words.h"

typedef enum option_kind {
    OPTION_SWITCH,  /* the field is a bool */
    OPTION_TEXT,    /* the field is a const char * */
    OPTION_TEXTS,   /* the field is a text_list, and the flag may be repeated */
    OPTION_INTEGER, /* the field is an int64_t, and the value may end in K, M or G */
    OPTION_NUMBER,  /* the field is a double */
} option_kind;

/* Defines one option: its flag, its key in a config file, and its line of help. An array of options
 * ends with {0}. */
typedef struct option {
    const char *name;
    option_kind kind;
    size_t offset; /* the offset of the value's field in the command's settings */
    const char *value_name;
    const char *help;
    double min, max; /* a max of 0 sets no upper limit */
    char letter;
} option;

/* Bits for command.takes. Each adds a set of options that several commands share. */
enum {
    TAKES_AXES = 1,
    TAKES_CONFIG = 2, /* the first operand is a config file */
    TAKES_TIMING = 4, /* --repetitions, --min-time, --data, --oversubscribe, --fit-host */
    TAKES_OUTPUT = 8,
    TAKES_SEED = 16,
    TAKES_COMM = 32,     /* --profile, --timeout */
    TAKES_KERNELS = 64,  /* --param, --tolerance */
    TAKES_TENSORS = 128, /* --tensor, --rank-dim and so on; TAKES_TIMING also adds these */
    TAKES_WORKLOAD = 256,
    TAKES_BOUNDS = 512, /* --accuracy, --max-kl, --min-snr */
};

/* The values that one sweep gives to each axis. A sweep is one section of a config file, merged
 * with the [global] section and the flags. */
typedef struct sweep_spec sweep_spec;

typedef struct request {
    int argc;
    char **argv;
    text_list operands;
    const char *config_path;
    const char *config_text;
    sweep_spec **sweeps; /* one per config section; at least one if the command takes axes */
    size_t sweep_count;

    int64_t repetitions; /* how often each case is timed, or 0 to let the command choose */
    double min_time_seconds;
    text_list data;
    const char *tensor, *scales_tensor, *scales_per;
    int64_t rank_dim; /* the dimension along which a --data file stacks the ranks, or -1 if none */
    const char *workload;
    bool oversubscribe, fit_host;
    const char *output;
    int64_t seed;
    const char *profile;
    double timeout_seconds;
    text_list params; /* unused: the values of --param are stored in `sweeps` */
    int64_t tolerance_ulps;
    const char *accuracy;
    double max_kl, min_snr_db; /* limits on a format's KL divergence and SNR; NaN unless given */

    text_list owned; /* owns the strings that the fields above point to */
} request;

typedef struct command {
    const char *name;
    const char *operands; /* the operands as the usage line shows them: "OLD.json NEW.json" */
    const char *summary;
    const char *details; /* the text at the end of --help, with examples */
    unsigned takes;
    const option *options;
    void *settings; /* holds the defaults of `options`, and receives their values */
    /* The config text to use when the user gives no config file, no axis, and none of --data,
     * --param and --workload. */
    const char *default_config;
    /* The command's defaults for the axes, as config text. A config and flags override them. */
    const char *axis_defaults;
    int (*run)(request *asked);

    /* The remaining fields only change what --help lists. `run` must itself reject the ops,
     * implementations and axes that it does not support. */
    bool (*takes_op)(const bench_case *c); /* NULL if the command takes every op */
    const char *impls;                     /* the values of --impl to list, or NULL for all */
    bool (*hides)(axis which);
    /* Returns true for an axis that has no fixed default. The help then shows `open_default`, such
     * as "searched", as the default. */
    bool (*leaves_open)(axis which);
    const char *open_default;
    bool single_values; /* each axis takes one value, not a list */
} command;

/* The optional config key for the version of the file format. qcoll puts it in every config that it
 * writes. */
#define CONFIG_VERSION_KEY "qcoll-config"
enum { CONFIG_VERSION = 1 };

/* Returns the path from --profile or $QCOLL_PROFILE, or "" if there is none. */
const char *profile_in_use(const request *asked);

/* Checks an output path. Fails if it cannot be written, or is a file that the command reads: an
 * operand, the profile, or a file given to --data, --workload, --accuracy or --impl. */
bool check_output(const request *asked, const char *path, problem *why);

/* Checks that -o was given, and names a writable file that the command does not read. If -o is
 * missing, the message suggests the name `example`. */
bool check_named_output(const request *asked, const char *example, problem *why);

/* Returns whether the user set the axis, by a flag or in the config. */
bool request_has_axis(const request *asked, axis which);

bool request_has_impl(const request *asked, case_impl impl);

/* Returns the path of the first kernel file given to --impl, or NULL if there is none. */
const char *request_user_kernel(const request *asked);

/* Sets an axis in every sweep, as a flag would. */
bool request_set_axis(request *asked, axis which, const char *list, problem *why);

/* Returns the name of a sweep's config section, or "" if it has none. */
const char *sweep_title(const sweep_spec *sweep);

typedef struct case_list {
    bench_case *cases;
    size_t count;
} case_list;

/* Lists a case for every combination of the request's axis values. The cases have been through
 * case_normalize() and have no duplicates, but may be invalid. The caller frees list->cases. */
bool request_expand(const request *asked, host_view view, case_list *list, problem *why);

#endif
