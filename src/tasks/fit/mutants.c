/* The change in log density from an alignment's first sequence to mutants of it, such as H24A. */
#include "tasks/fit/aligned.h"

#include <math.h>
#include <nce/nce.h>
#include <stdlib.h>
#include <string.h>

#define BETWEEN ":,;+/ \t"

enum { BATCH = 4096, MOST_DIGITS = 15 };

typedef struct scoring {
    nce_context *context;
    const char *name;
    nce_density density;
    nce_columns columns;
    nce_target target;
    size_t first, count; /* the numbers that a mutant may name */
    char *letters;       /* the capital or the gap at each */
    size_t *modelled;    /* the model's column for each, or SIZE_MAX */
    size_t *last_rows;   /* 1 + the last row that changed each */
    nce_source rows;     /* a batch, and then the first sequence itself */
    size_t unscored, first_unscored;
} scoring;

static char capital(char letter)
{
    return (char)(nce_is_left_out(letter) ? letter - 'a' + 'A' : letter);
}

static bool is_letter(char letter)
{
    return capital(letter) >= 'A' && capital(letter) <= 'Z';
}

static size_t code_of(const scoring *self, char letter)
{
    return nce_find_letter(self->columns.alphabet, (char[]){capital(letter), 0});
}

/* A mutant counts as the columns' names do: the residues, or else the aligned columns. */
static nce_status number_residues(scoring *self)
{
    const nce_target *target = &self->target;
    const size_t length = strlen(target->letters);
    size_t *at_offset;
    NCE_NEW(self->context, at_offset, length);
    NCE_NEW(self->context, self->letters, length);
    NCE_NEW(self->context, self->modelled, length);
    NCE_NEW(self->context, self->last_rows, length);
    for (size_t j = 0; j < self->columns.count; j++)
        at_offset[target->offsets[j]] = j + 1;
    self->first = nce_max(1, target->first);
    for (size_t t = 0; t < length; t++)
        if (target->first ? target->letters[t] != '-' : !nce_is_left_out(target->letters[t])) {
            self->letters[self->count] = capital(target->letters[t]);
            self->modelled[self->count++] = at_offset[t] - 1;
        }
    return NCE_OK;
}

static nce_status load(scoring *self, const nce_result *fit)
{
    nce_context *context = self->context;
    if (!nce_result_rows(fit, nce_key_alphabet))
        return NCE_FAIL(context, NCE_ERROR_INPUT, "only the model of an alignment scores mutants");
    NCE_TRY(nce_load_model(context, fit, &self->density, &self->columns));
    if (!self->columns.alphabet || !self->density.space.domains->is_category || self->density.k > 1)
        return nce_saved_damaged(context, nce_key_categories);
    NCE_TRY(nce_load_target(context, fit, &self->columns, &self->target));
    if (!self->target.letters)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "the model does not hold its alignment's first sequence; fit it again");
    return number_residues(self);
}

/* Each other letter at each residue that is modelled. */
static nce_status list_all(const scoring *self, const char *const **mutants, size_t *count)
{
    const char *alphabet = self->columns.alphabet, **all;
    NCE_NEW(self->context, all, self->count * strlen(alphabet) + 1);
    *count = 0;
    for (size_t r = 0; r < self->count; r++)
        for (size_t c = 1; c < strlen(alphabet); c++)
            if (self->modelled[r] != SIZE_MAX && self->letters[r] != '-' &&
                code_of(self, self->letters[r]) != c)
                NCE_FORMAT(self->context, &all[(*count)++], "%c%zu%c", self->letters[r],
                           self->first + r, alphabet[c]);
    *mutants = all;
    return NCE_OK;
}

#define REFUSE(self, row, mutant, format, ...)                                                     \
    NCE_FAIL((self)->context, NCE_ERROR_INPUT, "%s: row %zu is '%.60s', but " format,              \
             (self)->name, (row) + 1, mutant, __VA_ARGS__)

