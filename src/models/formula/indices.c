/* Sums over indices, subscripts and named parts. A sum reads its term once for each value of its
 * indices, which are then constants. */
#include "models/formula/parser.h"

#include <math.h>

static bool is_same_word(nce_word a, nce_word b)
{
    return a.length == b.length && strncmp(a.at, b.at, a.length) == 0;
}

static const nce_index *find_index(const nce_parser *self, nce_word name)
{
    for (size_t i = self->hidden; i < self->bound; i++)
        if (is_same_word(self->indices[i].name, name))
            return &self->indices[i];
    return NULL;
}

static const nce_part *find_part(const nce_parser *self, nce_word name)
{
    for (const nce_part *part = self->parts; part < self->parts + self->part_count; part++)
        if (is_same_word(part->name, name))
            return part;
    return NULL;
}

static nce_word take_word(nce_parser *self)
{
    nce_take(self, "");
    const nce_word word = {self->at, nce_name_length(self->at)};
    self->at += word.length;
    return word;
}

static nce_status check_new_name(const nce_parser *self, nce_word name)
{
    const nce_parameters *given = self->scope->parameters;
    bool is_taken = find_index(self, name) || find_part(self, name);
    for (size_t j = 0; given && j < given->count; j++)
        is_taken |= nce_is_word(name, given->names[j]);
    return is_taken ? NCE_FAIL_AT(self, name.at, "the name '%.*s' is already in use",
                                  (int)name.length, name.at)
                    : NCE_OK;
}

static nce_status bind(nce_parser *self, nce_index index)
{
    if (self->bound == NCE_MOST_INDICES)
        return NCE_FAIL_AT(self, index.name.at, "it has over %d indices at once", NCE_MOST_INDICES);
    self->indices[self->bound++] = index;
    return NCE_OK;
}

/* A whole number, with what it follows. */
static nce_status parse_subscript(nce_parser *self, nce_index *found)
{
    const uint32_t before = self->sources;
    const nce_word word = take_word(self);
    const nce_index *index = find_index(self, word);
    if (index && (nce_take(self, ""), *self->at == ',' || *self->at == ']')) {
        *found = *index;
        return NCE_OK;
    }
    size_t node;
    self->at = word.at;
    self->sources = 0;
    NCE_TRY(nce_parse_value(self, &node));
    const nce_node *about = &self->scope->expression->nodes[node];
    *found = (nce_index){word, about->value, self->sources};
    self->sources = before;
    if (about->kind != NCE_CONSTANT || (about->value != floor(about->value) && !self->is_trying))
        return NCE_FAIL_AT(self, word.at, "a subscript is a whole number, such as 1, i or i+1");
    return NCE_OK;
}

static nce_status learn_range(nce_parser *self, const nce_index *found, const nce_axis *axis,
                              const char *place)
{
    const bool is_sure = found->is_plain && (axis->labels || !axis->is_categorical);
    for (size_t i = 0; i < self->bound; i++) {
        nce_index *index = &self->indices[i];
        if (!(found->sources >> i & 1) || !index->is_open)
            continue;
        if (is_sure && index->size && index->size != axis->size)
            return NCE_FAIL_AT(self, place, "'%.*s' runs over %zu values here, but over %zu before",
                               (int)index->name.length, index->name.at, axis->size, index->size);
        index->size = is_sure ? axis->size : index->size;
        index->widest = nce_max(index->widest, axis->size);
    }
    return NCE_OK;
}

/* A subscript may also be a column's name or a category. A categorical column's own name stands
 * for each row's category, and gives the axis' size. */
