#include "results/home_folders.h"

#include <ctype.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/base.h"
#include "base/quoting.h"

#define HOME_MARK "~"
#define NAME_MARK "$USER"
#define HIDDEN_MARK "..."

/* The current user's home folder. Paths have no final slash. An unknown field is an empty
 * string. */
typedef struct own_home {
    char *path, *real_path;
    const char *name;
    /* The last part of the home folder in the user database. `name` is the last part of `path`,
     * which comes from $HOME, so the two can differ. */
    const char *account_name;
} own_home;

static char *without_last_slashes(const char *path) {
    size_t length = path && *path == '/' ? strlen(path) : 0;
    while (length && path[length - 1] == '/')
        length--;
    return text_printf("%.*s", (int)length, length ? path : "");
}

/* Returns the last part of a home folder's path, which is usually the user's name. Returns "" for a
 * top-level folder such as /root, whose name identifies no person. */
static const char *personal_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash && slash != path ? slash + 1 : "";
}

/* The result is cached, since hide_home_folders() may run once for each row of a result file. */
static const own_home *find_own_home(void) {
    static own_home home;
    static char *account_path;
    if (home.path) return &home;
    const struct passwd *account = getpwuid(getuid());
    account_path = without_last_slashes(account ? account->pw_dir : NULL);
    const char *given = getenv("HOME");
    home.path = without_last_slashes(given && *given ? given : account_path);
    AUTO_FREE char *real_path = realpath(home.path, NULL);
    home.real_path = without_last_slashes(real_path);
    home.name = personal_name(home.path);
    home.account_name = personal_name(account_path);
    return &home;
}

static bool is_in_name(char letter) {
    return isalnum((unsigned char)letter) || (unsigned char)letter > 127 ||
           (letter && strchr("._-+@", letter));
}

/* Returns the length of `word` if it stands at `at` as a whole word, and otherwise 0. */
static size_t whole_word(const char *text, const char *at, const char *word) {
    const size_t length = strlen(word);
    const bool starts = at == text || !is_in_name(at[-1]);
    return starts && !strncmp(at, word, length) && !is_in_name(at[length]) ? length : 0;
}

static size_t path_start(const char *text, const char *at, const char *start) {
    return at == text || at[-1] != '/' ? whole_word(text, at, start) : 0;
}

static size_t path_part(const char *text, const char *at, const char *name) {
    const size_t length = whole_word(text, at, name);
    return (at > text && at[-1] == '/') || at[length] == '/' ? length : 0;
}

/* Returns the length of the user name at `at` if it follows /home/ or /Users/, and otherwise 0. A
 * name may hold spaces, as in /mnt/c/Users/Ada King. A last part with a dot, as in /home/a.npy, is
 * taken for a file and not a user. */
static size_t anyones_name(const char *text, const char *at) {
    static const char *const parents[] = {"/home", "/users", "/Users"};
    const char *end = at;
    while (end > text && (end[-1] == '/' || (end > text + 1 && !strncmp(end - 2, "/./", 3))))
        end--;
    for (size_t i = 0; end < at && i < COUNT_OF(parents); i++) {
        const size_t bytes = strlen(parents[i]);
        if ((size_t)(end - text) < bytes || strncmp(end - bytes, parents[i], bytes) != 0) continue;
        const size_t length = strcspn(at, "/,:\"\n");
        return at[length] == '/' || !memchr(at, '.', length) ? length : 0;
    }
    return 0;
}

/* Returns how many bytes at `at` are to be replaced, and sets the text that replaces them. */
typedef size_t replace_fn(const char *text, const char *at, const char **with);

static size_t hide(const char *text, const char *at, const char **with) {
    const own_home *home = find_own_home();
    size_t length;
    *with = HOME_MARK;
    if ((length = path_start(text, at, home->path))) return length;
    if ((length = path_start(text, at, home->real_path))) return length;
    *with = NAME_MARK;
    if ((length = path_part(text, at, home->name))) return length;
    *with = HIDDEN_MARK;
    if ((length = path_part(text, at, home->account_name))) return length;
    return *at == '/' || *at == '.' ? 0 : anyones_name(text, at);
}

static size_t restore(const char *text, const char *at, const char **with) {
    const own_home *home = find_own_home();
    const bool is_home = *at == *HOME_MARK;
    *with = is_home ? home->path : home->name;
    if (!**with) return 0;
    return is_home ? path_start(text, at, HOME_MARK) : path_part(text, at, NAME_MARK);
}

static char *replaced(const char *text, replace_fn *replace) {
    char *result = NULL;
    size_t bytes = 0;
    for (const char *at = text; *at;) {
        const char *with;
        const size_t length = replace(text, at, &with);
        if (!length) APPEND(result, bytes) = *at++;
        for (at += length; length && *with; with++)
            APPEND(result, bytes) = *with;
    }
    APPEND(result, bytes) = '\0';
    return result;
}

char *hide_home_folders(const char *text) {
    return replaced(text, hide);
}

char *restore_home_folder(const char *text) {
    return replaced(text, restore);
}

char *hidden_path_for_shell(const char *path) {
    char *word = allocate(1, 1);
    for (const char *at = path; *at;) {
        /* Leave ~, $USER and slashes unquoted. A shell expands nothing inside single quotes, and
         * expands ~ only if the slash after it is unquoted. */
        size_t bare = *at == '/' ? 1 : path_part(path, at, NAME_MARK);
        if (at == path && !strncmp(at, HOME_MARK "/", 2)) bare = 1;
        const size_t length = bare ? bare : 1 + strcspn(at + 1, "/$");
        AUTO_FREE char *piece = text_printf("%.*s", (int)length, at);
        AUTO_FREE char *quoted = quoted_for_shell(piece);
        text_append(&word, "%s", bare ? piece : quoted);
        at += length;
    }
    return word;
}
