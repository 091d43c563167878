/* What a cluster of texts is about: its keywords, its surest texts and its most doubtful ones. */
#include "tasks/cluster/clusters.h"

#include <math.h>
#include <nce/cluster.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { KEYWORDS = 5, EXAMPLES = 3, MOST_TEXTS = 50000, MOST_BYTES = 2000, WORD_ROOM = 40 };
enum { CANDIDATES = 40, NAME_WORDS = 3 };
/* A phrase is preferred to its words, if it tells nearly as much. */
static const double FOR_PHRASES = 1.6;

/* English words that say nothing of a topic, between spaces. */
static const char FUNCTION_WORDS[] =
    " about above after again against all almost already also although always am among an and"
    " another any anyone anything anywhere are aren't around as at be because been before being"
    " below between both but by can can't cannot could couldn't did didn't do does doesn't doing"
    " don't down during each either else even ever every everywhere few for from get gets getting"
    " go goes going gone got had has hasn't have haven't having he her here hers him his how"
    " however i'd i'll i'm i've if im in into is isn't it it's its itself just know let like many"
    " may me might mine more most much must my myself need needs neither never no nor not nothing"
    " of off on one only onto or other our ours out over own per please quite rather really same"
    " shall she should shouldn't since so some someone something still such tell than that that's"
    " the their them then there there's these they they're this those though through to too under"
    " until up upon us very via want wanted wants was wasn't we we're we've were weren't what"
    " what's when where whether which while who whom whose why will with within without won't"
    " would wouldn't yet you you're you've your yours ";
/* Those of them that may end a phrase, as in "top up", and those that may begin one. */
static const char PARTICLES[] = " down off out through up ", NEGATIONS[] = " never not ";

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
            length +=
                (size_t)utf8proc_encode_char(letter == 0x2019 ? '\'' : utf8proc_tolower(letter),
                                             (utf8proc_uint8_t *)word + length);
        at += bytes;
    }
    word[letters > 1 && !digits ? length : 0] = '\0';
    return unspaced || !letters ? second : at;
}

