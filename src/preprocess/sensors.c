/* What a channel measures, by its unit and its label. */
#include "preprocess/signals.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Words of a label, in small letters. One that ends with a star may go on. */
static const char *const OF_THE_BODY[] = {
    "ecg*",     "ekg*",    "eog*",     "heog*",   "veog*",     "leog",   "reog",   "loc",
    "roc",      "eye*",    "emg*",     "chin*",   "submental", "leg*",   "lleg",   "rleg",
    "tib*",     "resp*",   "breath*",  "airflow", "flow*",     "cflow",  "nasal",  "oral",
    "oro",      "cannula", "therm*",   "thor*",   "chest",     "abd*",   "effort", "snor*",
    "spo",      "sao",     "osat",     "sat",     "oxy*",      "ox",     "etco",   "pulse*",
    "pleth*",   "plet",    "ppg",      "ptt",     "hr",        "heart*", "ibi",    "pos",
    "position", "body",    "activity", "acc",     "accel*",    "gyro*",  "temp",   "temperature",
    "gsr",      "eda",     "light",    "sound",   "mic",       "photic", "press*", "cpap",
    "leak",     "battery", "exg",      "erg",     "aux",       "misc",   "dc",     "lat",
    "rat",      "luc",     "rlc",      "suppr",   "bursts"};

/* NaN unless it is volts or teslas, with any prefix and in any case. */
static double size_of_unit(const char *unit)
{
    static const struct {
        const char *prefix;
        double size;
    } prefixes[] = {{"m", 1e-3},     {"milli", 1e-3}, {"u", 1e-6},  {"µ", 1e-6},  {"μ", 1e-6},
                    {"micro", 1e-6}, {"n", 1e-9},     {"p", 1e-12}, {"f", 1e-15}, {"", 1}};
    static const char *const bases[] = {"V", "volt", "volts", "T"};
    for (size_t p = 0; p < NCE_LENGTH(prefixes); p++)
        for (size_t b = 0, length = strlen(prefixes[p].prefix); b < NCE_LENGTH(bases); b++)
            if (strncasecmp(unit, prefixes[p].prefix, length) == 0 &&
                strcasecmp(unit + length, bases[b]) == 0)
                return prefixes[p].size;
    return NAN;
}

double nce_unit_factor(const nce_signals *self, const nce_track *track, size_t channel)
{
    const double factor = size_of_unit(track->recording->channels[track->channels[channel]].unit) /
                          size_of_unit(self->units[channel]);
    return isnan(factor) ? 1 : factor;
}

static bool names_the_body(const char *label)
{
    for (size_t length; *label; label += nce_max(1, length)) {
        for (length = 0; isalpha((unsigned char)label[length]);)
            length++;
        for (size_t w = 0; w < NCE_LENGTH(OF_THE_BODY); w++) {
            const size_t own = strcspn(OF_THE_BODY[w], "*");
            if ((OF_THE_BODY[w][own] ? length >= own : length == own) &&
                strncasecmp(label, OF_THE_BODY[w], own) == 0)
                return true;
        }
    }
    return false;
}

/* As EDF+ asks, and as MEG systems write. */
static bool has_brain_type(const char *label)
{
    return strncasecmp(label, "EEG", 3) == 0 || strncasecmp(label, "SEEG", 4) == 0 ||
           strncasecmp(label, "ECoG", 4) == 0 || strncasecmp(label, "MEG", 3) == 0;
}

static bool is_field(const char *unit)
{
    return !isnan(size_of_unit(unit)) || strstr(unit, "T/");
}

/* The number that follows a label's first letters, of which it gives the count. A z counts as 0,
 * and none as −1. */
static long split_label(const char *label, size_t *letters)
{
    for (*letters = 0; isalpha((unsigned char)label[*letters]);)
        ++*letters;
    if (isdigit((unsigned char)label[*letters]))
        return strtol(label + *letters, NULL, 10);
    const bool midline = *letters > 1 && tolower((unsigned char)label[*letters - 1]) == 'z';
    *letters -= midline;
    return midline ? 0 : -1;
}

/* Of the 10-20 system or its extensions, alone or against a reference. */
static bool is_electrode(const char *label)
{
    size_t letters;
    return split_label(label, &letters) >= 0 && letters > 0 && letters <= 3 &&
           strspn(label, "ABCFIMNOPSTabcfimnopst") >= letters;
}

/* As those of a net or a depth electrode are. E1 and E2 alone are the eyes. */
static bool is_in_series(const nce_recording *recording, const char *label)
{
    size_t letters, own;
    if (split_label(label, &letters) < 0)
        return false;
    for (size_t j = 0; j < recording->channel_count; j++)
        if (split_label(recording->channels[j].name, &own) > 2 && own == letters &&
            strncasecmp(recording->channels[j].name, label, letters) == 0)
            return true;
    return false;
}

/* Where some channels say that they are of the brain, the rest must look like it. */
void nce_mark_brain(const nce_recording *recording, bool *marks)
{
    const nce_channel *channels = recording->channels;
    bool any_field = false, any_named = false;
    for (size_t j = 0; j < recording->channel_count; j++) {
        const char *label = channels[j].name;
        any_field |= is_field(channels[j].unit);
        any_named |= has_brain_type(label) || (is_electrode(label) && !names_the_body(label));
    }
    for (size_t j = 0; j < recording->channel_count; j++) {
        const char *label = channels[j].name, *unit = channels[j].unit;
        const bool likely =
            !any_field || ((!*unit || is_field(unit)) &&
                           (!any_named || is_electrode(label) || is_in_series(recording, label)));
        marks[j] = channels[j].of_brain == NCE_UNKNOWN
                       ? !names_the_body(label) && (has_brain_type(label) || likely)
                       : channels[j].of_brain == NCE_YES;
    }
}
