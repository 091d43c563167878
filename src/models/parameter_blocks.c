#include "models/pairwise.h"

typedef struct listing {
    nce_context *context;
    const char *const *columns;
    const char **names;
    size_t named, count;
} listing;

#define ADD(self, ...)                                                                             \
    do {                                                                                           \
        if ((self)->count < (self)->named)                                                         \
            NCE_FORMAT((self)->context, (self)->names + (self)->count, __VA_ARGS__);               \
        (self)->count++;                                                                           \
    } while (0)

static nce_status list_by_column(listing *self, const nce_parameter_block *block, size_t cols)
{
    const bool single = block->shape == NCE_BY_COLUMN;
    for (size_t i = 0; i < cols; i++)
        for (size_t j = i + (block->shape == NCE_BY_PAIR); j < (single ? i + 1 : cols); j++)
            for (size_t t = 0; t < NCE_LENGTH(block->names) && block->names[t]; t++)
                if (single)
                    ADD(self, *block->names[t] ? "%s[%s]" : "%s%s", block->names[t],
                        self->columns[i]);
                else
                    ADD(self, "%s[%s,%s]", block->names[t], self->columns[i], self->columns[j]);
    return NCE_OK;
}

static nce_status list_by_category(listing *self, const nce_parameter_block *block,
                                   const nce_categories *categories, size_t cols)
{
    const char *name = *block->names;
    for (size_t a = 0; a < cols && block->shape == NCE_BY_CATEGORY; a++)
        for (size_t t = 0; t < categories[a].count; t++)
            ADD(self, "%s[%s=%s]", name, self->columns[a], categories[a].words[t]);
    for (size_t a = 0; a < cols && block->shape == NCE_BY_CATEGORY_PAIR; a++)
        for (size_t b = a + 1; b < cols; b++) {
            const size_t q = categories[b].count, end = self->count + categories[a].count * q;
            for (size_t t = 0; self->count < nce_min(end, self->named); t++)
                ADD(self, "%s[%s=%s,%s=%s]", name, self->columns[a], categories[a].words[t / q],
                    self->columns[b], categories[b].words[t % q]);
            self->count = end;
        }
    return NCE_OK;
}

static nce_status name_statistics(const listing *self, const nce_model *model, size_t a,
                                  const char **names)
{
    const nce_site *site = ((const nce_pairwise *)model->state)->sites + a;
    const nce_domain *domain = model->definition.domains + a;
    const char *name = self->columns[a];
    for (size_t t = 0; t < site->count; t++)
        if (domain->kind == NCE_CIRCLE)
            NCE_FORMAT(self->context, names + t, "%s(%s)", t ? "sin" : "cos", name);
        else if (t == 0 && site->coupled == 1)
            names[t] = name;
        else if (domain->is_category)
            NCE_FORMAT(self->context, names + t, "%s=%s", name,
                       model->definition.categories[a].words[t + 1]);
        else
            NCE_FORMAT(self->context, names + t, site->levels ? "lgamma(%s+1)" : "%s^2", name);
    return NCE_OK;
}

static nce_status list_by_statistic(listing *self, const nce_parameter_block *block,
                                    const nce_model *model)
{
    const nce_pairwise *graph = model->state;
    const nce_site *end = graph->sites + graph->cols;
    const char **names;
    NCE_NEW(self->context, names, graph->width);
    for (size_t a = 0; self->named && a < graph->cols; a++)
        NCE_TRY(name_statistics(self, model, a, names + graph->sites[a].first));
    for (size_t i = 0; i < graph->width; i++)
        ADD(self, "%s[%s]", *block->names, names[i]);
    for (const nce_site *a = graph->sites; a < end; a++)
        for (const nce_site *b = a + 1; b < end; b++)
            for (size_t t = 0; t < a->coupled * b->coupled; t++)
                ADD(self, "%s[%s,%s]", block->names[1], names[a->first + t / b->coupled],
                    names[b->first + t % b->coupled]);
    return NCE_OK;
}

static nce_status list_unit(listing *self, const nce_parameter_block *block, size_t unit,
                            size_t cols)
{
    for (size_t j = 0; j < cols; j++)
        if (block->shape == NCE_UNIT_ROWS)
            ADD(self, "%s[%zu,%zu]", *block->names, unit, j);
        else
            ADD(self, "%s[%zu,%s]", *block->names, unit, self->columns[j]);
    if (block->shape == NCE_UNIT_LINES)
        ADD(self, "%s[%zu]", block->names[1], unit);
    return NCE_OK;
}

nce_status nce_list_parameters(nce_context *context, const nce_model *model,
                               const char *const *columns, const char **names, size_t named,
                               size_t *count)
{
    const nce_definition *definition = &model->definition;
    listing self = {context, columns, names, named};
    for (const nce_parameter_block *block = model->family->blocks; block->shape; block++)
        if (block->shape == NCE_SCALAR)
            ADD(&self, "%s", *block->names);
        else if (block->shape == NCE_USERS)
            for (size_t j = 0; j < definition->parameters.count; j++)
                ADD(&self, "%s", definition->parameters.names[j]);
        else if (block->shape >= NCE_UNIT_ROWS)
            for (size_t unit = 0; unit < definition->units; unit++)
                NCE_TRY(list_unit(&self, block, unit, model->cols));
        else if (block->shape == NCE_BY_STATISTIC)
            NCE_TRY(list_by_statistic(&self, block, model));
        else if (block->shape >= NCE_BY_CATEGORY)
            NCE_TRY(list_by_category(&self, block, definition->categories, model->cols));
        else
            NCE_TRY(list_by_column(&self, block, model->cols));
    for (size_t q = 0; definition->typed_names && q < nce_min(named, self.count); q++)
        names[q] = definition->typed_names[q];
    *count = self.count;
    return NCE_OK;
}
