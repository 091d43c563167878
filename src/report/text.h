/* The pieces of text reports. The command is built with them too. */
#ifndef NCE_REPORT_TEXT_H
#define NCE_REPORT_TEXT_H

#include <nce/result.h>
#include <stdio.h>

/* After a space, with that many digits or with two decimals; NA for NaN. */
void print_number(FILE *out, double value, int width, int digits);
void print_decimals(FILE *out, double value, int width);
/* Widths count the characters of UTF-8 text. */
int text_width(const char *text);
int widest_text(const nce_result *result, const char *name, int least);
void print_padded(FILE *out, const char *text, int width);
/* The table of numbers of clusters, if the fit had a choice. */
void print_choices(FILE *out, const nce_result *fit);
/* A state's power in a channel, over that of the whole prediction. */
double relative_power(const nce_result *prediction, size_t state, size_t channel);

#endif