static bool is_among(const char *list, const char *word)
{
    char spaced[WORD_ROOM + 2];
    snprintf(spaced, sizeof spaced, " %s ", word);
    return strstr(list, spaced) != NULL;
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

static size_t add_use(use *uses, size_t count, use one)
{
    if (uses)
        uses[count] = one;
    return count + 1;
}

/* Adds a text's words, and its phrases: two words with one space or hyphen between them. */
static size_t list_words(const char *text, use next, use *uses, size_t count)
{
    char last[WORD_ROOM] = "";
    for (const char *at = text, *end = text; *at && at < text + MOST_BYTES;) {
        const bool follows = *last && at == end + 1 && (*end == ' ' || *end == '-');
        at = read_word(at, next.word);
        if (!*next.word)
            continue;
        utf8proc_int32_t first;
        utf8proc_iterate((const utf8proc_uint8_t *)next.word, -1, &first);
        const bool tells = !is_among(FUNCTION_WORDS, next.word), spaced = !is_unspaced(first),
                   denies = is_among(NEGATIONS, next.word);
        use phrase = next;
        if (follows && spaced &&
            (tells || (is_among(PARTICLES, next.word) && !is_among(NEGATIONS, last))) &&
            snprintf(phrase.word, WORD_ROOM, "%s %s", last, next.word) < WORD_ROOM)
            count = add_use(uses, count, phrase);
        count = tells ? add_use(uses, count, next) : count;
        snprintf(last, sizeof last, "%s", (tells && spaced) || denies ? next.word : "");
        end = at;
    }
    return count;
}

/* Counts the uses in evenly spaced texts, and lists them if there is room. */
static size_t list_uses(corpus *self, use *uses)
{
    size_t count = 0;
    for (size_t i = 0; i < self->rows; i += 1 + self->rows / MOST_TEXTS) {
        if (isnan(self->clusters[i]))
            continue;
        const use next = {"", (uint32_t)self->clusters[i], (uint32_t)i};
        self->sizes[next.cluster] += uses != NULL;
        self->total += uses != NULL;
        count = list_words(nce_result_text(self->texts, nce_key_texts, i), next, uses, count);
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
        const double length = (fmin(4, (double)strlen(first->word)) - 1) *
                              (strchr(first->word, ' ') ? FOR_PHRASES : 1);
        const double everywhere = (double)count_texts(first, end);
        for (const use *next = first; first < end; first = next) {
            while (next < end && next->cluster == first->cluster)
                next++;
            const double size = self->sizes[first->cluster],
                         here = (double)count_texts(first, next);
            const double p = here / size, q = (everywhere - here + 0.5) / (self->total - size + 1);
            if ((p > 1.5 * q || self->k == 1) && (here > 1 || size < 5))
                offer(
                    keywords + (size_t)first->cluster * CANDIDATES, CANDIDATES,
                    (pick){self->k == 1 ? length * p : length * (p - q) * log(p / q), first->word});
        }
    }
}

/* The length of a word without its English ending, and a consonant that this has doubled. */
static size_t stem_length(const char *word, size_t length)
{
    static const char *const endings[] = {"ing", "ies", "ied", "ers", "'s", "ed",
                                          "er",  "es",  "ly",  "s",   "e",  "y"};
    for (size_t e = 0; e < NCE_LENGTH(endings); e++) {
        const size_t ending = strlen(endings[e]), rest = length - ending;
        if (length > ending + 1 && strncmp(word + rest, endings[e], ending) == 0)
            return rest - (word[rest - 1] == word[rest - 2]);
    }
    return length - (length > 2 && word[length - 1] == word[length - 2]);
}

static size_t count_letters(const char *word, size_t bytes)
{
    size_t letters = 0;
    for (size_t i = 0; i < bytes; i++)
        letters += (word[i] & 0xc0) != 0x80;
    return letters;
}

/* In any language, so do words that begin with the same five letters, or four before short endings.
 * A wrong yes only costs a keyword. */
static bool have_one_stem(const char *a, const char *b)
{
    const size_t ends[] = {strcspn(a, " "), strcspn(b, " ")}, stem = stem_length(a, ends[0]);
    size_t same = 0;
    while (same < ends[0] && a[same] == b[same])
        same++;
    const size_t shared = count_letters(a, same) - ((a[same] & 0xc0) == 0x80),
                 longer = nce_max(count_letters(a, ends[0]), count_letters(b, ends[1]));
    return (stem == stem_length(b, ends[1]) && same >= stem) || shared >= 5 ||
           (shared == 4 && longer <= 7);
}

static const char *next_word(const char *phrase)
{
    const char *space = strchr(phrase, ' ');
    return space ? space + 1 : NULL;
}

static bool share_a_stem(const char *first, const char *second)
{
    for (const char *a = first; a; a = next_word(a))
        for (const char *b = second; b; b = next_word(b))
            if (have_one_stem(a, b))
                return true;
    return false;
}

/* Takes the best candidates that share no stem. */
static void keep_distinct(const pick *candidates, pick *keywords)
{
    size_t kept = 0;
    for (const pick *one = candidates; one < candidates + CANDIDATES && one->text; one++) {
        const char *second = next_word(one->text);
        bool is_new = kept < KEYWORDS && !(second && have_one_stem(one->text, second));
        for (size_t i = 0; i < kept; i++)
            is_new &= !share_a_stem(one->text, keywords[i].text);
        if (is_new)
            keywords[kept++] = *one;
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

static nce_status add_picks(nce_context *context, const char *name, const pick *picks, size_t count)
{
    NCE_TRY(nce_put_text(context, name, "")); /* which the list then replaces */
    for (size_t i = 0; i < count; i++)
        NCE_TRY(nce_append_text(context, name, picks[i].text ? picks[i].text : ""));
    return NCE_OK;
}

/* A cluster keeps the name that it has from a label, and else gets its first keywords. */
static nce_status add_names(nce_context *context, const pick *keywords, size_t k)
{
    pick *names;
    NCE_NEW(context, names, k);
    for (size_t c = 0; c < k; c++, keywords += KEYWORDS) {
        const char *label = nce_result_text(context->result, nce_key_cluster_names, c);
        NCE_FORMAT(context, &names[c].text, "%s", label ? label : "");
        for (size_t i = 0; !(label && *label) && i < NAME_WORDS && keywords[i].text; i++)
            NCE_FORMAT(context, &names[c].text, "%s%s%s", names[c].text, i ? ", " : "",
                       keywords[i].text);
    }
    return add_picks(context, nce_key_cluster_names, names, k);
}

static nce_status add_keywords(nce_context *context, corpus *self)
{
    use *uses;
    pick *candidates, *keywords;
    NCE_NEW(context, self->sizes, self->k);
    NCE_NEW(context, candidates, self->k * CANDIDATES);
    NCE_NEW(context, keywords, self->k * KEYWORDS);
    const size_t count = list_uses(self, NULL);
    NCE_NEW(context, uses, count);
    list_uses(self, uses);
    qsort(uses, count, sizeof *uses, compare_uses);
    pick_keywords(self, uses, count, candidates);
    for (size_t c = 0; c < self->k; c++)
        keep_distinct(candidates + c * CANDIDATES, keywords + c * KEYWORDS);
    NCE_TRY(add_picks(context, nce_key_keywords, keywords, self->k * KEYWORDS));
    return add_names(context, keywords, self->k);
}

static nce_status describe(nce_context *context, const nce_result *texts)
{
    const nce_result *prediction = context->result;
    corpus self = {texts,
                   nce_result_values(prediction, nce_key_cluster),
                   nce_result_values(prediction, nce_key_posterior),
                   nce_result_values(prediction, nce_key_outlier),
                   nce_result_rows(prediction, nce_key_cluster),
                   nce_result_columns(prediction, nce_key_posterior)};
    if (!self.clusters || !self.posterior || nce_result_rows(texts, nce_key_texts) != self.rows)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "texts need clusters, and there must be one for each row");
    pick *surest, *doubtful, *all;
    NCE_NEW(context, surest, self.k * EXAMPLES);
    NCE_NEW(context, doubtful, self.k * EXAMPLES);
    NCE_NEW(context, all, self.rows);
    NCE_TRY(add_keywords(context, &self));
    pick_examples(&self, surest, doubtful);
    for (size_t i = 0; i < self.rows; i++)
        all[i].text = nce_result_text(texts, nce_key_texts, i);
    NCE_TRY(add_picks(context, nce_key_examples, surest, self.k * EXAMPLES));
    NCE_TRY(add_picks(context, nce_key_doubtful, doubtful, self.k * EXAMPLES));
    return texts == prediction ? NCE_OK : add_picks(context, nce_key_texts, all, self.rows);
}

nce_status nce_describe_texts(nce_context *context, const nce_result *texts, nce_result *prediction)
{
    NCE_TRY(nce_amend_begin(context, prediction));
    return nce_amend_end(context, describe(context, texts));
}
