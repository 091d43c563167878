#include "text.h"

#include <math.h>

void print_number(FILE *out, double value, int width, int digits)
{
    isnan(value) ? fprintf(out, " %*s", width, "NA") : fprintf(out, " %*.*g", width, digits, value);
}

void print_decimals(FILE *out, double value, int width)
{
    isnan(value) ? fprintf(out, " %*s", width, "NA") : fprintf(out, " %*.2f", width, value);
}

int text_width(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

int widest_text(const nce_result *result, const char *name, int least)
{
    for (size_t i = 0; nce_result_text(result, name, i); i++) {
        const int width = text_width(nce_result_text(result, name, i));
        least = width > least ? width : least;
    }
    return least;
}

/* Control characters from a file would act on the terminal. */
static void put_safely(FILE *out, const char *text)
{
    for (const char *valid = text; *text; text++) {
        valid = text < valid ? valid : text + nce_utf8_length(text);
        const unsigned char byte = (unsigned char)*text;
        const bool wide_control = text < valid && byte == 0xc2 && (unsigned char)text[1] < 0xa0;
        if (text == valid)
            fprintf(out, "\\x%02x", byte);
        else
            fputc((byte < ' ' && byte != '\n') || byte == 0x7f || wide_control ? ' ' : byte, out);
        text += wide_control;
    }
}

void print_padded(FILE *out, const char *text, int width)
{
    put_safely(out, text);
    fprintf(out, "%*s", width > text_width(text) ? width - text_width(text) : 0, "");
}

void print_choices(FILE *out, const nce_result *fit)
{
    const double *choices = nce_result_values(fit, nce_key_choices);
    const size_t width = nce_result_columns(fit, nce_key_choices);
    if (choices)
        fprintf(out, "\n%4s %14s\n", "k", "criterion");
    for (size_t i = 0; choices && i < nce_result_rows(fit, nce_key_choices); i++) {
        const double k = choices[i * width], criterion = choices[i * width + 1];
        fprintf(out, "%4.0f", k);
        print_decimals(out, criterion, 14);
        fprintf(out, "%s\n",
                k == nce_result_number(fit, nce_key_k) ? "  <- chosen"
                : isnan(criterion)                     ? "  (a component collapsed)"
                                                       : "");
    }
}

double relative_power(const nce_result *prediction, size_t state, size_t channel)
{
    const size_t k = nce_result_rows(prediction, nce_key_power),
                 cols = nce_result_columns(prediction, nce_key_power);
    const double *power = nce_result_values(prediction, nce_key_power) + channel;
    const double *shares = nce_result_values(prediction, nce_key_shares) +
                           (nce_result_rows(prediction, nce_key_shares) - 1) * k;
    double mean = 0;
    for (size_t c = 0; c < k; c++)
        mean += shares[c] > 0 ? shares[c] * power[c * cols] : 0;
    return power[state * cols] / mean;
}
