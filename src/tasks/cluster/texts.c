/* What a cluster of texts is about: its keywords, its surest texts and its most doubtful ones. */
#include "core/context.h"

#include <math.h>
#include <nce/cluster.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { KEYWORDS = 5, EXAMPLES = 3, MOST_TEXTS = 50000, MOST_BYTES = 2000, WORD_ROOM = 32 };

typedef struct use {
    char word[WORD_ROOM]; /* in lower case */
    uint32_t cluster, row;
} use;

/* Chinese and Japanese have no spaces, so each two characters there count as a word. */
static bool is_unspaced(utf8proc_int32_t letter)
{
    return letter >= 0x3040 && letter <= 0x9fff;
}

/* Reads the word at `at`, which may be empty, and returns where to look for the next. */
static const char *read_word(const char *at, char word[WORD_ROOM])
{
    const char *second = NULL;
    size_t length = 0, letters = 0;
    bool unspaced = false, digits = true;
    for (;; letters++) {
        utf8proc_int32_t letter;
        const ptrdiff_t bytes = utf8proc_iterate((const utf8proc_uint8_t *)at, -1, &letter);
        const utf8proc_category_t kind =
            bytes > 0 ? utf8proc_category(letter) : UTF8PROC_CATEGORY_CN;
        const bool inner = letters && (letter == '\'' || letter == 0x2019) && at[bytes] > '@';
        second = second ? second : at + (bytes > 0 ? bytes : 1);
        unspaced = letters ? unspaced : is_unspaced(letter);
        if (((kind < UTF8PROC_CATEGORY_LU || kind > UTF8PROC_CATEGORY_ND) && !inner) ||
            unspaced != is_unspaced(letter) || (unspaced && letters == 2))
            break;
        digits &= kind == UTF8PROC_CATEGORY_ND;
        if (length + 4 < WORD_ROOM)
            length += (size_t)utf8proc_encode_char(utf8proc_tolower(letter),
                                                   (utf8proc_uint8_t *)word + length);
        at += bytes;
    }
    word[letters > 1 && !digits ? length : 0] = '\0';
    return unspaced || !letters ? second : at;
}

static int compare_uses(const void *first, const void *second)
{
    const use *a = first, *b = second;
    const int order = strcmp(a->word, b->word);
    return order                      ? order
           : a->cluster != b->cluster ? (int)a->cluster - (int)b->cluster
                                      : (a->row > b->row) - (a->row < b->row);
}

typedef struct corpus {
    const nce_result *texts;
    const double *clusters, *posterior, *outliers;
    size_t rows, k;
    double *sizes, total; /* the texts that are counted */
} corpus;

/* Counts the uses of words in evenly spaced texts, and lists them if there is room. */
static size_t list_uses(corpus *self, use *uses)
{
    size_t count = 0;
    for (size_t i = 0; i < self->rows; i += 1 + self->rows / MOST_TEXTS) {
        if (isnan(self->clusters[i]))
            continue;
        const char *text = nce_result_text(self->texts, nce_key_texts, i);
        use next = {"", (uint32_t)self->clusters[i], (uint32_t)i};
        self->sizes[next.cluster] += uses != NULL;
        self->total += uses != NULL;
        for (const char *at = text; *at && at < text + MOST_BYTES; count += *next.word != '\0') {
            at = read_word(at, next.word);
            if (uses && *next.word)
                uses[count] = next;
        }
    }
    return count;
}

typedef struct pick {
    double score;
    const char *text;
} pick;

/* Keeps the list in falling order, with no text twice. */
static void offer(pick *list, size_t count, pick one)
{
    for (size_t i = 0; i < count && one.text; i++) {
        const bool same = list[i].text && strcmp(list[i].text, one.text) == 0;
        if (!list[i].text || one.score > list[i].score) {
            const pick lower = list[i];
            list[i] = one;
            one = lower;
        }
        if (same)
            return;
    }
}

static size_t count_texts(const use *first, const use *end)
{
    size_t count = 0;
    for (const use *one = first; one < end; one++)
        count += one == first || one->row != one[-1].row;
    return count;
}

