/* Checks the other tensors in a file that holds an input, x. qcoll reads a value as its code times
 * its scale and nothing more, so it refuses a file in which another tensor would change the values.
 *
 * Checkpoints follow no common naming scheme. So this file guesses, from the words in a tensor's
 * name, what role the tensor has (such as zero points) and which tensor it belongs to. */
#include "data/rank_files.h"

#include <ctype.h>

#include "base/words.h"

/* ---- A tensor's role ---- */

typedef struct role {
    const char *const *words;
    /* Returns the value at `index` that would have no effect, such as 0 for zero points. */
    double (*neutral)(size_t index, size_t scale_columns);
    const char *fault;
} role;

static double zero(size_t index, size_t scale_columns) {
    (void)index, (void)scale_columns;
    return 0;
}

static double one(size_t index, size_t scale_columns) {
    (void)index, (void)scale_columns;
    return 1;
}

static double own_group(size_t index, size_t scale_columns) {
    const size_t group = index / scale_columns;
    return (double)group;
}

enum { ZERO_POINTS, FACTORS, GROUP_INDICES };
static const role roles[] = {
    [ZERO_POINTS] = {WORD_LIST("zero", "zeros", "zeroes", "qzero", "qzeros", "zeropoint",
                               "zeropoints", "zeropt", "zpt", "xzero", "wzero", "qz", "zp", "zps",
                               "azp", "offset", "offsets", "shift", "shifts", "min", "mins", "dmin",
                               "biases"),
                     zero, "holds zero points that are not all zero"},
    [FACTORS] = {WORD_LIST("scale", "scales", "scaling", "qscale", "qscales", "gscale", "wscale",
                           "wscales", "multiplier"),
                 one, "holds scales that are not all 1"},
    [GROUP_INDICES] = {WORD_LIST("idx", "gidx", "perm", "invperm"), own_group,
                       "gives the columns another order or other groups"},
};

/* Filler words, such as "point" in weight_zero_point. They are ignored when guessing which tensor a
 * name refers to. */
static const char *const *const qualifiers =
    WORD_LIST("point", "points", "inv", "global", "g", "group", "quant", "factor", "factors");

/* If x is a layer's weight, a name with one of these words, such as input_scale, refers to the
 * layer's activations and not to x. */
static const char *const *const activations =
    WORD_LIST("input", "in", "output", "out", "act", "activation", "k", "v", "kv");

/* A tensor with one of these words in its name holds each group's largest magnitude, not its scale.
 * The bitsandbytes library saves such tensors. */
static const char *const *const maxima = WORD_LIST("absmax", "amax", "scb");

/* Splits a name such as "w2_zeroPoint" into w, 2, zero and Point. The caller frees the list. */
static text_list split_words(const char *name) {
    text_list words = {0};
    for (const unsigned char *at = (const unsigned char *)name, *end; *at; at = end) {
        end = at + 1;
        if (!isalnum(*at)) continue;
        while (isdigit(*at) ? isdigit(*end) : islower(*end) || (isupper(*end) && isupper(end[-1])))
            end++;
        text_list_add(&words, "%.*s", (int)(end - at), (const char *)at);
    }
    return words;
}

static bool has_word(const char *name, const char *const *wanted) {
    text_list words = split_words(name);
    bool found = false;
    for (size_t i = 0; !found && i < words.count; i++)
        found = word_index(wanted, words.items[i]) >= 0;
    text_list_free(&words);
    return found;
}

/* Returns a name's last part: "weight" for "layers.0.weight". A number does not start a part, so
 * "x.0" is returned whole. The prefix before the last part names the tensor's module. */
static const char *leaf_of(const char *name) {
    const char *leaf = name;
    for (const char *at = name; *at; at++)
        if ((*at == '.' || *at == '/') && !isdigit((unsigned char)at[1])) leaf = at + 1;
    return leaf;
}

static const role *role_of(const char *name) {
    for (const role *r = roles; r < roles + COUNT_OF(roles); r++)
        if (has_word(name, r->words)) return r;
    return NULL;
}

/* Returns whether `t` has no effect in role `r`, as with zero points that are all 0. Group indices
 * that are all -1 have none either: the compressed-tensors library writes -1 when they are
 * unused. */
static bool changes_nothing(const stored_tensor *t, const role *r, size_t scale_columns) {
    bool neutral = true, unused = r == &roles[GROUP_INDICES];
    const size_t elements = shape_elements(&t->shape);
    for (size_t i = 0; (neutral || unused) && i < elements; i++) {
        const double value = stored_value(t, i);
        neutral &= value == r->neutral(i, scale_columns);
        unused &= value == -1;
    }
    return neutral || unused;
}

/* ---- A tensor's owner ---- */

typedef struct module {
    tensor_pair pair;
    /* Words that name a tensor other than x, kept as the keys of a JSON object. They come from the
     * names of the other tensors of codes in x's module, and of the tensors in its submodules. A
     * module is the tensors whose names share a prefix, such as "layers.0.". */
    json_object *other_words;
    /* Whether the module has codes besides x: a tensor of 8- or 4-bit elements that is not shaped
     * like x's scales. */
    bool has_other_codes;
} module;

/* Returns `name` without the module prefix of `member`, such as "layers.0.". Returns NULL if `name`
 * does not start with that prefix. */
static const char *name_beside(const stored_tensor *member, const char *name) {
    if (!member) return NULL;
    const size_t length = (size_t)(leaf_of(member->name) - member->name);
    return strncmp(name, member->name, length) ? NULL : name + length;
}

/* Returns the name of `t` without the module prefix of x or of its scales. Returns NULL if `t` is
 * x, is the scales, or is in another module. A name with no prefix is returned whole. */