static bool take_label(nce_parser *self, const nce_axis *axis, size_t *place)
{
    const bool quoted = nce_take(self, "`");
    const char *start = self->at - quoted;
    const nce_word word = {self->at, quoted                 ? strcspn(self->at, "`")
                                     : axis->is_categorical ? strcspn(self->at, ",] ")
                                                            : nce_name_length(self->at)};
    self->at += word.length;
    if (word.length && (quoted ? nce_take(self, "`") : !find_index(self, word)) &&
        (nce_take(self, ""), *self->at == ',' || *self->at == ']')) {
        *place = axis->size;
        if (axis->is_categorical && (!axis->labels || nce_is_word(word, axis->name)))
            return true;
        for (*place = 0; axis->labels && *place < axis->size; ++*place)
            if (nce_is_word(word, axis->labels[*place]))
                return true;
    }
    self->at = start;
    return false;
}

static nce_status expect_end(nce_parser *self, nce_word name, size_t done, size_t rank)
{
    return nce_take(self, !done         ? "["
                          : done < rank ? ","
                                        : "]")
               ? NCE_OK
               : NCE_FAIL_AT(self, self->at, "'%.*s' takes %zu subscript%s, as in %.*s[%.*s]",
                             (int)name.length, name.at, rank, rank > 1 ? "s" : "", (int)name.length,
                             name.at, (int)(2 * rank - 1), "i,j,k");
}

/* Gives the places along the axes, from 0. */
static nce_status parse_places(nce_parser *self, nce_word name, const nce_axis *axes, size_t rank,
                               size_t *places)
{
    for (size_t r = 0; r < rank; r++) {
        nce_index found;
        NCE_TRY(expect_end(self, name, r, rank));
        if (take_label(self, axes + r, places + r))
            continue;
        const char *place = self->at;
        NCE_TRY(parse_subscript(self, &found));
        NCE_TRY(self->is_trying ? learn_range(self, &found, axes + r, place) : NCE_OK);
        if (axes[r].is_categorical && axes[r].labels && !found.sources)
            return NCE_FAIL_AT(self, place, "this is no category of '%.60s', such as %.60s",
                               axes[r].name, axes[r].labels[1]);
        const bool is_within = found.value >= 1 && found.value <= (double)axes[r].size;
        if (!is_within && !found.sources && (axes[r].labels || !axes[r].is_categorical))
            return NCE_FAIL_AT(self, place, "this subscript must be from 1 to %zu", axes[r].size);
        self->outside = is_within ? self->outside : place;
        places[r] = is_within ? (size_t)found.value - 1 : 0;
    }
    return expect_end(self, name, rank, rank);
}

/* A response's first category is the baseline, whose element is 0. */
static size_t element_of(nce_expression *all, const nce_array *array, size_t *places)
{
    size_t flat = 0;
    for (size_t r = 0; r < array->rank; r++) {
        const nce_axis *axis = &array->axes[r];
        if (nce_has_baseline(axis) && places[r] == 0)
            return NCE_ZERO;
        flat = flat * axis->size + places[r];
        if (places[r] < axis->size)
            continue;
        const size_t column = nce_expression_variable(all, NCE_COLUMN, *axis->columns),
                     began = all->pending_count;
        for (places[r] = 0; places[r] < axis->size; places[r]++) {
            const size_t value = nce_expression_constant(all, axis->values ? axis->values[places[r]]
                                                                           : (double)places[r]),
                         is_own = nce_expression_binary(all, NCE_EQUAL, column, value);
            nce_add_term(all, nce_term_of(all, 1, element_of(all, array, places), is_own));
        }
        return nce_end_sum(all, began, NCE_ADD);
    }
    if (array->is_spd && places[0] > places[1])
        flat = places[1] * array->axes->size + places[0];
    return nce_expression_variable(all, NCE_PARAMETER, array->first + flat);
}