/* Makes the substitution that `at` begins with, or finds that it is not `scored`. */
static nce_status substitute(scoring *self, size_t row, const char *mutant, const char *at,
                             bool *scored)
{
    const size_t digits = strspn(at + 1, "0123456789");
    const char from = capital(*at), to = capital(at[1 + digits]);
    if (!is_letter(from) || !digits || digits > MOST_DIGITS || strcspn(at, BETWEEN) != digits + 2 ||
        !(is_letter(to) || to == '-' || to == '*'))
        return REFUSE(self, row, mutant, "a mutant is written as %s. %s", "H24A or H24A:K30R",
                      "A table has them in its column 'mutant'");
    if (is_letter(to) && !code_of(self, to))
        return REFUSE(self, row, mutant, "%c is not among the model's letters, %s", to,
                      self->columns.alphabet);
    const size_t number = strtoull(at + 1, NULL, 10), r = number - self->first;
    if (r >= self->count) {
        *scored = false;
        return NCE_OK;
    }
    const char own = self->letters[r];
    if (from != own && (!code_of(self, own) || code_of(self, from) != code_of(self, own)))
        return REFUSE(self, row, mutant, "the first sequence has %c at %s %zu, and not %c", own,
                      self->target.first ? "residue" : "column", number, from);
    if (self->last_rows[r] == row + 1)
        return REFUSE(self, row, mutant, "that changes residue %zu twice", number);
    self->last_rows[r] = row + 1;
    if (self->modelled[r] == SIZE_MAX || to == '*')
        *scored = false;
    else
        nce_source_column(&self->rows, self->modelled[r])[row % BATCH] = (double)code_of(self, to);
    return NCE_OK;
}

/* Sets `change` to 0, or to NaN if the mutant has no score. */
static nce_status mutate(scoring *self, size_t row, const char *mutant, double *change)
{
    const char *at = mutant + strspn(mutant, BETWEEN);
    const bool empty = !*at;
    bool scored = true;
    if (nce_compare_words(at, "wt") != 0 && nce_compare_words(at, "wild") != 0)
        for (; *at; at += strcspn(at, BETWEEN), at += strspn(at, BETWEEN))
            NCE_TRY(substitute(self, row, mutant, at, &scored));
    if (!scored && self->unscored++ == 0)
        self->first_unscored = row;
    *change = scored && !empty ? 0 : NAN;
    return NCE_OK;
}

static nce_status score_batch(scoring *self, const char *const *mutants, size_t first, size_t count,
                              double *changes)
{
    nce_context *context = self->context;
    nce_allocation *mark = nce_memory_mark(context);
    double *logs;
    NCE_NEW(context, logs, count + 1);
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, count + 1, self->columns.count, &self->rows));
    for (size_t j = 0; j < self->columns.count; j++) {
        const size_t code = code_of(self, self->target.letters[self->target.offsets[j]]);
        for (size_t i = 0; i < nce_padded(count + 1); i++)
            nce_source_column(&self->rows, j)[i] = (double)code;
    }
    for (size_t row = first; row < first + count; row++)
        NCE_TRY(mutate(self, row, mutants[row], changes + row));
    NCE_TRY(nce_density_apply(context, &self->density, &self->rows, logs, NULL));
    for (size_t i = 0; i < count; i++)
        changes[first + i] += logs[i] - logs[count];
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status score(scoring *self, const nce_result *fit, const char *const *mutants,
                        size_t count)
{
    nce_context *context = self->context;
    double *changes;
    NCE_TRY(load(self, fit));
    if (!mutants)
        NCE_TRY(list_all(self, &mutants, &count));
    if (!count)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has no mutant", self->name);
    NCE_NEW(context, changes, count);
    for (size_t first = 0; first < count; first += BATCH) {
        NCE_TRY(nce_context_progress(context, "predicting", (double)first / (double)count));
        NCE_TRY(score_batch(self, mutants, first, nce_min(BATCH, count - first), changes));
    }
    for (size_t row = 0; row < count; row++)
        NCE_TRY(nce_append_text(context, nce_key_mutants, mutants[row]));
    if (self->unscored)
        NCE_TRY(nce_warn(context,
                         "%s: no score for %zu of %zu mutants, which have a stop or change a "
                         "residue that is not modelled; the first is '%.60s', in row %zu",
                         self->name, self->unscored, count, mutants[self->first_unscored],
                         self->first_unscored + 1));
    return nce_put_vector(context, nce_key_log_density_change, changes, count);
}

nce_status nce_predict_mutants(nce_context *context, const nce_result *fit, const char *name,
                               const char *const *mutants, size_t count, nce_result **prediction)
{
    scoring self = {context, name};
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(context, score(&self, fit, mutants, count), prediction);
}