static const char *name_in_module(tensor_pair pair, const stored_tensor *t) {
    if (t == pair.x || t == pair.scales) return NULL;
    const char *name = name_beside(pair.x, t->name);
    if (!name) name = name_beside(pair.scales, t->name);
    return name || leaf_of(t->name) != t->name ? name : t->name;
}

static module survey_module(const tensor_file *file, tensor_pair pair) {
    module m = {pair, json_object_new_object(), false};
    FOR_EACH (t, file->tensors, file->count) {
        const char *name = name_in_module(pair, t);
        if (!name || role_of(leaf_of(name))) continue;
        const bool is_codes = t->bytes <= shape_elements(&t->shape) && !has_dtype(t, "BOOL") &&
                              !(pair.scales && shape_equals(&t->shape, &pair.scales->shape));
        m.has_other_codes |= is_codes;
        if (!is_codes && leaf_of(name) == name) continue;
        text_list words = split_words(name);
        for (size_t i = 0; i < words.count; i++)
            json_object_object_add(m.other_words, words.items[i], NULL);
        text_list_free(&words);
    }
    return m;
}

static bool is_in_leaf(const stored_tensor *t, const char *word) {
    return t && has_word(leaf_of(t->name), WORD_LIST(word));
}

/* Returns whether `name` refers to some tensor other than x. For example, "b_scales" does if the
 * module has codes named "b". If `by_any_word` is set, one unknown word in `name` is enough. A word
 * is known if it is in `roles` or `qualifiers`, or in the name of x or of its scales. */
static bool is_of_another(const module *m, const char *name, bool by_any_word) {
    const stored_tensor *x = m->pair.x, *scales = m->pair.scales;
    const bool is_weight = strcasestr(leaf_of(x->name), "weight");
    text_list words = split_words(name);
    bool found = false;
    for (size_t i = 0; !found && i < words.count; i++) {
        const char *word = words.items[i];
        if (role_of(word) || word_index(qualifiers, word) >= 0 || is_in_leaf(x, word) ||
            is_in_leaf(scales, word))
            continue;
        found = by_any_word || json_object_object_get_ex(m->other_words, word, NULL) ||
                (is_weight && word_index(activations, word) >= 0);
    }
    text_list_free(&words);
    return found;
}

/* Returns "b" if `t` is named "a_b" and `owner` "a". Returns NULL for any other name. */
static const char *name_suffix(const stored_tensor *owner, const stored_tensor *t) {
    const size_t length = strlen(owner->name);
    return !strncmp(t->name, owner->name, length) && t->name[length] == '_' ? t->name + length + 1
                                                                            : NULL;
}

/* Returns the role that `t` has for x, such as its zero points, or NULL if `t` is unrelated to
 * x. */
static const role *role_for_pair(const module *m, const stored_tensor *t) {
    const stored_tensor *x = m->pair.x, *scales = m->pair.scales;
    const char *name = name_in_module(m->pair, t);
    if (!name) return NULL;
    const role *r = role_of(leaf_of(name));
    /* A name that extends the scales' name, as weight_scale_2 extends weight_scale, always belongs
     * to x. So does x's name followed by a word for scales, as in x_scale. */
    if (r && scales && name_suffix(scales, t)) return r;
    if (r == &roles[FACTORS] && name_suffix(x, t) && word_index(r->words, name_suffix(x, t)) >= 0)
        return r;
    /* If x holds floats, only a tensor of scales matters. Such a tensor would show that the floats
     * are really codes, saved in a wider type. */
    if (!scales && (r != &roles[FACTORS] || m->has_other_codes)) return NULL;
    /* `t` is probably unrelated to x if x has no scales, if `t` holds indices, or if `t` is outside
     * x's module. In those cases, one unknown word in its name is enough to ignore `t`, such as
     * "logit" in logit_scale or "topk" in topk_idx. */
    const bool is_unlikely = !scales || r == &roles[GROUP_INDICES] || !name_beside(x, t->name);
    if (r) return is_of_another(m, name, is_unlikely) ? NULL : r;

    /* If x is the only tensor of codes, a tensor shaped like its scales is taken for its zero
     * points, whatever the name. A scalar or a vector could as well be a bias or token ids, so it
     * must also have x's dtype, or be named z. */
    const bool is_telling =
        t->shape.dimensions == x->shape.dimensions && shape_elements(&t->shape) > 1;
    const bool is_like_scales = shape_equals(&t->shape, &scales->shape) &&
                                (is_telling || has_dtype(t, x->dtype) || same_word(name, "z"));
    return is_like_scales && !m->has_other_codes ? &roles[ZERO_POINTS] : NULL;
}

bool stands_alone(const tensor_file *file, tensor_pair pair, size_t scale_columns, problem *why) {
    if (pair.scales && has_word(leaf_of(pair.scales->name), maxima))
        return fail(why,
                    "'%.80s' holds largest magnitudes and not scales; divide them by the largest "
                    "code, which is 127 for int8",
                    pair.scales->name);
    const module m = survey_module(file, pair);
    bool alone = true;
    for (const stored_tensor *t = file->tensors; alone && t < file->tensors + file->count; t++) {
        const role *r = role_for_pair(&m, t);
        alone = !r || changes_nothing(t, r, scale_columns) ||
                fail(why,
                     "'%.80s' %s, which qcoll cannot apply to '%.80s'. Save the dequantized "
                     "values as floats or, if the two have nothing to do with each other, leave "
                     "it out of the file",
                     t->name, r->fault, pair.x->name);
    }
    json_object_put(m.other_words);
    return alone;
}