static nce_status parse_use(nce_parser *self, nce_word name, const nce_part *part, size_t *node)
{
    nce_index given[NCE_MOST_AXES];
    for (size_t r = 0; r <= part->rank; r++) {
        NCE_TRY(expect_end(self, name, r, part->rank));
        NCE_TRY(r < part->rank ? parse_subscript(self, given + r) : NCE_OK);
    }
    const char *after = self->at;
    const size_t hidden = self->hidden, bound = self->bound, parts = self->part_count;
    for (size_t r = 0; r < part->rank; r++)
        NCE_TRY(bind(self, (nce_index){part->indices[r], given[r].value, given[r].sources,
                                       given[r].is_plain}));
    self->hidden = bound;
    self->part_count = (size_t)(part - self->parts);
    self->at = part->text;
    NCE_TRY(nce_parse_value(self, node));
    self->at = after;
    self->hidden = hidden;
    self->bound = bound;
    self->part_count = parts;
    return NCE_OK;
}

nce_status nce_parse_indexed(nce_parser *self, nce_word name, size_t *node)
{
    const nce_scope *scope = self->scope;
    const nce_index *index = find_index(self, name);
    const nce_part *part = find_part(self, name);
    size_t places[NCE_MOST_AXES] = {0};
    if (index) {
        self->sources |= index->sources;
        *node = nce_expression_constant(scope->expression, index->value);
        return NCE_OK;
    }
    if (part) {
        *node = part->node;
        return part->rank ? parse_use(self, name, part, node) : NCE_OK;
    }
    for (size_t j = 0;
         scope->parameters && scope->parameters->elements && j < scope->parameters->count; j++) {
        const nce_array *array = scope->parameters->arrays[j];
        if (array && nce_is_word(name, array->name)) {
            NCE_TRY(parse_places(self, name, array->axes, array->rank, places));
            *node = element_of(scope->expression, array, places);
            return NCE_OK;
        }
    }
    for (const nce_axis *axis = scope->axes.each; axis < scope->axes.each + scope->axes.count;
         axis++)
        if (!axis->is_categorical && nce_is_word(name, axis->name) && *self->at == '[') {
            NCE_TRY(parse_places(self, name, axis, 1, places));
            *node = nce_expression_variable(scope->expression, NCE_COLUMN, axis->columns[*places]);
            break;
        }
    return NCE_OK;
}

/* Every new name before the last comma is an index. Gives where the term begins. */
static nce_status bind_indices(nce_parser *self, const char **term)
{
    const size_t first = self->bound;
    const char *start = *term = self->at;
    for (const char *end; *(end = *term + nce_length_up_to(*term, ",)")) == ',';)
        *term = end + 1;
    while (self->at < *term) {
        const nce_word word = take_word(self);
        self->at += !word.length;
        if (!word.length || *self->at == '(' || find_index(self, word) || find_part(self, word))
            continue;
        NCE_TRY(check_new_name(self, word));
        NCE_TRY(bind(self, (nce_index){word, 1, 1U << self->bound % NCE_MOST_INDICES, true, true}));
    }
    return self->bound > first ? NCE_OK
                               : NCE_FAIL_AT(self, start,
                                             "a sum takes a new index and a term, as "
                                             "in sum(i, x[i]) or sum(i<j, x[i]*x[j])");
}

/* Reads the conditions that come before the term, and tells whether they all hold. */
static nce_status parse_header(nce_parser *self, const char *term, bool *holds)
{
    for (*holds = true; self->at < term;) {
        const char *place = self->at;
        size_t node;
        NCE_TRY(nce_parse_value(self, &node));
        if (self->scope->expression->nodes[node].kind != NCE_CONSTANT || !nce_take(self, ","))
            return NCE_FAIL_AT(self, place, "expected indices, as in i or i<j, and then a comma");
        *holds &= node != NCE_ZERO;
    }
    return NCE_OK;
}

/* Of what is added or subtracted at the top, each is dropped by itself if it leaves a range. A
 * comparison is one whole. */