/* A keyword is in a share p of its cluster's texts and q of the others', with a large (p − q) log(p
 * / q).
 */
static void pick_keywords(const corpus *self, const use *uses, size_t count, pick *keywords)
{
    for (const use *first = uses, *end = uses; first < uses + count;) {
        while (end < uses + count && strcmp(end->word, first->word) == 0)
            end++;
        const double length = pow(fmin(5, (double)strlen(first->word)) - 1, 2);
        const double everywhere = (double)count_texts(first, end);
        for (const use *next = first; first < end; first = next) {
            while (next < end && next->cluster == first->cluster)
                next++;
            const double size = self->sizes[first->cluster],
                         here = (double)count_texts(first, next);
            const double p = here / size, q = (everywhere - here + 0.5) / (self->total - size + 1);
            if ((p > 1.5 * q || self->k == 1) && (here > 1 || size < 5))
                offer(
                    keywords + (size_t)first->cluster * KEYWORDS, KEYWORDS,
                    (pick){self->k == 1 ? length * p : length * (p - q) * log(p / q), first->word});
        }
    }
}

/* Among rows that are equally sure, the most typical is the best example. */
static void pick_examples(const corpus *self, pick *surest, pick *doubtful)
{
    for (size_t i = 0; i < self->rows; i++) {
        const char *text = nce_result_text(self->texts, nce_key_texts, i);
        if (isnan(self->clusters[i]) || !*text)
            continue;
        const size_t c = (size_t)self->clusters[i];
        const double sureness =
            self->posterior[i * self->k + c] - (self->outliers ? 0.01 * self->outliers[i] : 0);
        offer(surest + c * EXAMPLES, EXAMPLES, (pick){sureness, text});
        offer(doubtful + c * EXAMPLES, EXAMPLES, (pick){-sureness, text});
    }
}

static nce_status add_picks(nce_context *context, nce_result *prediction, const char *name,
                            const pick *picks, size_t count)
{
    NCE_TRY(nce_result_set_text(context, prediction, name, "")); /* which the list then replaces */
    for (size_t i = 0; i < count; i++)
        NCE_TRY(nce_result_add_text(context, prediction, name, picks[i].text ? picks[i].text : ""));
    return NCE_OK;
}

static nce_status describe(nce_context *context, const nce_result *texts, nce_result *prediction)
{
    corpus self = {texts,
                   nce_result_values(prediction, nce_key_cluster),
                   nce_result_values(prediction, nce_key_posterior),
                   nce_result_values(prediction, nce_key_outlier),
                   nce_result_rows(prediction, nce_key_cluster),
                   nce_result_columns(prediction, nce_key_posterior)};
    if (!self.clusters || !self.posterior || nce_result_rows(texts, nce_key_texts) != self.rows)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "texts need clusters, and there must be one for each row");
    use *uses;
    pick *keywords, *surest, *doubtful;
    NCE_NEW(context, self.sizes, self.k);
    NCE_NEW(context, keywords, self.k * KEYWORDS);
    NCE_NEW(context, surest, self.k * EXAMPLES);
    NCE_NEW(context, doubtful, self.k * EXAMPLES);
    const size_t count = list_uses(&self, NULL);
    NCE_NEW(context, uses, count);
    list_uses(&self, uses);
    qsort(uses, count, sizeof *uses, compare_uses);
    pick_keywords(&self, uses, count, keywords);
    pick_examples(&self, surest, doubtful);
    NCE_TRY(add_picks(context, prediction, nce_key_keywords, keywords, self.k * KEYWORDS));
    NCE_TRY(add_picks(context, prediction, nce_key_examples, surest, self.k * EXAMPLES));
    return add_picks(context, prediction, nce_key_doubtful, doubtful, self.k * EXAMPLES);
}

nce_status nce_describe_texts(nce_context *context, const nce_result *texts, nce_result *prediction)
{
    nce_result *unused;
    NCE_TRY(nce_call_begin(context));
    const nce_status status = nce_call_end(context, describe(context, texts, prediction), &unused);
    nce_result_free(unused);
    return status;
}
