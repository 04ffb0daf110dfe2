#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/words.h"
#include "cases/options/options.h"

void entry_list_add(entry_list *list, const char *key, const char *value, const char *place) {
    APPEND(list->items, list->count) = (entry){key ? text_printf("%s", key) : NULL,
                                               text_printf("%s", value), text_printf("%s", place)};
}

bool entry_list_has(const entry_list *entries, const char *key) {
    for (size_t i = 0; i < entries->count; i++)
        if (entries->items[i].key && same_word(entries->items[i].key, key)) return true;
    return false;
}

void entry_list_free(entry_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].key);
        free(list->items[i].value);
        free(list->items[i].place);
    }
    free(list->items);
    *list = (entry_list){0};
}

static bool is_flag(const char *word) {
    return word[0] == '-' && (word[1] == '-' || isalpha((unsigned char)word[1]));
}

/* Parses a flag of the form "--name", "--name=value", "-x" or "-xvalue". Returns the full name of
 * its option or axis, or NULL if unknown. Sets *value to the attached value, or to NULL. */
static const char *split_flag(const command *cmd, const char *word, const char **value,
                              problem *why) {
    const bool is_long = word[1] == '-';
    const size_t length = is_long ? strcspn(word, "=") : 2;
    *value = word[length] ? word + length + (word[length] == '=') : NULL;

    AUTO_FREE char *typed = text_printf("%.*s", (int)length, word);
    const char *key = is_long ? key_find(cmd, typed + 2) : key_of_letter(cmd, word[1]);
    if (!key) unknown_key(why, cmd, "--", is_long ? typed : word);
    return key;
}

/* Returns whether an argument is one more file for the --data just before it, as when a shell
 * expands `--data rank*.npy`. Formats that qcoll cannot read, such as .pt, count too, so that the
 * user is later told how to convert them. */
static bool continues_data(const entry_list *flags, const char *word) {
    static const char *const suffixes[] = {".safetensors", ".npy", ".npz", ".pt", ".pth", NULL};
    const char *suffix = strrchr(word, '.');
    return flags->count && !strcmp(flags->items[flags->count - 1].key, "data") && suffix &&
           word_index(suffixes, suffix) >= 0;
}

bool read_flags(const command *cmd, int argc, char *const *argv, entry_list *flags,
                text_list *operands, problem *why) {
    bool only_operands = false, all_known = true;
    for (int i = 2; i < argc; i++) {
        const char *word = argv[i], *value;
        if (only_operands || !is_flag(word)) {
            if (continues_data(flags, word))
                entry_list_add(flags, "data", word, "--data");
            else
                text_list_add(operands, "%s", word);
            continue;
        }
        only_operands = !strcmp(word, "--");
        if (only_operands) continue;

        const char *key = split_flag(cmd, word, &value, all_known ? why : &(problem){0});
        all_known &= key != NULL;
        if (!key) continue;
        const option *row = option_find(cmd, key);
        if (!value && row && row->kind == OPTION_SWITCH) value = "on";
        if (!value && i + 1 < argc && strncmp(argv[i + 1], "--", 2) != 0) value = argv[++i];
        if (!value && row) return all_known && fail(why, "--%s: no value given", key);

        AUTO_FREE char *place = text_printf("--%s", key);
        entry_list_add(flags, key, value ? value : "", place);
    }
    return all_known;
}
