/* What the user asked for, from flags and a config file. */
#ifndef HARNESS_CASES_OPTIONS_REQUEST_H
#define HARNESS_CASES_OPTIONS_REQUEST_H

#include "base/words.h"
#include "cases/case.h"

typedef enum option_kind {
    OPTION_SWITCH,  /* bool */
    OPTION_TEXT,    /* const char * */
    OPTION_TEXTS,   /* text_list; the flag may be repeated */
    OPTION_INTEGER, /* int64_t; takes K, M and G */
    OPTION_NUMBER,  /* double */
} option_kind;

/* One row serves as flag, config key and help. A table ends with a zero row. */
typedef struct option {
    const char *name;
    option_kind kind;
    size_t offset; /* in the settings */
    const char *value_name;
    const char *help;
    double min, max; /* a max of 0 sets no upper limit */
    char letter;
} option;

/* Groups of options that several commands share. */
enum {
    TAKES_AXES = 1,
    TAKES_CONFIG = 2, /* the first operand */
    TAKES_TIMING = 4, /* --repetitions, --min-time, --data, --oversubscribe */
    TAKES_OUTPUT = 8,
    TAKES_SEED = 16,
    TAKES_COMM = 32,     /* --profile, --timeout */
    TAKES_KERNELS = 64,  /* --param, --tolerance */
    TAKES_TENSORS = 128, /* --tensor, --rank-dim and the like; TAKES_TIMING has them too */
    TAKES_WORKLOAD = 256,
    TAKES_BOUNDS = 512, /* --accuracy, --max-kl, --min-snr */
};

/* The axis lists of one config section, with the global ones and the flags merged in. */
typedef struct sweep_spec sweep_spec;

/* The cores of one NUMA node, of one socket and of the machine, without SMT siblings. */
typedef struct core_counts {
    int node, socket, machine;
} core_counts;

typedef struct request {
    int argc;
    char **argv;
    text_list operands;
    const char *config_path;
    const char *config_text;
    sweep_spec **sweeps; /* at least one if the command takes axes */
    size_t sweep_count;

    int64_t repetitions; /* 0 leaves it to the command */
    double min_time_seconds;
    text_list data;
    const char *tensor, *scales_tensor, *scales_per;
    int64_t rank_dim; /* negative unless given */
    const char *workload;
    bool oversubscribe;
    const char *output;
    int64_t seed;
    bool seed_given;
    const char *profile;
    double timeout_seconds;
    text_list params; /* stays empty: they become axis lists */
    int64_t tolerance_ulps;
    const char *accuracy;
    double max_kl, min_snr_db; /* NaN unless given */

    core_counts cores; /* for `--workers 1..all` to stop at; set by who knows the machine */

    text_list owned; /* the texts above that the request frees */
} request;

typedef struct command {
    const char *name;
    const char *operands; /* for the usage line */
    const char *summary;
    const char *details; /* for --help, with examples */
    unsigned takes;
    const option *options;
    void *settings; /* holds the defaults of `options`, and receives their values */
    /* Config text that applies when no file and no axis is given. */
    const char *default_config;
    /* Config text under everything else: this command's own defaults for the axes. */
    const char *axis_defaults;
    int (*run)(request *asked);

    /* These change the help only: `run` refuses what it cannot use. */
    const char *ops, *impls; /* if it takes only some */
    bool (*hides)(axis which);
    bool (*leaves_open)(axis which); /* without a fixed default */
    const char *open_default;
    bool single_values; /* it takes no lists */
} command;

/* A config may give its format version under this key. One that qcoll writes does. */
#define CONFIG_VERSION_KEY "qcoll-config"
enum { CONFIG_VERSION = 1 };

/* The path from --profile or $QCOLL_PROFILE; "" if there is none. */
const char *profile_in_use(const request *asked);

/* For -o. Fails if `path` cannot be written, or is a file that the command reads: an operand,
 * --data, --workload, --accuracy, a kernel or the profile. */
bool check_output(const request *asked, const char *path, problem *why);

/* The same for a command that must be given -o. `example` is a name to suggest. */
bool check_named_output(const request *asked, const char *example, problem *why);

/* Whether a flag or the config sets the axis. */
bool request_has_axis(const request *asked, axis which);

bool request_has_impl(const request *asked, case_impl impl);

/* The path of the first kernel of the user's that it names, or NULL. */
const char *request_user_kernel(const request *asked);

/* Sets an axis in every sweep, as a flag would. */
bool request_set_axis(request *asked, axis which, const char *list, problem *why);

/* The name of a sweep's config section; "" if it has none. */
const char *sweep_title(const sweep_spec *sweep);

typedef struct case_list {
    bench_case *cases;
    size_t count;
} case_list;

/* How many workers each rank of a case can have, for `--workers all`. NULL stands for one. */
typedef int all_workers_fn(void *context, const bench_case *c);

/* All combinations, normalized and without repeats. Those that are not valid are still there. The
 * caller frees list->cases. */
bool request_expand(const request *asked, all_workers_fn *all_workers, void *context,
                    case_list *list, problem *why);

#endif
