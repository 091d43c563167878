/* The plots, one for each task. */
#ifndef NCE_REPORT_PLOTS_H
#define NCE_REPORT_PLOTS_H

#include "canvas.h"

#include <nce/nce.h>
#include <nce/report.h>

/* The arguments of nce_draw. */
typedef struct subject {
    nce_context *context;
    const nce_result *fit;
    const nce_table *data;
    const nce_result *prediction;
    const char *format;
    FILE *stream;
} subject;

nce_status plot_fit(const subject *self);
nce_status plot_regression(const subject *self);
nce_status plot_field(const subject *asked);
nce_status plot_clusters(const subject *self);
nce_status plot_states(const subject *self);
/* A part of that, below `top`. */
double state_cards_height(const nce_result *prediction);
void draw_state_cards(const canvas *picture, const subject *self, double top);
/* Figure 2 of the 2010 paper. */
nce_status plot_filters(const subject *self);

#endif
