/* The kind of each column of a mixed model, where the user has named none. */
#include "tasks/fit/options.h"

#include <string.h>

enum { MOST_ORDINAL = 11 }; /* values, as on a scale from 0 to 10 */

typedef struct values {
    double low, high;
    size_t distinct; /* up to one more than MOST_ORDINAL */
    bool are_whole;
} values;

static values survey(const nce_table *table, size_t column)
{
    values self = {INFINITY, -INFINITY, .are_whole = true};
    double seen[MOST_ORDINAL + 1];
    for (size_t i = 0; i < table->rows; i++) {
        const double x = nce_table_value(table, i, column);
        if (isnan(x))
            continue;
        self.low = fmin(self.low, x);
        self.high = fmax(self.high, x);
        self.are_whole &= x == floor(x);
        size_t place = 0;
        while (place < self.distinct && seen[place] != x)
            place++;
        if (place == self.distinct && place <= MOST_ORDINAL)
            seen[self.distinct++] = x;
    }
    return self;
}

static nce_domain guess(const nce_table *table, size_t column, values found)
{
    const bool is_text = nce_table_is_text(table, column);
    if (is_text || found.distinct <= 2 || (found.are_whole && found.distinct <= MOST_ORDINAL))
        return (nce_domain){NCE_COUNT, 0, INFINITY, .is_category = true,
                            !is_text || table->columns[column].is_ordered};
    if (found.are_whole && found.low >= 0 && found.high < NCE_MOST_LEVELS)
        return (nce_domain){NCE_COUNT, 0, INFINITY};
    return (nce_domain){NCE_INTERVAL, -INFINITY, INFINITY};
}

static nce_status settle(nce_context *context, const nce_table *table, size_t column,
                         const char *name, nce_domain *domain)
{
    const values found = survey(table, column);
    const bool is_text = nce_table_is_text(table, column);
    if (strchr(name, '`'))
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: a mixed model takes no backquote in a name; rename column '%s'",
                        table->name, name);
    if (found.distinct < 2)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: column '%s' %s; leave it out", table->name,
                        name, found.distinct ? "is constant" : "has no value");
    if (nce_is_real_line(domain) && !domain->is_declared_real) {
        NCE_TRY(is_text && table->columns[column].problem
                    ? nce_table_require_numbers(context, table, column)
                    : NCE_OK);
        *domain = guess(table, column, found);
    }
    if (domain->is_ordered && is_text && !table->columns[column].is_ordered && found.distinct > 2)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: column '%s' holds words whose order is not known. Give an ordinal "
                        "column as numbers, or as an ordered factor",
                        table->name, name);
    if (domain->kind == NCE_COUNT && !domain->is_category && isinf(domain->high))
        domain->high = fmax(domain->low + 1, floor(found.high));
    return NCE_OK;
}

nce_status nce_settle_kinds(nce_context *context, const nce_table *table, const size_t *places,
                            nce_columns *columns, bool **has_categories)
{
    nce_space space;
    NCE_TRY(nce_space_parse(context, columns->domain, NULL, NULL, columns->names, columns->count,
                            &space));
    NCE_NEW(context, *has_categories, columns->count);
    columns->domain = "";
    for (size_t j = 0; j < columns->count; j++) {
        nce_domain *domain = &space.domains[j];
        NCE_TRY(settle(context, table, places[j], columns->names[j], domain));
        const char *text = nce_domain_text(context, domain);
        (*has_categories)[j] = domain->is_category || nce_is_binary(domain);
        if (!text)
            return NCE_ERROR_MEMORY;
        NCE_FORMAT(context, &columns->domain, "%s%s`%s`=%s", columns->domain, j ? "," : "",
                   columns->names[j], text);
    }
    return NCE_OK;
}

nce_status nce_suit_to_mixed(nce_context *context, const char *name, size_t categories,
                             nce_domain *domain)
{
    if (nce_is_binary(domain) && categories != 2)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "column '%s' has %zu values, so it is not binary",
                        name, categories);
    if (nce_is_binary(domain) || (domain->is_category && categories == 2))
        *domain = (nce_domain){NCE_COUNT, 0, 1, .is_category = true, .is_ordered = true};
    if (nce_is_surface(domain) || domain->is_category != (categories > 1) ||
        categories > NCE_MOST_LEVELS)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "column '%s' is constant, or has a domain that a mixed model does not take",
                        name);
    if (domain->kind == NCE_COUNT && !domain->is_category &&
        !(domain->low >= 0 && domain->high - domain->low < NCE_MOST_LEVELS))
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "column '%s' runs from %g to %g, and a mixed model's counts have at most %d "
            "values, from 0 up. Make it real, or take its logarithm",
            name, domain->low, domain->high, NCE_MOST_LEVELS);
    return NCE_OK;
}