static nce_status add_terms(nce_parser *self)
{
    nce_expression *all = self->scope->expression;
    const char *start = self->at;
    const size_t began = all->pending_count;
    size_t node;
    bool plus = true;
    do {
        self->outside = NULL;
        NCE_TRY(nce_parse_product(self, &node));
        if (!self->outside)
            nce_add_parts(all, plus ? 1 : -1, node);
    } while ((plus = nce_take(self, "+")) || nce_take(self, "-"));
    if (*self->at == ')')
        return NCE_OK;
    all->pending_count = began;
    self->at = start;
    self->outside = NULL;
    NCE_TRY(nce_parse_value(self, &node));
    if (!self->outside)
        nce_add_parts(all, 1, node);
    return NCE_OK;
}

/* Moves the indices from `first` on to their next values, if there are any. */
static bool advance(nce_parser *self, size_t first)
{
    for (size_t i = self->bound; i-- > first; self->indices[i].value = 1)
        if (++self->indices[i].value <= (double)self->indices[i].size)
            return true;
    return false;
}

static nce_status try_term(nce_parser *self, size_t first, const char *term, size_t *node)
{
    const bool was_trying = self->is_trying;
    self->is_trying = true;
    NCE_TRY(parse_header(self, term, &(bool){0}));
    NCE_TRY(nce_parse_value(self, node));
    self->is_trying = was_trying;
    if (!nce_take(self, ")"))
        return NCE_FAIL_AT(self, self->at, "expected an operator, or the sum's ')'");
    for (nce_index *index = self->indices + first; index < self->indices + self->bound; index++) {
        index->is_open = false;
        if (!(index->size = index->size ? index->size : index->widest))
            return NCE_FAIL_AT(self, index->name.at,
                               "'%.*s' is in no subscript, so it has no range",
                               (int)index->name.length, index->name.at);
    }
    return NCE_OK;
}

nce_status nce_parse_loop(nce_parser *self, size_t *node)
{
    nce_expression *all = self->scope->expression;
    const char *start = self->at, *outside = self->outside, *term;
    const size_t first = self->bound, began = all->pending_count;
    NCE_TRY(bind_indices(self, &term));
    self->at = start;
    NCE_TRY(try_term(self, first, term, node));
    const char *end = self->at;
    for (bool more = !self->is_trying, holds; more; more = advance(self, first) && !all->full) {
        self->at = start;
        NCE_TRY(parse_header(self, term, &holds));
        NCE_TRY(holds ? add_terms(self) : NCE_OK);
    }
    *node = self->is_trying ? *node : nce_end_sum(all, began, NCE_ADD);
    self->at = end;
    self->bound = first;
    self->outside = outside;
    return NCE_OK;
}

/* Reads "name =" or "name[i,j] =", if that is what comes. */
static bool take_heading(nce_parser *self, nce_part *part)
{
    const char *start = self->at;
    *part = (nce_part){take_word(self)};
    bool is = part->name.length;
    for (bool more = is && nce_take(self, "["); more; more = is && nce_take(self, ","))
        is = part->rank < NCE_MOST_AXES && (part->indices[part->rank++] = take_word(self)).length;
    is = is && (!part->rank || nce_take(self, "]")) && nce_take(self, "=") && *self->at != '=';
    part->text = self->at = is ? self->at : start;
    return is;
}

nce_status nce_parse_parts(nce_parser *self)
{
    for (nce_part part; take_heading(self, &part); self->parts[self->part_count++] = part) {
        NCE_TRY(check_new_name(self, part.name));
        if (self->part_count == NCE_MOST_PARTS)
            return NCE_FAIL_AT(self, part.name.at, "it has over %d named parts", NCE_MOST_PARTS);
        for (size_t r = 0; r < part.rank; r++) {
            NCE_TRY(check_new_name(self, part.indices[r]));
            NCE_TRY(bind(self, (nce_index){part.indices[r], 1, 1U << r}));
        }
        self->is_trying = part.rank;
        NCE_TRY(nce_parse_value(self, &part.node));
        self->is_trying = false;
        self->bound = 0;
        if (!nce_take(self, ";"))
            return NCE_FAIL_AT(self, self->at,
                               "expected an operator; or ';', and then the log density");
    }
    return NCE_OK;
}
